"""A row of `gold.trials` as text for a terminal."""

import textwrap

from bronze.runpod.transport import Json
from dashboards.wording import counted
from gold.trials.judging import CONTAINER, LADDER
from gold.trials.stopping import FASTER, SLOWER, UNCLEAR

WIDTH = 100


def describe_verdict(trial: Json) -> str:
    mark = "SIMULATED: " * trial["is_simulated"]
    parts = [
        ("in the logs", trial["evidence"] if trial["is_applied"] else None),
        ("warm jobs", _warm_jobs(trial)),
        ("a month", _dollars(trial)),
        *(("note", caveat) for caveat in trial["caveats"]),
    ]
    return "\n".join(
        [
            f"{mark}{trial['variant']} against {trial['baseline']}, on {trial['setup']}",
            _wrapped(trial["finding"]),
            *(_wrapped(text, f"  {label:<16}") for label, text in parts if text),
            # On one line, to be copied.
            f"  {'to apply it' if trial['verdict'] == FASTER else 'what was tried':<16}{trial['setting']}",
        ]
    )


def _wrapped(text: str, label: str = "") -> str:
    return textwrap.TextWrapper(
        WIDTH, label, " " * len(label), break_long_words=False, break_on_hyphens=False
    ).fill(text)


def _warm_jobs(trial: Json) -> str | None:
    if not trial["warm_verdict"]:
        return None
    times = f"{trial['warm_variant_p50_s']:.2f} s a job against {trial['warm_baseline_p50_s']:.2f} s"
    change, low, high = (trial[f"warm_change{end}_percent"] for end in ("", "_low", "_high"))
    if low is None:
        return f"Too few to tell: {times}."
    if trial["warm_verdict"] == UNCLEAR:
        return f"Cannot be told apart (95 % interval {low:+.0f} to {high:+.0f} %): {times}."
    least, most = sorted((abs(low), abs(high)))
    way = "longer" if trial["warm_verdict"] == SLOWER else "less time"
    return f"They take {abs(change):.0f} % {way} (95 % interval {least:.0f} to {most:.0f} %): {times}."


def _dollars(trial: Json) -> str | None:
    if trial["verdict"] not in (FASTER, SLOWER) or trial["measure"] == LADDER or not trial["endpoint_id"]:
        return None
    if trial["measure"] != CONTAINER:
        return "Unknown: these times include the wait for a host, which is not billed."
    if trial["boots_per_month"] is None:
        return (
            "Unknown: the lake has under an hour of this endpoint's own traffic. `coldstart poll` brings it."
        )
    hours = round(trial["traffic_span_s"] / 3600)
    span = counted(hours, "hour") if hours < 48 else counted(round(hours / 24), "day")
    traffic = (
        f"{counted(round(trial['boots_per_month']), 'boot')} a month on this GPU pool, "
        f"from {span} of its traffic"
    )
    saved, low, high = (trial[f"saving{end}_usd_per_month"] for end in ("", "_low", "_high"))
    if saved is None:
        return f"Unknown: the endpoint has {traffic}, but the lake cannot price its jobs."
    warm = " That includes the change in its jobs' time." * (trial["warm_verdict"] in (FASTER, SLOWER))
    if low < 0 < high:
        return f"From {_usd(-low)} more to {_usd(high)} less, at {traffic}.{warm}"
    if saved < 0:
        return f"Costs about {_usd(-saved)} more ({_usd(-high)} to {_usd(-low)}), at {traffic}.{warm}"
    return f"Saves about {_usd(saved)} ({_usd(low)} to {_usd(high)}), at {traffic}.{warm}"


def _usd(amount: float) -> str:
    return f"${abs(amount):,.2f}"
