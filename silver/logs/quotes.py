"""Tell a wording that an engine says from one that a prompt, a command or a piece of advice only mentions."""

import re

# A quote that opens a string in Python, a shell or JSON. Those of logfmt and CSV hold the message itself.
_STRING = re.compile(
    r"""(?<=[\s(\[{=])'(?:\\.|[^'\\])*+(')?"""
    r"""|(?:(?<=[\s(\[{])|(?<="prompt":)|(?<="content":)|(?<="text":))"(?:\\.|[^"\\])*+(")?"""
)
_ADVICE = re.compile(
    r"(?i)\b(?:if you|in case of|to (?:avoid|prevent)|(?:may|can|might) (?:cause|lead to))\b"
)
_RAISED = re.compile(r"(?:Error|Exception)\b|\berror\b")
_ERROR_LEAD = re.compile(r"\s*(?:[\w.]*$|(?:\S+ ){0,4}?\S*(?i:error|exception)(?::|\]| from | response ))")


def is_quoted(text: str, start: int, place: int) -> bool:
    """Whether a string that opens after `start` is still open at `place`."""
    return any(not string.lastindex for string in _STRING.finditer(text, start, place))


def is_raised(text: str, place: int) -> bool:
    """Whether an error's wording opens its line, or follows what a program puts before an error."""
    return bool(_ERROR_LEAD.match(text[:place]))


def is_inline_code(text: str, place: int) -> bool:
    """Whether `place` lies between backticks, as where a document quotes a line."""
    return text.count("`", 0, place) % 2 == 1 and "`" in text[place:]


def is_only_mentioned(text: str, place: int, *, is_error: bool) -> bool:
    """An error may quote its own cause."""
    if is_inline_code(text, place):
        return True
    if not is_error:
        return is_quoted(text, 0, place)
    if _RAISED.search(text, 0, place):
        return False
    return is_quoted(text, 0, place) or bool(_ADVICE.search(text, 0, place))
