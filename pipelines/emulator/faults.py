"""Trouble on demand: calls that fail, capacity that runs out, workers that never serve."""

import copy
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pipelines.emulator.dice import Dice
from pipelines.emulator.problem import Json
from pipelines.emulator.timeline import Timeline

CallFault = Literal["429", "500", "502", "503", "html", "timeout", "drop"]
Defect = Literal["cuda", "engine", "stuck"]
CALL_FAULTS: tuple[CallFault, ...] = get_args(CallFault)


@dataclass(frozen=True)
class Strike:
    kind: CallFault
    is_after_effect: bool
    notify: Callable[[], object] | None = None


@dataclass
class _Script:
    strike: Strike
    pattern: re.Pattern[str]
    skip: int
    times: float


@dataclass
class _Breakage:
    defect: Defect
    endpoint_id: str | None
    times: float


class Faults:
    def __init__(self, timeline: Timeline, dice: Dice) -> None:
        self._timeline = timeline
        self._dice = dice
        # Real seconds for which a `timeout` keeps a patient client waiting, before it drops the connection.
        self.hang_s = 60.0
        self.clear()

    def clear(self) -> None:
        """Cause no more trouble. Workers that are broken already stay so."""
        self._scripts: list[_Script] = []
        self._changes: list[tuple[re.Pattern[str], Callable[[Json], object]]] = []
        self._breakages: list[_Breakage] = []
        self._throttled_until: dict[str | None, float] = {}
        self._rate = 0.0
        self._kinds: Sequence[CallFault] = ()

    def fail(
        self,
        kind: CallFault,
        matching: str = "",
        *,
        after_effect: bool = False,
        skip: int = 0,
        times: float = 1,
        notify: Callable[[], object] | None = None,
    ) -> None:
        """Fail calls whose `METHOD /v2/path` the pattern finds, having let `skip` of them through.

        With `after_effect` the call does its work and only the reply is lost. `notify` is called as the
        fault strikes, on the server's thread: a test can kill the client there.
        """
        _check(kind, CALL_FAULTS)
        if kind == "429" and after_effect:
            raise ValueError("a 429 means that the call had no effect, so it cannot come after one")
        self._scripts.append(_Script(Strike(kind, after_effect, notify), re.compile(matching), skip, times))

    def fail_randomly(self, rate: float, kinds: Sequence[CallFault] = CALL_FAULTS) -> None:
        """Fail this share of all calls, as often after their effect as before it."""
        for kind in kinds:
            _check(kind, CALL_FAULTS)
        self._rate, self._kinds = rate, kinds

    def change_replies(self, matching: str, change: Callable[[Json], object]) -> None:
        """As if the API had changed: `change` edits the JSON of each reply to a matching call, in place."""
        self._changes.append((re.compile(matching), change))

    def throttle(self, seconds: float, endpoint_id: str | None = None) -> None:
        """Leave no capacity for new containers, on one endpoint or on all."""
        self._throttled_until[endpoint_id] = self._timeline.now + seconds

    def break_workers(self, defect: Defect, endpoint_id: str | None = None, *, times: float = 1) -> None:
        """Give the next workers that start a crash loop (`cuda`, `engine`) or a boot that hangs (`stuck`)."""
        _check(defect, get_args(Defect))
        self._breakages.append(_Breakage(defect, endpoint_id, times))

    def strike_for(self, call: str) -> Strike | None:
        for script in self._scripts:
            if script.times > 0 and script.pattern.search(call):
                script.skip -= 1
                if script.skip < 0:
                    script.times -= 1
                    return script.strike
        if self._kinds and self._dice.chance(self._rate):
            kind = self._dice.choice(self._kinds)
            return Strike(kind, kind != "429" and self._dice.chance(0.5))
        return None

    def changed(self, call: str, reply: Json) -> Json:
        for pattern, change in self._changes:
            if pattern.search(call):
                change(reply := copy.deepcopy(reply))
        return reply

    def throttled_until(self, endpoint_id: str) -> float:
        return max(self._throttled_until.get(key, -math.inf) for key in (None, endpoint_id))

    def defect_for(self, endpoint_id: str) -> Defect | None:
        for breakage in self._breakages:
            if breakage.times > 0 and breakage.endpoint_id in (None, endpoint_id):
                breakage.times -= 1
                return breakage.defect
        return None


def _check(value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise ValueError(f"{value!r} is not one of {', '.join(map(repr, allowed))}")
