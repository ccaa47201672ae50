"""A refusal, as Runpod words it."""

from http import HTTPStatus
from typing import Any

Json = dict[str, Any]


class Problem(Exception):
    def __init__(self, status: int, detail: str, *, retry_after_s: int | None = None, **extra: Any) -> None:
        super().__init__(" ".join([detail, *extra.get("errors", [])]))
        self.status = status
        self.retry_after_s = retry_after_s
        self.body: Json = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail, **extra}


def invalid(*errors: str) -> Problem:
    return Problem(422, "Request validation failed.", errors=list(errors))
