"""Secrets in one line of plain text. Every pattern runs in linear time."""

import os
import re

from bronze.redaction.names import REDACTED, is_harmless_value, is_secret_name, looks_random

KEY_VARIABLES = ("RUNPOD_API_KEY", "HF_TOKEN")
SHORTEST_KEY = 8

# Keys that give themselves away. Each begins with a literal, which keeps the scan fast.
_SHAPES = (
    r"hf_[A-Za-z0-9]{20,}",
    r"rp[as]_[A-Za-z0-9]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_[A-Za-z0-9_]{20,}",
    r"gsk_[A-Za-z0-9]{20,}",
    r"glpat-[A-Za-z0-9_-]{20,}",
    r"nvapi-[A-Za-z0-9_-]{20,}",
    r"xox[abps]-[A-Za-z0-9-]{20,}",
    r"AIza[A-Za-z0-9_-]{30,}",
)
_AWS_KEY_ID = r"A[KS]IA[A-Z0-9]{16}"

# Only lines that match are looked at. None matches a line's end, and Python, Hyperscan and Polars read
# each alike. Each holds three fixed characters or more: with fewer, the search takes thrice as long.
CLUES = (
    # A clue needs only the shortest key, which spares a match at each further character.
    *(shape.replace(",}", "}") for shape in _SHAPES),
    _AWS_KEY_ID,
    *("sk-[A-Za-z0-9_-]{20}", "eyJ[A-Za-z0-9_-]{8}", r"oken[^si\n]", r"OKEN[^SI\n]"),
    *("key", "Key", "KEY", "ecret", "ECRET", "assw", "assph", "PASS", "_PWD", "redential", "REDENTIAL"),
    *("uthoriz", "UTHORIZ", "earer", "EARER", "ookie", "OOKIE", "ignature=", "sig=", "curl "),
    *(r'://[^ \n/"]*@', r'://[^ \n/":]*:[^ \n"]*@', r":\\/", r'env\\*"', r"env\."),
)

# Colour codes, as they are and as JSON or Python spell them.
ANSI = r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033))\[[0-9;]{0,30}[mK]"
ANSI_CLUES = (r"\x1b\[", r"\\u001[bB]\[", r"\\x1[bB]\[", r"\\033\[")

# A word's start, also after a written `\n` or `%3D`.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_SHAPED = re.compile(
    "|".join(
        (
            *_SHAPES,
            _AWS_KEY_ID,
            rf"{_START}sk-[A-Za-z0-9_-]{{20,}}",
            rf"{_START}eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*+",
        )
    )
)
_AWS_SECRET = re.compile(r"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/])")
_BEARER = re.compile(r"(?i)(bearer(?: {1,4}|%20))([\w.~+/=-]++)")
# With no `=` to go by, the value must look like a key.
_MENTIONED = re.compile(
    r"(?i)((?:token|secret|password|(?:api|access)[ _-]?key)(?: is| provided| found)?"
    r"""(?:[ \t"',:>]|%22|%3A){1,8}+)([\w+/=-]{16,}+)"""
)
_URL_USER = re.compile(
    r"""(://)(?!git@)(?:[^\s/"'\\,?]{1,400}"""
    # A password may hold a comma or a slash. Digits alone before one are a port.
    r"""|[\w.%-]{0,100}:(?!\d{1,5}[,/?])[^\s"'\\@]{1,200})@"""
)
_CURL_USER = re.compile(r"""( (?:-u|--user) ['"]?[^\s:"']{1,100}:)[^\s"'\\]++""")
_SIGNED_URL = re.compile(
    r"(?i)((?:[?&]|&amp;|\\u0026)(?:(?:x-amz-|x-goog-)?signature|sig|policy|key|key-pair-id)=)"
    r"""[^\s&"'\\,;<>)]++"""
)

# Quotes may be escaped for JSON, or doubled for CSV.
_QUOTE = r"""(?:\\{0,7}["']|"")"""
_NAMED = re.compile(
    rf"""(?<![\w-])(?:(?P<flag>--[\w-]{{3,80}}+)(?:{_QUOTE}?,[ ]?(?={_QUOTE})|[ ]{{1,4}}(?!-))
    |(?P<name>(?i:api[ ]|access[ ]|secret[ ]|first[ ]|per[ ]|output[ ])?[\w-]{{3,80}}+)
    (?P<name_quote>{_QUOTE})?\]?[ \t]{{0,20}}+(?P<sign>=>|=(?!=)|:(?!:))(?P<gap>[ \t]{{0,40}}+))""",
    re.VERBOSE,
)
_OPENING = re.compile(r"""(?:SecretStr\(|b)?(""(?=\w)|\\{0,7}["'])(?![,;}\]]|\s*$)""")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|apikey|key) +")
_BARE = re.compile(r"""(?![{\[<])(?:[^\s"'\\,;&]|&(?!\w{1,40}=))++""")
_COOKIES = re.compile(r"""[\w.-]{1,100}=[^"'\\\r,]*+""")
_MORE_KEYS = re.compile(r"(?: +(?=[\w-]{0,40}\d)\w[\w-]{7,}+(?![^\s\"'\\]))*+")
_LIST_OPENING = re.compile(r"[\[(] ?")
_LIST_COMMA = re.compile(r", ?")
_WORD = re.compile(r"[A-Za-z][a-z]{0,14}[.:]?")

Span = tuple[int, int]


def own_keys() -> list[str]:
    """The user's own keys are removed whatever they look like."""
    values = (os.environ.get(name, "").strip() for name in KEY_VARIABLES)
    return [value for value in values if len(value) >= SHORTEST_KEY and value.isprintable()]


def redact_plain(line: str) -> str:
    for key in own_keys():
        line = line.replace(key, REDACTED)
    if re.search(_AWS_KEY_ID, line):
        line = _AWS_SECRET.sub(REDACTED, line)
    line = _URL_USER.sub(rf"\1{REDACTED}@", line)
    line = _SIGNED_URL.sub(rf"\1{REDACTED}", line)
    if "curl " in line:
        line = _CURL_USER.sub(rf"\1{REDACTED}", line)
    line = _redact_named(line)
    line = _BEARER.sub(lambda match: match[0] if _WORD.fullmatch(match[2]) else match[1] + REDACTED, line)
    line = _MENTIONED.sub(lambda match: match[1] + REDACTED if looks_random(match[2]) else match[0], line)
    return _SHAPED.sub(REDACTED, line)


def _redact_named(line: str) -> str:
    parts, kept_from, position = [], 0, 0
    while match := _NAMED.search(line, position):
        position = match.end()
        name = match["flag"] or match["name"]
        if not is_secret_name(name):
            continue
        for start, end in _quoted_values(line, position) or _bare_value(line, match):
            position = max(position, end)
            if not is_harmless_value(name, line[start:end]):
                # A number in JSON becomes a string.
                quote = (match["name_quote"] or "") if start == match.end() else ""
                parts += [line[kept_from:start], quote, REDACTED, quote]
                kept_from = end
    return "".join([*parts, line[kept_from:]])


def _quoted_values(line: str, position: int) -> list[Span]:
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


def _bare_value(line: str, named: re.Match[str]) -> list[Span]:
    start = named.end()
    if named["name"] and named["name"].lower().endswith("cookie") and named["sign"] == ":":
        cookies = _COOKIES.match(line, start)
        return [cookies.span()] if cookies else []
    scheme = _SCHEME.match(line, start)
    value = _BARE.match(line, scheme.end() if scheme else start)
    if not value:
        return []
    end = value.start() + len(value[0].rstrip(")]}"))
    # "RUNPOD_API_KEY: set it first" is a sentence.
    if named["sign"] == ":" and _WORD.fullmatch(value[0]) and re.match(r",? [A-Za-z]", line[end : end + 3]):
        return []
    if named["flag"] and (more := _MORE_KEYS.match(line, end)):
        end = more.end()
    return [(value.start(), end)]
