"""Remove secrets from text and JSON before anything is stored or shown."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

REDACTED = "[REDACTED]"

_TOKENS = re.compile(r"\b(?:rpa_|hf_|sk-|ghp_)[A-Za-z0-9_-]{20,}")
_ANNOUNCED = re.compile(r"(--hf-token[ =]|--api-key[ =]|Bearer )[\w.~+/=-]+")
_SECRET_NAME = re.compile(r"(?i)(?:^|_)(?:token|key|secret|password)$")


def redact_text(text: str) -> str:
    return _ANNOUNCED.sub(rf"\1{REDACTED}", _TOKENS.sub(REDACTED, text))


def redact_stream(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Redact UTF-8 that may be cut anywhere. Lines keep their numbers, and JSON stays valid."""
    rest = b""
    for chunk in chunks:
        whole, newline, rest = (rest + chunk).rpartition(b"\n")
        yield redact_text((whole + newline).decode(errors="replace")).encode()
    yield redact_text(rest.decode(errors="replace")).encode()


def redact_json(value: Any) -> Any:
    """A copy of parsed JSON without secrets, whether their shape or their name gives them away."""
    if isinstance(value, dict):
        return {k: REDACTED if _SECRET_NAME.search(k) else redact_json(v) for k, v in value.items()}
    if isinstance(value, list):
        return [redact_json(item) for item in value]
    return redact_text(value) if isinstance(value, str) else value
