"""Searches max workers, idle timeout and always-on workers together for the cheapest that meet an aim."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from gold.whatif.evaluation import HOURS_PER_MONTH, Scenario, figures
from gold.whatif.policies import Policy

Row = dict[str, Any]
Aim = Callable[[Row], bool]

# Up to the longest that the provider allows.
IDLE_TIMEOUTS_S = (5.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1200.0, 1800.0, 2700.0, 3600.0)
# The highest quota that the provider publishes.
MOST_WORKERS = 60
# A p95 under this is not worth paying to shorten.
SHORT_WAIT_S = 10
_LEAST_SAVING = 0.1
_NEGLIGIBLE_S = 1
_NEAR, _NEAR_S = 0.05, 0.1


@dataclass(frozen=True)
class Space:
    """The values to try, each ascending. `base` gives the rest of a policy, and the maximum to prefer."""

    base: Policy
    idle_timeouts_s: Sequence[float]
    min_workers: Sequence[int]
    max_workers: Sequence[int]

    def policy(self, idle_timeout_s: float, low: int, high: int) -> Policy:
        idle = None if low == high else idle_timeout_s
        return replace(self.base, idle_timeout_s=idle, min_workers=low, max_workers=high)

    def steps_up(self, policy: Policy) -> list[Policy]:
        """The same with the next longer timeout, and with the next higher maximum."""
        idle_s = self.idle_timeouts_s[0] if policy.idle_timeout_s is None else policy.idle_timeout_s
        low, high = policy.min_workers, policy.max_workers
        longer = [self.policy(s, low, high) for s in self.idle_timeouts_s if s > idle_s]
        higher = [self.policy(idle_s, low, n) for n in self.max_workers if n > high]
        return longer[:1] + higher[:1]


def worker_counts(most: int) -> list[int]:
    """Every count to 6, and then steps of about a quarter."""
    counts = [1]
    while counts[-1] < most:
        counts.append(min(most, counts[-1] + (1 if counts[-1] < 6 else max(2, round(counts[-1] / 4)))))
    return counts


def cost_of(row: Row) -> tuple[float, float]:
    return row["cost_per_month_usd"] or 0, row["cost_usd"]


class Search:
    def __init__(self, scenario: Scenario, space: Space) -> None:
        self._scenario, self._space = scenario, space
        self.tried: dict[Policy, Row] = {}

    def row(self, policy: Policy) -> Row:
        if policy not in self.tried:
            [self.tried[policy]] = figures(self._scenario, [policy])
        return self.tried[policy]

    def cheapest(self, aim: Aim, n_wanted: int) -> list[Policy]:
        """The cheapest first. It takes it that more workers, or a longer timeout, never lengthen the wait."""
        found: list[Policy] = []
        for low in self._space.min_workers:
            standing_usd = low * self._scenario.usd_per_hour * HOURS_PER_MONTH
            if len(found) == n_wanted and standing_usd >= cost_of(self.row(found[-1]))[0]:
                break
            found = self._refined(aim, [*found, *self._along_the_edge(aim, low)], n_wanted)
        return found

    def _refined(self, aim: Aim, found: list[Policy], n_wanted: int) -> list[Policy]:
        """Steps past the edge while that finds cheaper ones: a longer timeout can save more than it costs."""
        while True:
            best = self._distinct(found)[:n_wanted]
            steps = (step for policy in best for step in self._space.steps_up(policy))
            if not (more := [step for step in steps if step not in found and aim(self.row(step))]):
                return best
            found = found + more

    def _distinct(self, policies: list[Policy]) -> list[Policy]:
        """The cheapest first. Of those that differ only in a limit that is never reached, one is kept."""
        kept: dict[tuple[Any, ...], Policy] = {}
        for policy in sorted(policies, key=self._order):
            row = self.row(policy)
            kept.setdefault((cost_of(row), row["wait_mean_s"]), policy)
        return list(kept.values())

    def _order(self, policy: Policy) -> tuple[Any, ...]:
        # Lowering the maximum for nothing would only take away room for a surge.
        is_changed = policy.max_workers != self._space.base.max_workers
        settings = policy.min_workers, policy.idle_timeout_s or 0, policy.max_workers
        return cost_of(self.row(policy)), is_changed, settings

    def _along_the_edge(self, aim: Aim, low: int) -> list[Policy]:
        """For each timeout, the fewest workers that meet the aim. A longer timeout can only need fewer."""
        space = self._space
        highs = [high for high in space.max_workers if high >= low]
        if not highs:
            return []

        def meets(idle_s: float, high: int) -> bool:
            return aim(self.row(space.policy(idle_s, low, high)))

        timeouts_s = space.idle_timeouts_s
        if not meets(timeouts_s[-1], highs[-1]):
            return []
        found: list[Policy] = []
        for idle_s in timeouts_s[bisect_left(timeouts_s, True, key=lambda s: meets(s, highs[-1])) :]:
            if found and not (len(highs) > 1 and meets(idle_s, highs[-2])):
                continue
            highs = highs[: 1 + bisect_left(highs[:-1], True, key=lambda high: meets(idle_s, high))]
            usual = space.base.max_workers
            choices = [usual] * (usual in space.max_workers and usual > highs[-1]) + [highs[-1]]
            found += [space.policy(idle_s, low, high) for high in choices if meets(idle_s, high)]
        return found

    def quickest(self, most_usd: float, today: Policy | None = None) -> Policy | None:
        """The shortest p95, loading included, for this much a month. Today's policy wins a near tie."""
        p95 = "wait_with_loading_p95_s"
        standing_usd = self._scenario.usd_per_hour * HOURS_PER_MONTH
        affordable = [low for low in self._space.min_workers if low * standing_usd <= most_usd]
        search = Search(self._scenario, replace(self._space, min_workers=affordable))
        search.tried = self.tried

        def within(limit_s: float) -> Policy | None:
            found = search.cheapest(lambda row: row[p95] <= limit_s, 1)
            return found[0] if found and cost_of(self.row(found[0]))[0] <= most_usd else None

        best = today if today and cost_of(self.row(today))[0] <= most_usd else within(inf)
        too_short_s = 0.0
        while best and (wait_s := self.row(best)[p95]) - too_short_s > max(_NEAR_S, _NEAR * wait_s):
            limit_s = (wait_s + too_short_s) / 2
            if quicker := within(limit_s):
                best = quicker
            else:
                too_short_s = limit_s
        return best

    def nearest(self) -> Policy:
        """Of those tried, the shortest wait."""
        return min(self.tried, key=lambda policy: (self.row(policy)["wait_p95_s"], self._order(policy)))


def recommended(scenario: Scenario, space: Space, today: Policy) -> Policy | None:
    """With no aim: the cheapest that halves a long p95, or else one that costs less and is no slower."""
    # A lower maximum is a bet against a surge that the replay has not seen, so it is never advised.
    highs = [high for high in space.max_workers if high >= today.max_workers] or [today.max_workers]
    search = Search(scenario, replace(space, max_workers=highs))
    now = search.row(today)
    p95, mean = "wait_with_loading_p95_s", "wait_with_loading_mean_s"
    if now["cost_per_month_usd"] is None:
        return None
    if now[p95] > SHORT_WAIT_S and (
        found := search.cheapest(lambda row: row[p95] <= now[p95] / 2 and row[mean] < now[mean], 1)
    ):
        return found[0]
    found = search.cheapest(
        lambda row: all(row[name] <= now[name] + _NEGLIGIBLE_S for name in (p95, mean)), 1
    )
    most_usd = (1 - _LEAST_SAVING) * now["cost_per_month_usd"]
    return next((policy for policy in found if search.row(policy)["cost_per_month_usd"] < most_usd), None)
