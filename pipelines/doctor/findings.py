"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

# "skipped" is no verdict: the check could not be made.
Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Difference:
    """A field of a reply that is not as expected. It holds none of the reply's values."""

    # Such as `workers[].status`.
    field: str
    problem: str
    # Otherwise the reply can still be read, with a value left unknown.
    is_breaking: bool = True

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    message: str
    # The one that the key lacks.
    grant: str | None = None
    differences: tuple[Difference, ...] = ()
