"""Finds where a secret's value ends in a line of text, given where it starts."""

import re
from functools import cache

from bronze.redaction.names import REDACTED, is_password_name

Span = tuple[int, int]

# Quotes may be escaped for JSON, or doubled for CSV.
QUOTE = r"""(?:\\{0,7}["']|"")"""
WORD = re.compile(r"[A-Za-z][a-z]{0,14}[.:]?")
# How far back a line is searched for signs that it is a table's row.
LOOK_BACK = 2000

_OPENING = re.compile(r"""(?:SecretStr\(|[bfr])?(""(?=\w)|\\{0,7}["'])(?![,;}\]]|\s*$)""")
_LIST_OPENING = re.compile(r"(?:\[|(?:\w{0,20}Auth)?\() ?")
_LIST_COMMA = re.compile(r", ?")
_BARE_LIST = re.compile(r"""\[[^\[\]"'\\]{1,2000}+\](?![^\s,;)}"'\\])""")
_NESTED = re.compile(rf"[{{\[(]{{1,3}} ?{QUOTE}|<[^<>]{{0,200}}>|\$?\{{\{{[^{{}}]{{0,200}}\}}\}}")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|apikey|key) +")
_MORE_KEYS = re.compile(r"(?: +(?=[\w-]{0,40}\d)\w[\w-]{7,}+(?![^\s\"'\\]))*+")

# A quote or a backslash belongs to the value, unless it closes a string or writes a line's end.
_STRING_END = r"""(?<!\\)\\*+(?:["']++(?![^\s,;:|)\]}>\\.])|$)|(?<!\\)\\++[nrt]|[\t\r]"""
_NEXT_FIELD = r"[\w.-]{1,40}+(?:=[^=\s]|: )"
_NEXT_WORD = (
    rf"[,;]? ++(?:{_NEXT_FIELD}|[\w.-]{{1,40}}+=|--?[A-Za-z]|[|│┃║]|&&|\\$|$|{QUOTE}[\w-]{{1,40}}+{QUOTE}:)"
)
_ROW = re.compile(r"""(?:"[^"]*+"|[^=(\[{,;|"]*+)[,;|](?! \S)""")
_MILLISECONDS = re.compile(r"(?<=:\d\d),(?=\d{3}[ \]])")


def quoted_values(line: str, position: int) -> list[Span]:
    """The inside of a string, or of each string in a list."""
    spans: list[Span] = []
    in_list = _LIST_OPENING.match(line, position)
    while opening := _OPENING.match(line, in_list.end() if in_list else position):
        end = _closing(line, opening.end(), opening[1])
        spans.append((opening.end(), end))
        if not (in_list := in_list and _LIST_COMMA.match(line, end + len(opening[1]))):
            break
    return spans


def _closing(line: str, start: int, quote: str) -> int:
    """Each level of escaping doubles the backslashes before a quote and adds one."""
    period = 2 * (quote.count("\\") + 1)
    mark = quote.lstrip("\\")
    for match in re.compile(rf"(?<!\\)(\\*+){mark}").finditer(line, start):
        n_backslashes = len(match[1])
        if n_backslashes % period < period // 2:
            return match.end(1) - n_backslashes % period
    return len(line.rstrip("\r"))


def bare_value(line: str, start: int, name: str, *, is_argument: bool = False) -> list[Span]:
    """A value with no quotes runs to a space. A password or a list runs on to the next field."""
    if scheme := None if is_password_name(name) else _SCHEME.match(line, start):
        start = scheme.end()
    is_phrase = is_password_name(name) or name.lower().endswith(("keys", "tokens", "headers"))
    if line.startswith(("{", "[", "<", "("), start) and not line.startswith(REDACTED, start):
        if _NESTED.match(line, start) or not (is_phrase or name.isupper() or "key" in name.lower()):
            return []
        if listed := _BARE_LIST.match(line, start):
            return [listed.span()]
    cells = delimiters(line, start)
    # A variable's line in a dump holds no other field, unlike a connection string or a query.
    is_joined = line.endswith(tuple(f"{mark}{name}=" for mark in ",;&?" if mark not in cells), 0, start)
    is_alone = is_phrase and name.isupper() and not is_joined
    end = _find(line, start, _ending(cells, r"\s", has_fields=not is_alone))
    if is_argument:
        end = more.end() if (more := _MORE_KEYS.match(line, end)) else end
    elif is_phrase and end > start:
        phrase_end = _find(line, start, _ending(cells, f"(?<! )(?:{_NEXT_WORD})", has_fields=not is_alone))
        # Flags after it make it a command line, where a space does end a value.
        if not re.match(r" +--?[A-Za-z]", line[phrase_end : phrase_end + 20]):
            end = phrase_end
    return [(start, start + len(_without_closers(line[start:end])))]


def delimiters(line: str, position: int) -> str:
    """The characters that end a cell, if the line is a table's row and the position is in no quotes."""
    head = _MILLISECONDS.sub("", line[: min(position, LOOK_BACK)])
    if not _ROW.match(head) or (position <= LOOK_BACK and head.count('"') % 2):
        return ""
    return "".join(mark for mark in ",;|" if mark in head)


@cache
def _ending(cells: str, spaces: str, *, has_fields: bool) -> re.Pattern[str]:
    fields = rf"[,;&](?:{_NEXT_FIELD}|{QUOTE})" if has_fields else ""
    return re.compile("|".join(filter(None, (_STRING_END, spaces, fields, cells and f"[{cells}]"))))


def _find(line: str, start: int, ending: re.Pattern[str]) -> int:
    return found.start() if (found := ending.search(line, start)) else len(line)


def _without_closers(value: str) -> str:
    """Less the commas and brackets at its end that belong to the text around it."""
    n_unopened = {close: value.count(close) - value.count(open_) for open_, close in ("()", "[]", "{}")}
    end = len(value)
    while end and (value[end - 1] in ",; " or n_unopened.get(value[end - 1], 0) > 0):
        end -= 1
        n_unopened[value[end]] = n_unopened.get(value[end], 0) - 1
    return value[:end]
