"""Compares one variant's probes with its baseline's, and gives the verdict."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from gold.trials import applied
from gold.trials.stopping import LEAST_TO_REFUTE, NO_GAIN, UNCLEAR, Saving, may_stop, saving

NOT_APPLIED, FAILED, NOT_TESTED = "not_applied", "failed", "not_tested"
CONTAINER, WHOLE, LADDER = "container_to_answer", "submit_to_answer", "wait_after_gap"

# Rows of `gold.trials.probes`, and of `silver.variants`.
Row = Mapping[str, Any]

_SECONDS = {CONTAINER: "container_s", WHOLE: "whole_s", LADDER: "ladder_s"}
# A wait for a host, a lost reply or a sleeping laptop says nothing against a setting.
_BREAKAGES = ("crash_loop", "stuck", "job_failed", "overran")


@dataclass(frozen=True)
class Side:
    variant: Row
    probes: Sequence[Row]

    @property
    def env(self) -> dict[str, str]:
        return dict(json.loads(self.variant["env"]))

    @property
    def whole_env(self) -> dict[str, str]:
        """With the endpoint's own variables, as they were read back."""
        read = next((probe["env"] for probe in self.booted if probe["env"]), "{}")
        return dict(json.loads(read)) | self.env

    @property
    def downloads(self) -> bool:
        return 2 * sum(map(applied.has_downloaded, self.after_filling)) > len(self.after_filling)

    @property
    def broken(self) -> list[Row]:
        return [probe for probe in self.probes if probe["cause"] in _BREAKAGES]

    @property
    def booted(self) -> list[Row]:
        return [probe for probe in self.probes if probe["is_completed_boot"]]

    @property
    def after_filling(self) -> list[Row]:
        """Without the first boot on each card, if it may fill a cache. How it went plays no part."""
        if not (self.variant["network_volume"] or applied.paths_on_volume(self.env)):
            return self.booted
        # An endpoint's own volumes are one for each data centre, and each must be filled.
        has_several = any((probe["n_volumes"] or 0) > 1 for probe in self.booted)
        first = {(p["gpu"], has_several and p["data_center"]): p["probe_id"] for p in reversed(self.booted)}
        return [probe for probe in self.booted if probe["probe_id"] not in first.values()]

    def timed(self, measure: str) -> list[Row]:
        probes = [p for p in self.probes if not p["cause"]] if measure == LADDER else self.after_filling
        return [probe for probe in probes if probe[_SECONDS[measure]] is not None]


def judge(baseline: Side, tried: Side) -> dict[str, Any]:
    """The columns of `gold.trials` that need no traffic."""
    measure, is_sequential = _measure(baseline, tried), tried.variant["is_sequential"]
    before, after = baseline.timed(measure), tried.timed(measure)
    before_s, after_s = ([probe[_SECONDS[measure]] for probe in probes] for probes in (before, after))
    saved = saving(before_s, after_s, is_sequential=is_sequential)
    effect = _effect(baseline, tried)
    n_broken, void = len(tried.broken), None
    if n_broken >= max(LEAST_TO_REFUTE, len(tried.booted)) and baseline.booted and not baseline.broken:
        void = FAILED
    elif effect["is_applied"] is False:
        void = NOT_APPLIED
    elif _sets_only_timeout(baseline, tried) and measure != LADDER:
        void = NOT_TESTED
    if void:
        # A difference here is not the change's doing, and would be read as if it were.
        saved = Saving(void)
    return {
        "verdict": saved.verdict,
        "is_settled": bool(void) or may_stop(saved.verdict, min(len(before), len(after))),
        "measure": measure,
        "saving_s": saved.seconds,
        "saving_low_s": saved.low_s,
        "saving_high_s": saved.high_s,
        "baseline_p50_s": round(median(before_s), 3) if before_s else None,
        "variant_p50_s": round(median(after_s), 3) if after_s else None,
        "n_baseline": len(before),
        "n_variant": len(after),
        "n_set_aside": sum(len(side.booted) - len(side.after_filling) for side in (baseline, tried)),
        "n_baseline_failed": sum(probe["cause"] is not None for probe in baseline.probes),
        "n_variant_failed": sum(probe["cause"] is not None for probe in tried.probes),
        **effect,
        **({} if void else _warm_jobs(before, after, is_sequential)),
    }


def changed_env(baseline: Side, tried: Side) -> dict[str, str]:
    return {name: value for name, value in tried.env.items() if baseline.env.get(name) != value}


def differs(baseline: Side, tried: Side, setting: str) -> bool:
    return bool(baseline.variant[setting] != tried.variant[setting])


def _sets_only_timeout(baseline: Side, tried: Side) -> bool:
    others = ("env", "network_volume", "data_centers")
    return differs(baseline, tried, "idle_timeout_s") and not any(differs(baseline, tried, s) for s in others)


def _measure(baseline: Side, tried: Side) -> str:
    """The wait for a host is long-tailed and no variable moves it, so it is left out where logs allow."""
    sides = (baseline, tried)
    if differs(baseline, tried, "idle_timeout_s") and all(side.timed(LADDER) for side in sides):
        return LADDER
    has_logs = any(probe["container_s"] is not None for side in sides for probe in side.booted)
    return CONTAINER if has_logs and not differs(baseline, tried, "data_centers") else WHOLE


def _effect(baseline: Side, tried: Side) -> dict[str, Any]:
    """A change that shows in half of the boots counts as applied. All of them count towards its saving."""
    env, boots = changed_env(baseline, tried), tried.after_filling
    attaches = bool(tried.variant["network_volume"]) and differs(baseline, tried, "network_volume")
    refusals = [probe["failure"] for probe in tried.probes if probe["cause"] == "settings"]
    if refusals and not tried.booted:
        evidence = f"The provider did not accept the variant's {refusals[-1].rstrip('.')}."
        return {"is_applied": False, "n_checked": 0, "evidence": evidence}
    before = baseline.whole_env
    told = [
        signs for boot in boots if (signs := applied.signs_in(boot, env, before, attaches_volume=attaches))
    ]
    n_shown = sum(all(signs.values()) for signs in told)
    has_volume = any(boot["n_volumes"] != 0 for boot in boots)
    obstacles = applied.obstacles(
        env, has_volume=has_volume, is_worker_vllm=any(boot["wrapper"] == "worker-vllm" for boot in boots)
    )
    is_lost = not has_volume and applied.paths_on_volume(env)
    is_applied: bool | None
    if boots and obstacles and (is_lost or not told or not n_shown):
        is_applied = False
    elif told and 2 * n_shown >= len(told):
        is_applied = True
    else:
        is_applied = False if len(told) >= LEAST_TO_REFUTE else None
    counts = Counter(
        sign.present if is_shown else sign.absent
        for signs in told
        for sign, is_shown in signs.items()
        if is_shown == bool(is_applied)
    )
    seen = [f"{n} of {len(told)} boots {what}." for what, n in counts.items()]
    return {
        "is_applied": is_applied,
        "n_checked": len(told),
        "n_applied": n_shown if told else None,
        "evidence": " ".join([*seen, *(obstacles if is_applied is False else ())]) or None,
    }


def _warm_jobs(before: Sequence[Row], after: Sequence[Row], is_sequential: bool) -> dict[str, Any]:
    """Jobs of one worker are not independent, so each boot gives one sample: its warm jobs' median."""
    before_s, after_s = ([p["warm_s"] for p in side if p["warm_s"] is not None] for side in (before, after))
    if not (before_s and after_s and median(before_s)):
        return {}
    saved, usual_s = saving(before_s, after_s, is_sequential=is_sequential), median(before_s)

    def percent(saved_s: float | None) -> float | None:
        return None if saved_s is None else round(0 - 100 * saved_s / usual_s, 3)

    return {
        "warm_verdict": UNCLEAR if saved.verdict == NO_GAIN else saved.verdict,
        "warm_baseline_p50_s": round(usual_s, 3),
        "warm_variant_p50_s": round(median(after_s), 3),
        "warm_change_percent": percent(saved.seconds),
        "warm_change_low_percent": percent(saved.high_s),
        "warm_change_high_percent": percent(saved.low_s),
    }
