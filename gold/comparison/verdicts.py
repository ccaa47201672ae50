"""Verdicts for the whole start and for each phase, with one allowance for false alarms among them all."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gold.comparison.ranks import Seconds, change, cut, samples_needed

OVERALL = "overall"
SLOWER, FASTER, UNCHANGED, TOO_FEW = "slower", "faster", "unchanged", "too_few_samples"
MARGIN_PERCENT = 10.0

# The chance that any row calls a change where there is none.
_RISK = 0.048
# The phases' parts of it. A missed slowdown costs more than a missed gain, so it gets the larger one.
_PHASES_SLOWER, _PHASES_FASTER = 0.029, 0.007
_MOST_FOR_A_PHASE = 0.0075
# A phase under this share of the whole is minor: it has little weight, and a margin as if it were this long.
_MINOR_SHARE, _MINOR_WEIGHT = 0.05, 0.01

# Seconds by phase, with OVERALL first.
Timings = Mapping[str, Seconds]


def compare(a: Timings, b: Timings, margin_percent: float = MARGIN_PERCENT) -> list[dict[str, Any]]:
    """A row for `a`'s first series, which is the whole, and one for each other that both sides have."""
    whole, *phases = a
    pooled = {name: np.concatenate([a[name], b[name]]) for name in a if len(a[name]) and len(b.get(name, ()))}
    phases = [name for name in phases if name in pooled and pooled[name].any()]
    minor_s = _MINOR_SHARE * float(np.median(pooled[whole]))

    # Weights look at both sides as one, which keeps them blind to the difference under test.
    weights = {
        name: 1 if np.quantile(pooled[name], 0.75) >= minor_s else _MINOR_WEIGHT
        for name in phases
        if np.ptp(pooled[name])
    }
    risks = dict.fromkeys(phases, (_MOST_FOR_A_PHASE, _MOST_FOR_A_PHASE))
    left = _RISK
    for name, weight in weights.items():
        share = weight / sum(weights.values())
        risks[name] = (
            min(_MOST_FOR_A_PHASE, _PHASES_SLOWER * share),
            min(_MOST_FOR_A_PHASE, _PHASES_FASTER * share),
        )
        # Ranks move in steps, so a phase seldom uses all of its part. The whole gets what is left.
        left -= sum(cut(len(a[name]), len(b[name]), risk)[1] for risk in risks[name])
    risks = {whole: (left / 2, left / 2), **risks}
    return [
        {"phase": name, **_judged(a[name], b[name], risk, margin_percent, minor_s)}
        for name, risk in risks.items()
    ]


def is_slower_by(row: Mapping[str, Any], percent: float) -> bool:
    """A phase that took no time before has no percentage, and is over any limit."""
    return row["verdict"] == SLOWER and (row["change_percent"] is None or row["change_percent"] > percent)


def _judged(
    a: Seconds, b: Seconds, risks: tuple[float, float], margin_percent: float, minor_s: float
) -> dict[str, Any]:
    found = change(a, b, *risks)
    low_s, high_s, median_s = found.low_s, found.high_s, float(np.median(a))
    margin_s = margin_percent / 100 * max(median_s, minor_s)
    n_more = None
    if low_s is not None and low_s > 0:
        verdict = SLOWER
    elif high_s is not None and high_s < 0:
        verdict = FASTER
    elif low_s is not None and high_s is not None and -margin_s <= low_s and high_s <= margin_s:
        verdict = UNCHANGED
    else:
        verdict = TOO_FEW
        effect_s = min(found.seconds, found.centre_s, key=abs)
        if abs(effect_s) > margin_s:
            needed = samples_needed(a, b, effect_s, risks[effect_s < 0])
        else:
            needed = samples_needed(a, b, margin_s, min(risks))
        if low_s is not None and high_s is not None:
            # These samples were tried and fell short, whatever their spread promises.
            needed = max(needed, round(1.5 * min(len(a), len(b))))
        n_more = int(float(f"{max(1, needed - min(len(a), len(b))):.2g}"))

    def percent(seconds: float | None) -> float | None:
        return None if seconds is None or not median_s else round(100 * seconds / median_s, 6)

    return {
        "n_a": len(a),
        "n_b": len(b),
        "a_p50_s": round(median_s, 6),
        "b_p50_s": round(float(np.median(b)), 6),
        "change_s": found.seconds,
        "change_low_s": low_s,
        "change_high_s": high_s,
        "change_percent": percent(found.seconds),
        "change_low_percent": percent(low_s),
        "change_high_percent": percent(high_s),
        "verdict": verdict,
        "n_more_needed": n_more,
    }
