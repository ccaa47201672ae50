"""Scales with their ends and ticks worked out from the values."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

import altair as alt

SECONDS, DOLLARS, SHARE, COUNT = ",.6~f", "$,.8~f", ".0%", ",d"


@dataclass(frozen=True)
class Measure:
    title: str
    format: str = SECONDS
    is_log: bool = False


@dataclass(frozen=True)
class Ruler:
    measure: Measure
    low: float
    high: float
    ticks: list[float] | None

    def scale(self, **more: Any) -> alt.Scale:
        # Clamping keeps a 0 on a log scale, at its low end.
        return alt.Scale(
            type="log" if self.measure.is_log else "linear",
            domain=[self.low, self.high],
            nice=False,
            clamp=True,
            **more,
        )

    def axis(self, **more: Any) -> alt.Axis:
        title = self.measure.title + (", log scale" if self.measure.is_log else "")
        ticks: dict[str, Any] = {"values": self.ticks} if self.ticks else {"tickCount": 5}
        return alt.Axis(
            title=title, format=self.measure.format, labelOverlap=True, labelSeparation=4, **ticks, **more
        )


def ruler(measure: Measure, values: Iterable[float | None], most_ticks: int = 7) -> Ruler:
    known = [value for value in values if value is not None]
    if measure.format == SHARE:
        return Ruler(measure, 0, 1, [0, 0.25, 0.5, 0.75, 1])
    if not measure.is_log:
        low, high = min([0, *known]), max([0, *known])
        low, high = 1.04 * low, 1.04 * high if low or high else 1
        return Ruler(measure, low, high, _even_ticks(low, high, most_ticks - 1, measure.format == COUNT))
    positive = [value for value in known if value > 0] or [1]
    return Ruler(measure, *_log_ticks(min(positive) / 1.15, max(positive) * 1.15, most_ticks))


def _even_ticks(low: float, high: float, most: int, is_whole: bool) -> list[float]:
    least = max((high - low) / most, 1 if is_whole else 1e-9)
    step = next(s for digit in (1, 2, 5, 10) if (s := float(f"{digit}e{floor(log10(least))}")) >= least)
    return [round(i * step, 9) for i in range(ceil(low / step), floor(high / step) + 1)]


def _log_ticks(low: float, high: float, most: int) -> tuple[float, float, list[float]]:
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)

    def multiples(*digits: int) -> list[float]:
        return [float(f"{digit}e{power}") for power in powers for digit in digits]

    low = max(tick for tick in multiples(1, 2, 5) if tick <= low)
    high = min(tick for tick in multiples(1, 2, 5) if tick >= high)
    choices = [
        [tick for tick in multiples(*digits) if low <= tick <= high] for digits in ((1, 2, 5), (1, 3), (1,))
    ]
    return low, high, next((ticks for ticks in choices if len(ticks) <= most), choices[-1])
