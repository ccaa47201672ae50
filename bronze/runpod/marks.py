"""The mark that a campaign puts in a borrowed endpoint's name, so that any run from anywhere can see it.

Runpod has no tags. The name is the one free field whose change makes no release, and the console shows it.
"""

import re
from typing import NamedTuple

from bronze.errors import ColdstartError

# Out of service and on a campaign's settings; or as its owner had it, between two slots.
BORROWED, RESERVED = "borrowed", "reserved"
_MARK = re.compile(rf" ?\[({BORROWED}|{RESERVED}) by coldstart ([a-z0-9_-]+) ([0-9a-f]{{8}})\]")


class Mark(NamedTuple):
    state: str
    # A campaign's name, or `probe`.
    holder: str
    # Only the holder's journal knows it.
    id: str

    def __str__(self) -> str:
        return f"[{self.state} by coldstart {self.holder} {self.id}]"


class MarkedError(ColdstartError):
    """Another run has borrowed the endpoint."""

    def __init__(self, endpoint_id: str, mark: Mark) -> None:
        super().__init__(
            f"endpoint {endpoint_id} was left alone: its name has the mark {mark}, so its settings may not "
            "be its own. Let that run finish or, if it died, run `coldstart campaign stop` with its lake. "
            "If that lake is lost, put the settings right in Runpod's console and remove the mark"
        )


def marks_in(name: str | None) -> list[Mark]:
    return [Mark(*found) for found in _MARK.findall(name or "")]


def unmarked(name: str, mark_id: str | None = None) -> str:
    """Without that mark, or without any."""
    return _MARK.sub(lambda found: "" if mark_id in (None, found[3]) else found[0], name)


def marked(name: str, mark: Mark) -> str:
    return f"{unmarked(name, mark.id)} {mark}"
