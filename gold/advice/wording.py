"""A case in words: its evidence, its saving, and the settings that its engine has and does not yet use."""

from typing import Any

from gold.advice.rule import MEASURED, UPPER_BOUND, Case, Option, Rule, version_of
from gold.advice.rules.terms import env_of, is_on_volume
from silver.logs.engines.worker_vllm_env import flags_in, flags_passed, variables_for

_ENGINES = {"vllm": "vLLM", "sglang": "SGLang"}
_FIGURES = ("spent_total_s", "saving_s", "saving_total_s", "saving_billed_s")


def advice_of(rule: Rule, case: Case) -> dict[str, Any] | None:
    """None where nothing is left to set."""
    words = {**case, "boots": _boots(case), "typical_s": _typical(case)} | {
        name: name.upper() if case["wrapper"] else "--" + name.replace("_", "-")
        for name in ("max_model_len", "gpu_memory_utilization")
    }
    offered = [(option, _setting(option, words)) for option in rule.options if option.suits(case)]
    offered = [(option, setting) for option, setting in offered if not _is_set(option, words)]
    if not offered:
        return None
    (best, setting), *others = offered
    caveats = [*_notes(best, case), *(s.text.format_map(words) for s in rule.caveats if s.when(case))]
    if case["is_measured"] and case["gpu"] is None and case["gpu_pool"] is None:
        caveats.append("Nothing names the GPU, so the boots compared may have had different cards.")
    usd = None if rule.adds_cost or case["saving_usd"] is None else round(case["saving_usd"], 6)
    return {
        "remedy": rule.remedy,
        "title": rule.title,
        "evidence": next(s.text for s in rule.evidence if s.when(case)).format_map(words),
        "setting": setting,
        "change": best.change,
        "changes": [option.change for option, _ in offered if option.change],
        "alternatives": [" ".join((f"{text}.", *_notes(option, case))) for option, text in others],
        "caveats": caveats,
        "is_serving_slower": best.slows_serving,
        "saving": _saving(rule, words, usd),
        "basis": MEASURED if case["is_measured"] else UPPER_BOUND,
        "n_boots": case["n_boots"],
        "n_controls": case["n_controls"] if case["is_measured"] else None,
        **{name: None if case[name] is None else round(case[name], 3) for name in _FIGURES},
        "saving_usd": usd,
    }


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


def _saving(rule: Rule, case: Case, usd: float | None) -> str:
    if case["saving_s"] is None:
        return "The saving is unknown: the log does not time it."
    text = _seconds(case["saving_s"])
    if case["n_boots"] > 1:
        text += f" a boot, or {_seconds(case['saving_total_s'])} over {case['n_boots']:,} boots"
    if case["saving_billed_s"] == 0:
        text += ", none of it billed"
    elif usd:
        text += f" (${usd:,.{2 if usd >= 0.1 else 4}f})"
    if rule.comparison and case["is_measured"]:
        boots = "the boot" if case["n_boots"] == 1 else "those boots"
        noun = rule.comparison.noun + "s" * (case["n_controls"] != 1)
        controls = f"{case['n_controls']:,} {noun} {rule.comparison.controls.format_map(case)}"
        return f"The change would save {text}. This was measured by comparing {boots} with {controls}."
    return f"The change would save at most {text}. That is all the time spent, so expect less."


def _setting(option: Option, case: Case) -> str:
    text = option.text.format_map(case)
    if case["wrapper"] and text.startswith("--"):
        return " ".join(f"{name}={value}" for name, value in variables_for(text, env_of(case)).items())
    return text


def _is_set(option: Option, case: Case) -> bool:
    text, env = option.text.format_map(case), env_of(case)
    if text.startswith("--"):
        return bool(case["wrapper"]) and flags_in(text).items() <= flags_passed(env).items()
    name, _, value = text.partition("=")
    # One folder on the volume is as good as another.
    return env.get(name) == value or (is_on_volume(env.get(name), case) and is_on_volume(value, case))


def _notes(option: Option, case: Case) -> list[str]:
    notes = [option.note] if option.note else []
    if option.engine and not version_of(case):
        for limit, wording in ((option.since, "{} or later"), (option.until, "before {}")):
            if limit:
                versions = wording.format(".".join(map(str, limit)))
                notes.append(f"It needs {_ENGINES[option.engine]} {versions}, and the log gives no version.")
    return notes
