"""Remove secrets from text and JSON before anything is stored or shown."""

from bronze.redaction.documents import redact_json, redact_text
from bronze.redaction.names import REDACTED
from bronze.redaction.stream import redact_stream

__all__ = ["REDACTED", "redact_json", "redact_stream", "redact_text"]
