"""Reading a streamed reply: when its output came and how it ended. The output itself is not kept."""

import json
import re
from dataclasses import dataclass
from typing import Any

# Output this soon after the first is part of the same delivery, cut up by the network.
_SAME_DELIVERY_S = 0.002
_LONGEST_EVENT = 4 << 20
_OUTPUT_FIELDS = ("content", "reasoning_content", "reasoning", "refusal", "tool_calls")
_LINE_END = re.compile(rb"\r\n|\n|\r")


@dataclass
class Record:
    """One request, as it is landed. Times are seconds from the run's start."""

    request_index: int
    scheduled_s: float
    # When it was due and the concurrency cap had room for it.
    allowed_s: float
    sent_s: float = 0
    first_output_s: float | None = None
    last_output_s: float | None = None
    ended_s: float | None = None
    n_chunks: int = 0
    n_first_chunks: int = 0
    prompt_tokens: int | None = None
    cached_prompt_tokens: int | None = None
    completion_tokens: int | None = None
    http_status: int | None = None
    error: str | None = None
    worker_id: str | None = None


class Reply:
    """Fills a record from server-sent events, in pieces cut anywhere. Plain JSON is read as one event."""

    def __init__(self, record: Record) -> None:
        self.record = record
        # The server's words for a failure. They may quote the prompt, so they are shown and never stored.
        self.complaint = ""
        self._unread = b""
        self._ends_in_cr = False
        self._data: list[bytes] = []
        self._plain = bytearray()
        self._size = 0
        self._is_error_event = False
        self._has_finished = False
        self._fed_s = 0.0

    @property
    def is_over(self) -> bool:
        return self.record.ended_s is not None

    def feed(self, piece: bytes, now_s: float) -> None:
        self._fed_s = now_s
        self._size += len(piece)
        if self._ends_in_cr:
            piece = piece.removeprefix(b"\n")
        self._ends_in_cr = piece.endswith(b"\r")
        *lines, self._unread = _LINE_END.split(self._unread + piece)
        for line in lines:
            self._take_line(line)
        if self._size > _LONGEST_EVENT:
            self.end(now_s, "bad_stream", "the reply is not an event stream")

    def close(self, now_s: float) -> None:
        """The server ended the reply in good order, which does not yet make it whole."""
        self._take_line(self._unread)
        self._dispatch(unreadable="cut_stream")
        if self._plain and not self.is_over:
            self._take_json(bytes(self._plain), unreadable="bad_stream")
        self.end(now_s, None if self._has_finished else "cut_stream")

    def end(self, now_s: float, error: str | None, complaint: str = "") -> None:
        """The first ending stands."""
        if not self.is_over:
            self.record.ended_s = now_s
            self.record.error = error or (None if self.record.n_chunks else "no_tokens")
            self.complaint = complaint

    def _take_line(self, line: bytes) -> None:
        name, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if not line:
            self._dispatch(unreadable="bad_stream")
        elif name in (b"data", b"error"):
            self._data.append(value.strip())
            self._is_error_event |= name == b"error"
        elif name == b"event":
            self._is_error_event = value.strip() == b"error"
        elif name not in (b"", b"id", b"retry"):
            self._plain += line

    def _dispatch(self, unreadable: str) -> None:
        data, is_error = b"\n".join(self._data), self._is_error_event
        self._data, self._is_error_event, self._size = [], False, len(self._plain)
        if self.is_over:
            return
        if is_error:
            self.end(self._fed_s, "stream_error", complaint_in(data))
        elif data == b"[DONE]":
            if self._plain:
                self._take_json(bytes(self._plain), unreadable)
            self.end(self._fed_s, None)
        elif data:
            self._take_json(data, unreadable)

    def _take_json(self, data: bytes, unreadable: str) -> None:
        event = json_object(data)
        if event is None:
            self.end(self._fed_s, unreadable, "the reply is not an OpenAI-style stream")
            return
        listed = event.get("choices")
        choices = [_object(choice) for choice in listed] if isinstance(listed, list) else []
        if any(map(_holds_output, choices)):
            self._count_output()
        if usage := _object(event.get("usage")):
            self.record.prompt_tokens = _count(usage.get("prompt_tokens"))
            self.record.completion_tokens = _count(usage.get("completion_tokens"))
            details = _object(usage.get("prompt_tokens_details"))
            self.record.cached_prompt_tokens = _count(details.get("cached_tokens"))
        reasons = [choice.get("finish_reason") for choice in choices]
        self._has_finished |= any(reasons)
        if event.get("error") or event.get("object") == "error":
            self.end(self._fed_s, "stream_error", complaint_in(data))
        elif "error" in reasons or "abort" in reasons:
            self.end(self._fed_s, "stream_error", "the server gave up on the request")

    def _count_output(self) -> None:
        record = self.record
        if record.first_output_s is None:
            record.first_output_s = self._fed_s
        record.last_output_s = self._fed_s
        record.n_chunks += 1
        record.n_first_chunks += self._fed_s - record.first_output_s <= _SAME_DELIVERY_S


def json_object(content: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def complaint_in(content: bytes) -> str:
    """The message of an error, in any of its usual shapes. A gateway's HTML page has none."""
    problem = json_object(content)
    if problem is None:
        return "" if content.lstrip().startswith(b"<") else content.decode(errors="replace").strip()
    error = problem.get("error")
    return str(
        _object(error).get("message") or problem.get("message") or problem.get("detail") or error or ""
    )


def _holds_output(choice: dict[str, Any]) -> bool:
    """A first chunk that only names the role does not, and may come before the prompt is even read."""
    delta = _object(choice.get("delta") or choice.get("message"))
    return bool(choice.get("text")) or any(delta.get(name) for name in _OUTPUT_FIELDS)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None
