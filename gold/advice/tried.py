"""Makes advice follow trials: a confirmed change shows its measured saving, and a failed one is withdrawn."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from gold.advice.rule import MEASURED, Case, Rule
from gold.advice.wording import advice_of
from gold.trials.judging import FAILED, NOT_APPLIED
from gold.trials.stopping import FASTER, NO_GAIN, SLOWER

Advice = dict[str, Any]
Trial = Mapping[str, Any]

_REFUTED = {SLOWER: "made starts slower", NO_GAIN: "gave no gain", FAILED: "broke the starts"}


def following(trials: pl.LazyFrame) -> Callable[[Rule, Case], Advice | None]:
    """`advice_of`, in the light of these rows of `gold.trials`."""
    rows = trials.drop_nulls("endpoint_id").sort("last_at", "campaign", "variant").collect().to_dicts()
    copies = {
        probed for trial in rows for probed in trial["probed_endpoint_ids"] if probed != trial["endpoint_id"]
    }

    def advise(rule: Rule, case: Case) -> Advice | None:
        # A copy is gone, and its faults are its original's.
        if case["endpoint_id"] in copies:
            return None
        names = {option.change for option in rule.options} - {None}
        return _advice(rule, case, [row for row in rows if row["remedy"] in names and _bears_on(row, case)])

    return advise


def _bears_on(trial: Trial, case: Case) -> bool:
    """A verdict holds for the image, model and pool that it was reached on."""
    is_alike = all(
        None in (trial[key], case[key]) or trial[key] == case[key] for key in ("image", "model", "gpu_pool")
    )
    return is_alike and trial["endpoint_id"] == case["endpoint_id"]


def _advice(rule: Rule, case: Case, trials: list[Trial]) -> Advice | None:
    # The latest trial that decided anything.
    decided = {trial["remedy"]: trial for trial in trials if trial["verdict"] in (FASTER, *_REFUTED)}
    refuted = {name: trial for name, trial in decided.items() if trial["verdict"] != FASTER}
    saved_s = {name: trial["saving_s"] for name, trial in decided.items() if name not in refuted}
    options = [option for option in rule.options if option.change not in refuted]
    options.sort(key=lambda option: -saved_s.get(option.change, 0))
    if not (advice := advice_of(replace(rule, options=tuple(options)), case)):
        return None
    advice["trial"] = None
    advice["caveats"] += [
        f"Trial {trial['campaign']} of {name} {_REFUTED[trial['verdict']]}, so that is no longer offered."
        for name, trial in refuted.items()
    ]
    if advice["change"] in saved_s:
        return _confirmed(advice, decided[advice["change"]])
    unapplied = [t for t in trials if t["remedy"] == advice["change"] and t["verdict"] == NOT_APPLIED]
    advice["caveats"] += [
        f"It was not applied in trial {t['campaign']}. {t['evidence']}" for t in unapplied[-1:]
    ]
    unclear = [t for t in trials if t["remedy"] == advice["change"] and t["saving_high_s"] is not None]
    return _bounded(advice, unclear[-1]) if unclear else advice


def _bounded(advice: Advice, trial: Trial) -> Advice:
    most_s = trial["saving_high_s"]
    text = f"Trial {trial['campaign']} found no clear gain: it saves at most {most_s:,.0f} s a boot."
    if (advice["expected_s"] or 0) <= most_s:
        return advice | {"caveats": [*advice["caveats"], text]}
    # The estimate is ruled out, so the trial's takes its place.
    expected_s = max(0, trial["saving_s"])
    total_s = round(expected_s * advice["n_boots"], 3)
    return advice | {"saving": text, "expected_s": expected_s, "expected_total_s": total_s}


def _confirmed(advice: Advice, trial: Trial) -> Advice:
    total_s = round(trial["saving_s"] * advice["n_boots"], 3)
    price, card = trial["usd_per_hour"], trial["gpu"] or trial["gpu_pool"]
    text = (
        f"The change saves {trial['saving_s']:,.0f} s a boot (95 % interval {trial['saving_low_s']:,.0f} to "
        f"{trial['saving_high_s']:,.0f} s). Trial {trial['campaign']} measured that on "
        f"{card}, with {trial['n_variant']} starts against {trial['n_baseline']}."
    )
    if (usd := trial["saving_usd_per_month"]) is not None:
        text += f" It would {'save' if usd >= 0 else 'cost'} about ${abs(usd):,.2f} a month."
    if is_slower := trial["warm_verdict"] == SLOWER:
        advice["caveats"].insert(
            0, f"Warm jobs took {trial['warm_change_percent']:.0f} % longer in the trial."
        )
    if trial["n_variant_failed"] > trial["n_baseline_failed"]:
        advice["caveats"].insert(0, f"{trial['n_variant_failed']} starts with it failed in the trial.")
    return advice | {
        "trial": trial["campaign"],
        "basis": MEASURED,
        "saving": text,
        # With all that the trial changed, such as a volume.
        "setting": trial["setting"],
        "is_serving_slower": advice["is_serving_slower"] or is_slower,
        "n_controls": trial["n_variant"],
        "saving_s": round(trial["saving_s"], 3),
        "saving_total_s": total_s,
        "expected_s": round(trial["saving_s"], 3),
        "expected_total_s": total_s,
        "saving_billed_s": total_s,
        "saving_usd": price and round(total_s * price / 3600, 6),
        "saving_s_per_month": trial["boots_per_month"]
        and round(trial["saving_s"] * trial["boots_per_month"], 1),
        "saving_usd_per_month": usd,
        # A change can shorten more than the step that it aims at.
        "spent_total_s": max(total_s, advice["spent_total_s"] or 0),
    }
