"""A case in words: its evidence, its saving, and the settings that its engine has and does not yet use."""

from dataclasses import replace
from typing import Any

from gold.advice.rule import MEASURED, UPPER_BOUND, Case, Estimate, Option, Rule, version_of
from gold.advice.rules.terms import env_of, is_on_volume
from silver.logs.engines.worker_vllm_env import flags_in, flags_passed, variables_for

_ENGINES = {"vllm": "vLLM", "sglang": "SGLang"}
_ONE_BOOT = "One boot cannot tell this from a slow host. Look at a few more before you change anything."
_FIGURES = ("spent_total_s", "saving_s", "saving_total_s", "saving_billed_s")


def best_first(rule: Rule, case: Case) -> Rule:
    """Options that were measured to gain lead, and the others keep their order."""

    def gain_s(option: Option) -> float:
        own = _case_of(option, case)
        return own["saving_s"] if option.comparison and own and own["is_measured"] else 0

    return replace(rule, options=tuple(sorted(rule.options, key=gain_s, reverse=True)))


def advice_of(rule: Rule, case: Case) -> dict[str, Any] | None:
    """None where nothing is left to set."""
    offered, refuted = [], []
    for option in rule.options:
        own = _case_of(option, case)
        if option.suits(own or case) and not _is_set(option, words := _words(own or case)):
            if own:
                offered.append((option, words))
            elif option.comparison and case["has_log"]:
                refuted.append(option.comparison.controls)
    if not offered:
        return None
    (best, case), *others = offered
    caveats = [*_notes(best, case), *_caveats(rule, case | {"change": best.change})]
    caveats += [f"Like boots {had} were no faster, so that is not offered." for had in dict.fromkeys(refuted)]
    expected_s = _expected_s(best.estimate or rule.estimate, case)
    saves_dollars = case["saving_usd"] is not None and expected_s != 0 and not rule.adds_cost
    usd = round(case["saving_usd"], 6) if saves_dollars else None
    return {
        "remedy": rule.remedy,
        "title": best.title or rule.title,
        "evidence": next(s.text for s in rule.evidence if s.when(case)).format_map(case),
        "setting": _setting(best, case),
        "change": best.change,
        "changes": [option.change for option, _ in offered if option.change],
        "alternatives": [
            " ".join((f"{_setting(option, own)}.", *_notes(option, own))) for option, own in others
        ],
        "caveats": caveats,
        "is_serving_slower": best.slows_serving,
        "saving": _saving(rule, best, case, usd),
        "basis": MEASURED if case["is_measured"] else UPPER_BOUND,
        "n_boots": case["n_boots"],
        "n_controls": case["n_controls"] if case["is_measured"] else None,
        **{name: None if case[name] is None else round(case[name], 3) for name in _FIGURES},
        "saving_usd": usd,
        "expected_s": None if expected_s is None else round(expected_s, 3),
        "expected_total_s": None if expected_s is None else round(expected_s * case["n_boots"], 3),
    }


def _case_of(option: Option, case: Case) -> Case | None:
    """None where like starts with this option were no faster."""
    compared: dict[str, Case | None] = case.get("compared", {})
    return compared.get(option.comparison.controls, case) if option.comparison else case


def _words(case: Case) -> dict[str, Any]:
    return {**case, "boots": _boots(case), "typical_s": _typical(case)} | {
        name: name.upper() if case["wrapper"] else "--" + name.replace("_", "-")
        for name in ("max_model_len", "gpu_memory_utilization")
    }


def _caveats(rule: Rule, case: Case) -> list[str]:
    caveats = [sentence.text.format_map(case) for sentence in rule.caveats if sentence.when(case)]
    if case["has_superseded"]:
        caveats.append("Pods of an image that is no longer in use are left out.")
    if case["no_gain_on"]:
        caveats.insert(0, f"It does not hold on {case['no_gain_on']}.")
    if case["is_measured"] and (n_others := case["n_at_fault"] - case["n_boots"]):
        caveats.append(f"The saving leaves out {n_others:,} of the boots, for which no comparison shows one.")
    if case["is_measured"] and case["gpu"] is None and case["gpu_pool"] is None:
        caveats.append("Nothing names the GPU, so the boots compared may have had different cards.")
    if rule.varies_by_host and case["n_boots_seen"] == 1 and case["is_on_platform"]:
        caveats.append(_ONE_BOOT)
    return caveats


def _expected_s(estimate: Estimate, case: Case) -> float | None:
    saving_s: float | None = case["saving_s"]
    if saving_s is None or case["is_measured"]:
        return saving_s
    return min(saving_s, max(0, estimate.seconds(case)))


def _seconds(seconds: float) -> str:
    return f"{seconds:,.{1 if seconds < 10 else 0}f} s"


def _boots(case: Case) -> str:
    n_boots, n_seen = case["n_at_fault"], case["n_boots_seen"]
    if case["is_one_boot"]:
        return "The boot"
    if n_seen == 1:
        return "One boot"
    if n_boots == n_seen:
        return "Both boots" if n_boots == 2 else f"All {n_boots:,} boots"
    return f"{n_boots:,} of {n_seen:,} boots"


def _typical(case: Case) -> str | None:
    if case["median_s"] is None:
        return None
    return ("a median of " if case["n_at_fault"] > 1 else "") + _seconds(case["median_s"])


def _saving(rule: Rule, option: Option, case: Case, usd: float | None) -> str:
    if case["saving_s"] is None:
        return "The saving is unknown: the log does not time it."
    text = _seconds(case["saving_s"])
    if case["n_boots"] > 1:
        text += f" a boot, or {_seconds(case['saving_total_s'])} over {case['n_boots']:,} boots"
    if case["saving_billed_s"] == 0:
        text += ", none of it billed"
    elif usd:
        text += f" (${usd:,.{2 if usd >= 0.1 else 4}f})"
    if (comparison := option.comparison or rule.comparison) and case["is_measured"]:
        lead = f"On {case['measured_on']}, the change" if case["measured_on"] else "The change"
        boots = "the boot" if case["n_boots"] == 1 else "those boots"
        noun = comparison.noun + "s" * (case["n_controls"] != 1)
        controls = f"{case['n_controls']:,} {noun} {comparison.controls.format_map(case)}"
        return f"{lead} would save {text}. This was measured by comparing {boots} with {controls}."
    estimate = option.estimate or rule.estimate
    expected_s = _expected_s(estimate, case)
    expected = (
        f"about {_seconds(expected_s)} less{' a boot' * (case['n_boots'] > 1)}"
        if expected_s
        else "no shorter a wait"
    )
    return f"Expect {expected}, {estimate.why.format_map(case)}. At most it would save {text}."


def _setting(option: Option, case: Case) -> str:
    text = option.text.format_map(case)
    if case["wrapper"] and text.startswith("--"):
        return " ".join(f"{name}={value}" for name, value in variables_for(text, env_of(case)).items())
    return text


def _is_set(option: Option, case: Case) -> bool:
    text, env = option.text.format_map(case), env_of(case)
    if text.startswith("--"):
        return bool(case["wrapper"]) and flags_in(text).items() <= flags_passed(env).items()
    given = [word.partition("=") for word in text.split()]
    # One folder on the volume is as good as another.
    return all(
        env.get(name) == value or (is_on_volume(env.get(name), case) and is_on_volume(value, case))
        for name, _, value in given
    )


def _notes(option: Option, case: Case) -> list[str]:
    notes = [option.note.format_map(case)] if option.note else []
    if option.engine and not version_of(case):
        for limit, wording in ((option.since, "{} or later"), (option.until, "before {}")):
            if limit:
                versions = wording.format(".".join(map(str, limit)))
                notes.append(f"It needs {_ENGINES[option.engine]} {versions}, and the log gives no version.")
    return notes
