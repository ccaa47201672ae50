"""Sanitises text for display: without secrets, and unable to act as escape codes."""

import re

from bronze.redaction import redact_text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), text)


def safe_text(text: str) -> str:
    return printable(redact_text(text))
