"""Redacts the values that follow a secret's name in one line: assignments, flags, pairs, columns and XML."""

import re

from bronze.redaction.names import (
    REDACTED,
    is_everyday_word,
    is_harmless_value,
    is_password_name,
    is_secret_name,
    looks_random,
)
from bronze.redaction.values import QUOTE, WORD, Span, bare_value, quoted_values

_NAMED = re.compile(
    rf"""(?<![\w-])(?:(?P<flag>--[\w-]{{2,80}}+)(?:{QUOTE}?,[ ]?(?={QUOTE})|[ ]{{1,4}}(?!-))
    |(?P<name>(?i:api[ ]|access[ ]|secret[ ]|first[ ]|per[ ]|output[ ])?[\w-]{{2,80}}+)
    (?:(?P<name_quote>{QUOTE})?(?:[\]`]|\*\*)?[ \t]{{0,40}}+(?P<sign>=>|:=|=(?!=)|:(?!:))[ \t]{{0,40}}+
      |(?P<pair>{QUOTE}?,?[ ]{{1,4}}{QUOTE}?[Vv]alue{QUOTE}?[ ]?[:=][ ]?)
      |(?P<column>{QUOTE},[ ]?(?=b?{QUOTE})
        |[ ]{{1,80}}+(?:[|│┃║]|->|\.{{3,80}}+)[ ]{{1,80}}+|[ \t]{{1,80}}+|,)))""",
    re.VERBOSE,
)
_ELEMENT = re.compile(r"<(?P<name>[\w:.-]{2,80}+)>(?P<value>[^<]{1,4000}+)(?=<\\?/(?P=name)>)")
_COOKIES = re.compile(r"""[\w.-]{1,100}=[^"'\\\r,]*+""")
# A traceback quotes code, where a secret's name is given a variable.
_CODE = re.compile(r"(?:self|args|os|config|settings)\.[a-z_]|[a-z_]{1,30}\.[A-Za-z_]{1,30}\(\)")
_SENTENCE = re.compile(rf"(?P<first>{WORD.pattern}),? [A-Za-z]")
_COMPLAINT = re.compile(
    r"(?i)not?|is|must|the|a|an|invalid|incorrect|missing|required|field|please|set|authentication|permission"
)
_MIXED = re.compile(r"(?=\S*[A-Za-z]{2})(?!\d+ms)\S*[\d:=+!@#$%]")
_HEADING = re.compile(
    r"[A-Za-z_ ()/%.:-]*+|[a-z][a-z\d]*+(?:_[a-z\d]++)++|[A-Z][A-Z\d]*+(?:_[A-Z\d]++)++|[^A-Za-z]*+"
)
_VARIABLE = re.compile(r"[A-Z][A-Z\d]*+(?:_[A-Z\d]++)++")
_LAST = re.compile(r"""\s*+$|["'\\]|,\S""")
_FIRST_CELL = re.compile(r"[^\t,;|]*+")
# Only tags that no password resembles, since `grep -r` prints `secrets/db-password:VALUE` too.
_IMAGE_TAG = re.compile(
    r"(?:v\d{1,4}|\d{1,4}\.\d{1,3}|\d{4}-\d\d-\d\d|\d{1,3}b|(?:cuda|cu|py)\d{1,4}|(?:sha|git)-[\da-f]{7,12}"
    r"|latest|main|stable|nightly|dev|staging|prod)(?:[._-][a-z\d]{1,12}+){0,6}+"
    r"""(?=$|[\s"'\\,;|)\]}]|@sha256:|[.:](?:\s|$))"""
)


def redact_named(line: str) -> str:
    line = _ELEMENT.sub(_without_secret_text, line)
    parts, kept_from, position = [], 0, 0
    while match := _NAMED.search(line, position):
        position = match.end()
        name = match["flag"] or match["name"]
        if not is_secret_name(name) or _is_image(line, match):
            continue
        for start, end in _column(line, match) if match["column"] else _values(line, match):
            position = max(position, end)
            if not is_harmless_value(name, line[start:end]):
                # A number in JSON becomes a string.
                quote = (match["name_quote"] or "") if start == match.end() else ""
                parts += [line[kept_from:start], quote, REDACTED, quote]
                kept_from = end
    return "".join([*parts, line[kept_from:]])


def _is_image(line: str, named: re.Match[str]) -> bool:
    """As in `acme/my-token:v3`, where the colon comes before a tag."""
    name = named["name"]
    if named[0] != f"{name}:" or not name.islower():
        return False
    is_repository = "-" in name or line.endswith("/", 0, named.start())
    tag = _IMAGE_TAG.match(line, named.end()) if is_repository else None
    return tag is not None and not looks_random(tag[0])


def _without_secret_text(element: re.Match[str]) -> str:
    name = element["name"]
    is_secret = is_secret_name(name) and not is_harmless_value(name, element["value"])
    return f"<{name}>{REDACTED}" if is_secret else element[0]


def _values(line: str, named: re.Match[str]) -> list[Span]:
    name, start = named["flag"] or named["name"], named.end()
    if quoted := quoted_values(line, start):
        return quoted
    if named["sign"] == ":" and name.lower().endswith("cookie"):
        cookies = _COOKIES.match(line, start)
        return [cookies.span()] if cookies else []
    if _CODE.match(line, start) or (name.islower() and line.startswith((f"{name},", f"{name})"), start)):
        return []
    if named["sign"] == ":" and _is_prose(line, start, name):
        return []
    # What follows a quoted name is JSON's or Python's own, and holds no space.
    return bare_value(line, start, name, is_argument=bool(named["flag"] or named["name_quote"]))


def _is_prose(line: str, start: int, name: str) -> bool:
    """As in "RUNPOD_API_KEY: set it first" and "forward pass: done"."""
    if re.match(r"(?i)(?:bearer|basic|token|apikey|key) ", line[start : start + 7]):
        return False
    if is_everyday_word(name):
        return not _MIXED.match(line[start : start + 200])
    if not (sentence := _SENTENCE.match(line, start)):
        return False
    may_be_words = is_password_name(name) and name.lower() not in ("secret", "secrets")
    return not may_be_words or bool(_COMPLAINT.fullmatch(sentence["first"]))


def _column(line: str, named: re.Match[str]) -> list[Span]:
    """With no sign between them, what follows a name may be the next heading, cell or word instead."""
    name, gap, start = named["name"], named["column"], named.end()
    is_variable = bool(_VARIABLE.fullmatch(name))
    if is_everyday_word(name) or (gap == "," and not is_variable) or (gap == " " and "_" not in name):
        return []
    is_first_cell = _FIRST_CELL.fullmatch(line, max(0, named.start() - 200), named.start())
    if gap in (",", "\t") and not is_first_cell and not (is_variable and gap == "\t"):
        return []
    spans = quoted_values(line, start) or bare_value(line, start, name, is_argument=gap == " ")
    if not spans or line.startswith("--", start):
        return []
    start, end = spans[0]
    value, is_last = line[start:end], bool(_LAST.match(line, end))
    if gap == " ":
        is_dockerfile = line.endswith("ENV ", 0, named.start())
        return spans if is_dockerfile or (is_last and _MIXED.match(value[:200])) else []
    if is_variable and gap != "," and not value.isupper():
        return [] if _COMPLAINT.fullmatch(value.partition(" ")[0]) else spans
    is_heading = _HEADING.fullmatch(re.split(r",| {2,}", value)[0])
    return [] if is_heading or (gap == "," and ("," in value or not is_last)) else spans
