"""A worker's log, as the platform keeps it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pipelines.emulator.timeline import Timeline, rfc3339

Source = Literal["system", "container"]

_KEPT_LINES = 5000


class Line(NamedTuple):
    microseconds: int
    source: Source
    text: str

    @property
    def ts(self) -> str:
        if self.source == "system":
            return rfc3339(self.microseconds // 10**6)
        return f"{rfc3339(self.microseconds // 10**6)[:-1]}.{self.microseconds % 10**6:06d}000Z"


class WorkerLog:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.lines: list[Line] = []
        self.listeners: list[Callable[[Line], None]] = []

    def system(self, *texts: str) -> None:
        for text in texts:
            self._add(Line(int(self._timeline.now) * 10**6, "system", text))

    def container(self, text: str) -> None:
        self._add(Line(round(self._timeline.now * 10**6), "container", text))

    def drop_container_lines(self) -> None:
        self.lines = [line for line in self.lines if line.source == "system"]

    def _add(self, line: Line) -> None:
        self.lines.append(line)
        if len(self.lines) > 2 * _KEPT_LINES:
            del self.lines[:_KEPT_LINES]
        for listener in self.listeners:
            listener(line)
