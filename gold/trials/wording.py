"""A trial in words: its finding, the exact change, and what the evidence lacks."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from gold.trials.judging import (
    CONTAINER,
    FAILED,
    LADDER,
    NOT_APPLIED,
    NOT_TESTED,
    WHOLE,
    Side,
    changed_env,
    differs,
)
from gold.trials.stopping import FASTER, NO_GAIN, SLOWER

Trial = Mapping[str, Any]

_SPANS = {
    CONTAINER: "from the container's start to the first answer",
    WHOLE: "from submission to the first answer",
    LADDER: "of waiting after the ladder's gaps",
}
UNLIKE_COPY = (
    "The copy downloaded its weights, and the endpoint's own boots do not. If it has a cached model, which "
    "cannot be copied, use --borrow to test it as it is."
)


def finding(trial: Trial, tried: Side) -> str:
    verdict, n_before, n_after = trial["verdict"], trial["n_baseline"], trial["n_variant"]
    if verdict == NOT_APPLIED:
        return f"Not applied. {trial['evidence']} So the timings say nothing about this change."
    if verdict == FAILED:
        n_broken, last = len(tried.broken), tried.broken[-1]["failure"]
        broke = f"{n_broken} of {len(tried.probes)} starts broke, and none of the baseline's"
        return f"Failed: {broke}. The last was {last}"
    if verdict == NOT_TESTED:
        return (
            "Not tested: an idle timeout changes how often a start is cold, and forced starts cannot show "
            "that. Add an [idle_ladder], or use `coldstart whatif`."
        )
    unit, units = ("job", "ladders") if trial["measure"] == LADDER else ("cold start", "starts")
    if trial["saving_low_s"] is None:
        return (
            f"Unclear: {n_after} timed {units} against the baseline's {n_before} are too few for an interval."
        )
    saved_s, low_s, high_s = (trial[f"saving{end}_s"] for end in ("", "_low", "_high"))
    between = f"the saving lies between {low_s:.1f} and {high_s:.1f} s a {unit} (95 % interval)"
    lead = {
        FASTER: f"Faster by {saved_s:.1f} s a {unit} (95 % interval {low_s:.1f} to {high_s:.1f} s)",
        SLOWER: f"Slower by {-saved_s:.1f} s a {unit} (95 % interval {-high_s:.1f} to {-low_s:.1f} s)",
        NO_GAIN: f"No gain worth having: {between}",
    }.get(verdict, f"Cannot be told apart from the baseline: {between}")
    if verdict == FASTER and trial.get("warm_verdict") == SLOWER:
        lead += f", but warm jobs take {trial['warm_change_percent']:.0f} % longer"
    return (
        f"{lead}. The median was {trial['variant_p50_s']:.1f} s {_SPANS[trial['measure']]}, against the "
        f"baseline's {trial['baseline_p50_s']:.1f} s ({n_after} {units} against {n_before})."
    )


def setting(baseline: Side, tried: Side) -> str:
    """What turns the baseline into the variant."""
    steps = [f"Set {name}={shlex.quote(value)}" for name, value in changed_env(baseline, tried).items()]
    steps += [f"Unset {name}" for name in baseline.env if name not in tried.env]
    has_own = any(probe["n_volumes"] for probe in baseline.booted)
    attach = "Attach network volume {}" + " in place of the present one" * has_own
    for key, with_it, without_it in (
        ("network_volume", attach, "Detach network volume {}"),
        ("data_centers", "Keep to data centres {}", "Stop keeping to data centres {}"),
        ("idle_timeout_s", "Set the idle timeout to {} s", "Put the idle timeout back from {} s"),
    ):
        if differs(baseline, tried, key):
            value = tried.variant[key] or baseline.variant[key]
            text = ", ".join(value) if isinstance(value, list) else str(value).removesuffix(".0")
            steps.append((with_it if tried.variant[key] else without_it).format(text))
    return "; ".join(steps) or "Nothing differs from the baseline"


def caveats(trial: Trial, baseline: Side, tried: Side) -> Iterator[str]:
    if trial["n_baseline_failed"] + trial["n_variant_failed"] and trial["verdict"] != FAILED:
        yield (
            f"{trial['n_variant_failed']} of the variant's probes and {trial['n_baseline_failed']} of the "
            "baseline's failed or were given up. `coldstart campaign status` gives the causes."
        )
    if trial["saving_s"] is None:
        return
    if trial["is_applied"] is None and (changed_env(baseline, tried) or tried.variant["network_volume"]):
        yield "The logs cannot show whether this change took effect."
    if trial["n_set_aside"] and trial["measure"] != LADDER:
        n_aside = trial["n_set_aside"]
        boots = "The first boot was" if n_aside == 1 else f"{n_aside} first boots were"
        yield f"{boots} set aside, since a cache must be filled before it can help."
    if differs(baseline, tried, "network_volume") and baseline.downloads and not tried.downloads:
        yield "With the volume, the weights were read from it and not downloaded. The figures include that."
    if trial["measure"] == CONTAINER and differs(baseline, tried, "network_volume"):
        yield (
            "A volume is billed by the GB, and ties the endpoint to its data centre, where the wait for a "
            "host may be longer. Neither is in these figures."
        )
    if trial["measure"] == LADDER:
        yield "An idle worker is billed. `coldstart whatif` prices a timeout at your own traffic."
