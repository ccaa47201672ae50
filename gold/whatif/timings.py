"""How long a worker takes to start and to work, and each request's share of luck."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Seconds = NDArray[np.float64]

Z_95 = 1.959964
# FlashBoot's hit rate is kept apart for each span of time since the worker stopped.
STOPPED_EDGES_S = (10.0, 20.0, 40.0, 60.0, 120.0, 180.0, 300.0, 600.0, 900.0, 3600.0)
# The curve's finer spans, from a quarter of a second to over a day.
_CURVE_EDGES_S = 2 ** np.arange(-2, 17, 0.25)
# It is fitted with this many hits, and as many misses.
_ENOUGH_FOR_A_CURVE = 15
_Z = np.linspace(-5, 5, 1001)
_NORMAL = np.array([NormalDist().cdf(z) for z in _Z])


@dataclass(frozen=True, eq=False)
class FlashBoot:
    # One of each per span between STOPPED_EDGES_S. Spans that were pooled repeat their figures.
    n_starts: tuple[int, ...]
    hit_rates: tuple[float, ...]
    resume_s: Seconds
    # With enough starts, a smooth rate for each of the finer spans, which the replay prefers.
    curve: tuple[float, ...] = ()

    def at_bound(self, sign: int) -> "FlashBoot":
        n_starts = np.maximum(self.n_starts, 1)
        n_near = n_starts[np.searchsorted(STOPPED_EDGES_S, _CURVE_EDGES_S[: len(self.curve)])]
        rates, curve = (
            _wilson(np.array(self.hit_rates), n_starts, sign),
            _wilson(np.array(self.curve), n_near, sign),
        )
        return replace(self, hit_rates=tuple(rates.tolist()), curve=tuple(curve.tolist()))


def fit_flashboot(stopped_s: Seconds, is_resume: NDArray[np.bool_], resume_s: Seconds) -> FlashBoot:
    """A longer stop never helps, so spans are pooled until the rate falls from each to the next.

    A span with no start joins the next longer one, which flatters nothing. Past the last start none hits.
    """
    spans = np.searchsorted(STOPPED_EDGES_S, stopped_s, side="right")
    pools: list[tuple[int, int, int]] = []
    for span in range(spans.max() + 1):
        width, n, hits = 1, int((spans == span).sum()), int(is_resume[spans == span].sum())
        while pools and (not pools[-1][1] or (n and hits / n >= pools[-1][2] / pools[-1][1])):
            width, n, hits = map(sum, zip(pools.pop(), (width, n, hits), strict=True))
        pools.append((width, n, hits))
    figures = [(n, hits / n) for width, n, hits in pools for _ in range(width)]
    figures += [(0, 0.0)] * (len(STOPPED_EDGES_S) + 1 - len(figures))
    n_starts, hit_rates = zip(*figures, strict=True)
    return FlashBoot(n_starts, hit_rates, resume_s, _curve(stopped_s, is_resume))


def _curve(stopped_s: Seconds, is_resume: NDArray[np.bool_]) -> tuple[float, ...]:
    """The likeliest log-normal time for which a stopped worker is held, as a hit rate for each span.

    Busy traffic boots only on the rare miss after a short stop, which a span's few starts do not show.
    """
    # A provider ends every hold at some limit, and the misses past it say nothing of short stops.
    is_within = stopped_s <= stopped_s[is_resume].max(initial=0)
    stopped_s, is_resume = stopped_s[is_within], is_resume[is_within]
    if min(is_resume.sum(), (~is_resume).sum()) < _ENOUGH_FOR_A_CURVE:
        return ()
    spans = np.searchsorted(_CURVE_EDGES_S[:-1], stopped_s, side="right")
    n, hits = np.bincount(spans), np.bincount(spans, is_resume)
    logs = np.log(_CURVE_EDGES_S[: len(n)]) - np.log(2) / 8
    # Each candidate is a slope, which may be flat, and a level at the typical stop.
    slopes, levels = np.append(0, np.geomspace(0.05, 12, 70)), np.linspace(-4, 4, 161)
    z = levels[:, None, None] - slopes[:, None] * (logs - np.median(logs[spans]))
    rates = np.interp(z, _Z, _NORMAL).reshape(-1, len(n))
    best = (np.log(rates) @ hits + np.log1p(-rates) @ (n - hits)).argmax()
    return tuple(rates[best].round(5).tolist())


@dataclass(frozen=True, eq=False)
class Timings:
    # One of each per boot: the wait for a container, which is free, and the billed rest.
    placement_s: Seconds
    boot_s: Seconds
    execution_s: Seconds
    flashboot: FlashBoot | None = None
    # What a worker's first job takes on top of `execution_s`, as when it loads the weights.
    first_job_excess_s: float = 0.0

    @property
    def is_random(self) -> bool:
        samples = (self.placement_s, self.boot_s, self.execution_s)
        return self.flashboot is not None or any(np.ptp(sample) > 0 for sample in samples)

    def at_bound(self, placement_sign: int, sign: int) -> "Timings":
        """Every quantile and hit rate at the slow (+1) or the quick (-1) end of its 95 % interval."""
        return replace(
            self,
            placement_s=_shifted(self.placement_s, placement_sign),
            boot_s=_shifted(self.boot_s, sign),
            execution_s=_shifted(self.execution_s, sign),
            flashboot=self.flashboot and self.flashboot.at_bound(-sign),
        )


def _wilson(share: Seconds, n: NDArray[np.int64] | int, sign: int) -> Seconds:
    spread = Z_95 * np.sqrt(share * (1 - share) / n + Z_95**2 / (4 * n * n))
    bound: Seconds = np.clip((share + Z_95**2 / (2 * n) + sign * spread) / (1 + Z_95**2 / n), 0, 1)
    return bound


def _shifted(sample: Seconds, sign: int) -> Seconds:
    """Each value keeps its place, so that a request draws the same boot, only slower or quicker."""
    n = len(sample)
    order = np.argsort(sample, kind="stable")
    ranks = (_wilson((np.arange(n) + 0.5) / n, n, sign) * n).astype(int).clip(0, n - 1)
    shifted = np.empty(n)
    shifted[order] = sample[order][ranks]
    return shifted


@dataclass(frozen=True, eq=False)
class Draws:
    """Per request: its execution, and the start that it would cause. Every policy meets the same ones."""

    execution_s: list[float]
    placement_s: list[float]
    boot_s: list[float]
    # The worker that it starts can later resume for as long as its luck is under the hit rate.
    luck: list[float] = field(default_factory=list)
    resume_s: list[float] = field(default_factory=list)
    hit_rates: tuple[float, ...] = ()
    stopped_edges_s: tuple[float, ...] = STOPPED_EDGES_S
    first_job_excess_s: float = 0.0


def draw(timings: Timings, n_requests: int, seed: int, turn: int = 0) -> Draws:
    work, start, luck = np.random.default_rng([seed, turn]).random((3, n_requests))

    def pick(sample: Seconds, uniform: Seconds) -> list[float]:
        if len(sample) == 1:
            return [float(sample[0])] * n_requests
        picked: list[float] = sample[(uniform * len(sample)).astype(int)].tolist()
        return picked

    draws = Draws(
        pick(timings.execution_s, work),
        pick(timings.placement_s, start),
        pick(timings.boot_s, start),
        first_job_excess_s=timings.first_job_excess_s,
    )
    if flashboot := timings.flashboot:
        resume_s = pick(flashboot.resume_s, start)
        draws = replace(draws, luck=luck.tolist(), resume_s=resume_s, hit_rates=flashboot.hit_rates)
        if curve := flashboot.curve:
            edges_s = tuple(_CURVE_EDGES_S[: len(curve)].tolist())
            return replace(draws, hit_rates=(*curve, 0.0), stopped_edges_s=edges_s)
    return draws
