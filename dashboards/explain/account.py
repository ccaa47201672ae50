"""A boot in words and rows. The terminal and the page both draw from this."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dashboards.explain import details
from gold.advice.rates import USUAL_DOWNLOAD, USUAL_READ
from gold.comparison.outliers import Outlier
from silver.logs.boot import Boot
from silver.logs.engines import ENGINES
from silver.logs.engines.handler import HANDLER
from silver.logs.engines.worker_vllm import WORKER_VLLM
from silver.logs.engines.worker_vllm_env import EXTRA_ARGS
from silver.logs.events import Event
from silver.logs.markers import Caution, Failure, Marker
from silver.logs.settings import Settings, fitting
from silver.logs.steps import PHASES, STEPS, meaning_of
from silver.logs.timeline import MARKERS, REMAINDER, TIMER, Step
from silver.logs.timers import ROUNDING_S

BACKINGS = {TIMER: "printed timer", MARKERS: "between two lines", REMAINDER: "remainder"}
# The phase under which a fatal line is shown.
FAILURE = "failure"
LONGEST_LINE = 240


class StepRow(NamedTuple):
    step: str
    seconds: float
    backing: str


class PhaseRow(NamedTuple):
    phase: str
    seconds: float
    share: float
    # Where its pieces begin and end, as shares of the whole boot.
    stretches: list[tuple[float, float]]
    steps: list[StepRow]


class Annotation(NamedTuple):
    phase: str
    line: int
    offset_s: float | None
    text: str
    meaning: str
    setting: str | None
    # Further lines of the same wording, from other ranks or shapes.
    n_more: int


class Section(NamedTuple):
    """Labelled sentences beneath the waterfall. A new kind of finding is one more section."""

    title: str
    entries: list[tuple[str, str]]


@dataclass(frozen=True)
class Account:
    title: str
    origin: str
    outcome: str
    verdict: str
    phases: list[PhaseRow]
    sections: list[Section]
    annotations: list[Annotation]


def account_of(
    boot: Boot, advice: Sequence[Mapping[str, Any]] = (), outlier: Outlier | None = None
) -> Account:
    """`outlier` is how the boot differs from the same worker's others."""
    phases = _phase_rows(boot)
    worker = f", worker {boot['worker_id']}" if boot["worker_id"] else ""
    began = f", {boot['started_at']:%Y-%m-%d %H:%M:%S} UTC" if boot["started_at"] else ""
    sections = (
        Section("Failure", list(_failure(boot))),
        Section("Crash after ready", list(_crash(boot))),
        Section("Unusual for this worker", list(_unusual(outlier))),
        Section("Longest phase", list(_longest(boot, phases))),
        Section("Longest silences", list(details.silences(boot))),
        Section("Timed in the log", list(details.items_before_ready(boot))),
        Section("First jobs", list(details.first_jobs(boot))),
        Section("Longest silences in the first job", list(details.first_job_silences(boot))),
        *(Section(f"Advice {one['rank']}: {one['title']}", list(_remedy(one))) for one in advice),
        Section("Facts", [(label, text) for label, text in _facts(boot) if text]),
        Section("Warnings", list(_warnings(boot))),
        Section("Notes", list(_notes(boot))),
    )
    return Account(
        title=title_of(boot),
        origin=f"{boot['source_file']}:{boot['source_line']}{worker}{began}",
        outcome=boot["outcome"],
        verdict=_verdict(boot) + _before_and_after(boot),
        phases=phases,
        sections=[section for section in sections if section.entries],
        annotations=_annotations(boot),
    )


def title_of(boot: Boot) -> str:
    engine = " ".join(filter(None, (boot["engine"] or "container", boot["engine_version"])))
    return ", ".join(filter(None, (engine, boot["model"] or boot["image"])))


def cause_of(boot: Boot, kind: str) -> str:
    """The line of its `failure` or of its `crash`."""
    return _shortened(boot[f"{kind}_message"] or "no line", LONGEST_LINE)


def outlier_in_words(outlier: Outlier) -> str:
    beside = f"a median {outlier.others_s:,.1f} s in {outlier.n_others:,} other boots"
    if outlier.n_others == 1:
        beside = f"{outlier.others_s:,.1f} s in one other boot"
    return f"{outlier.phase} took {outlier.seconds:,.1f} s, against {beside}."


def _unusual(outlier: Outlier | None) -> Iterator[tuple[str, str]]:
    if outlier:
        yield f"+{outlier.excess_s:,.1f} s", outlier_in_words(outlier)


def _before_and_after(boot: Boot) -> str:
    """The parts of a cold start that lie outside the boot."""
    pull = f". The image pull before it took {boot['image_pull_s']:,.1f} s" if boot["image_pull_s"] else ""
    if boot["crash_cause"]:
        return f", then crashed{pull}"
    # One job's time says little, unless lines show it loading or the next is far faster.
    loading_s = boot["first_job_loading_s"] or 0
    if loading_s >= 1:
        return f", then at least {loading_s:,.1f} s of loading in its first job{pull}"
    if boot["later_job_s"] is not None and details.has_slow_first_job(boot):
        first_s, later_s = boot["first_job_s"], boot["later_job_s"]
        return f", then {first_s:,.1f} s for its first job and {later_s:,.1f} s for its second{pull}"
    return pull


def _verdict(boot: Boot) -> str:
    seen = f" after {boot['observed_s']:,.1f} s" if boot["observed_s"] else ""
    if boot["outcome"] == "ready" and boot["engine"] in ENGINES and ENGINES[boot["engine"]].embeds:
        took = "" if boot["start_to_ready_s"] is None else f" in {boot['start_to_ready_s']:,.1f} s"
        return f"Listening{took}; {_first_load(boot)}"
    if boot["start_to_ready_s"] is not None:
        return f"Ready in {boot['start_to_ready_s']:,.1f} s"
    if boot["outcome"] == "ready":
        return f"Ready{seen} of log" if seen else "Ready"
    return f"Failed{seen}" if boot["outcome"] == "failed" else f"Incomplete: the log stops{seen}"


def _first_load(boot: Boot) -> str:
    """Of a server that listens at once, and loads a model on request."""
    began, failed = (
        next((event for event in boot.events if event.marker.name == name), None)
        for name in ("runner_start", "model_load_failed")
    )
    if failed:
        took_s = failed.at - began.at if began and began.at and failed.at else 0
        after = f" after {took_s:,.1f} s" if took_s > 0 else ""
        later = f", and a later load took {boot['model_load_s']:,.1f} s" if boot["model_load_s"] else ""
        return f"its first model failed to load{after}{later}"
    if boot["model_load_s"]:
        return f"its first model loaded in {boot['model_load_s']:,.1f} s, when a request asked for it"
    return "the log stops while its first model loads" if began else "no model was loaded in this log"


def _phase_rows(boot: Boot) -> list[PhaseRow]:
    total = sum(step.seconds for step in boot.steps)
    stretches: dict[str, list[tuple[float, float]]] = {phase: [] for phase in boot.phases}
    elapsed = 0.0
    for step in boot.steps:
        stretches[step.phase].append((elapsed / total, (elapsed + step.seconds) / total))
        elapsed += step.seconds
    return [
        PhaseRow(
            phase,
            seconds,
            seconds / total,
            stretches[phase],
            _step_rows([s for s in boot.steps if s.phase == phase]),
        )
        for phase, seconds in boot.phases.items()
        if seconds >= 0.05
    ]


def _step_rows(steps: Sequence[Step]) -> list[StepRow]:
    """One row a step, named for what backs most of it. A remainder always has a row of its own."""
    pieces: dict[tuple[str, bool], list[Step]] = {}
    for step in steps:
        pieces.setdefault((step.step, step.backing == REMAINDER), []).append(step)
    rows = (
        StepRow(
            name,
            sum(step.seconds for step in same),
            BACKINGS[max(same, key=lambda step: step.seconds).backing],
        )
        for (name, _), same in pieces.items()
    )
    return [row for row in rows if row.seconds >= 0.05]


def _setting(boot: Boot, settings: Settings | None) -> str | None:
    text = "; ".join(fitting(settings or (), boot.fields))
    if boot["wrapper"] == WORKER_VLLM.name and re.search(r"(?:^| )--\w", text):
        return f"{text} (flags go in {EXTRA_ARGS})"
    return text or None


def _setting_of_step(boot: Boot, step: str | None) -> str | None:
    if not (step and boot["engine"]):
        return None
    own = ENGINES[boot["engine"]].settings
    # A start script's work is the same before any engine.
    return _setting(boot, own.get(step, HANDLER.settings.get(step)))


def _setting_of_line(boot: Boot, marker: Marker) -> str | None:
    """A warning, or a line that only opens a process or states a fact, is not its step's work."""
    if marker.governed_by:
        return _setting(boot, marker.governed_by)
    if isinstance(marker, Caution | Failure) or marker.name in ("arguments", "attention"):
        return None
    return _setting_of_step(boot, marker.step)


def _failure(boot: Boot) -> Iterator[tuple[str, str]]:
    if boot.failure:
        is_error = isinstance(boot.failure.marker, Failure)
        says = boot.failure.marker.says if is_error else "The container was started again, and gave no cause."
        yield "cause", f"{boot['failure_cause']}. {says}"
        yield f"line {boot['failure_line']}", _shortened(boot["failure_message"], 2 * LONGEST_LINE)
        is_a_container = boot["engine"] and ENGINES[boot["engine"]].starts_with_container
        if is_a_container and (last := boot.events[-1]) is not boot.failure:
            said = _shortened(last.row.message.strip(), LONGEST_LINE)
            yield f"line {last.row.source_line}", f"The container went on, and ended with: {said}"


def _longest(boot: Boot, phases: list[PhaseRow]) -> Iterator[tuple[str, str]]:
    longest = max(phases, key=lambda row: row.seconds, default=None)
    if not longest or not longest.steps or not boot["engine"]:
        return
    step = max(longest.steps, key=lambda row: row.seconds)
    took, meaning = (
        f"{longest.seconds:,.1f} s, {longest.share:.0%} of the time shown.",
        meaning_of(step.step),
    )
    if step.step == longest.phase and len(longest.steps) == 1:
        yield longest.phase, f"{took} {meaning}"
    else:
        yield longest.phase, took
        yield step.step, f"{step.seconds:,.1f} s. {meaning}"
    yield "governed by", _setting_of_step(boot, step.step) or "No setting is known to shorten it."


def _remedy(advice: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield advice["remedy"], advice["evidence"]
    yield "saving", advice["saving"]
    yield "setting", advice["setting"]
    if advice["caveats"]:
        yield "but", " ".join(advice["caveats"])
    for alternative in advice["alternatives"]:
        yield "or", alternative
    if advice["overlaps"]:
        yield "overlaps", f"{', '.join(advice['overlaps'])}: the savings do not add up."


def _facts(boot: Boot) -> Iterator[tuple[str, str]]:
    def listed(**templates: str) -> str:
        """The templates of the columns that are known."""
        return ", ".join(
            text.format(boot[column]) for column, text in templates.items() if boot[column] is not None
        )

    sizes = {kind: boot[f"{kind}_parallel_size"] for kind in ("tensor", "pipeline", "data")}
    yield (
        "model",
        listed(
            dtype="{}",
            quantization="quantised as {}",
            context_tokens="context of {:,} tokens",
            draft_model="draft {}",
        ),
    )
    yield "parallelism", ", ".join(f"{kind} {size}" for kind, size in sizes.items() if size and size > 1)
    yield (
        "weights",
        listed(
            weights_gib="{:,.2f} GiB in memory",
            checkpoint_gib="{:,.2f} GiB on disk",
            n_weight_shards="shards: {}",
            weights_filesystem="on {}",
        ),
    )
    yield (
        "download",
        listed(weights_download_s="{:,.1f} s", download_gib_per_s=f"{{:,.2f}} GiB/s ({USUAL_DOWNLOAD})"),
    )
    yield (
        "load",
        listed(
            weights_load_s="{:,.1f} s reading",
            load_gib_per_s=f"{{:,.2f}} GiB/s ({USUAL_READ})",
            model_load_s="{:,.1f} s in all",
        ),
    )
    yield "compile", ", ".join(_compile_facts(boot))
    yield (
        "graphs",
        "eager"
        if boot["is_eager"]
        else listed(graph_capture_s="{:,.0f} s", graph_passes="passes: {}", graph_mode="{}"),
    )
    yield "warm-up", listed(warmup_s="{:,.1f} s", autotune_s="autotuning {:,.1f} s")
    yield (
        "KV cache",
        listed(
            kv_cache_gib="{:,.2f} GiB",
            kv_cache_tokens="{:,} tokens",
            max_concurrency="{:,.2f} full requests at once",
            kv_cache_dtype="dtype {}",
        ),
    )
    yield "attention", listed(attention_backend="{}")
    yield (
        "milestones",
        listed(
            start_to_weights_loaded_s="weights loaded at {:,.1f} s",
            start_to_ready_s="ready at {:,.1f} s",
            ready_to_first_job_s="first job {:,.1f} s later",
        ),
    )
    if boot["container_started_at"] and boot["started_at"] and boot["engine"]:
        lead_s = (boot["started_at"] - boot["container_started_at"]).total_seconds()
        yield "container", listed(image="{}, ") + f"started {lead_s:,.0f} s before the boot's first line"


def _compile_facts(boot: Boot) -> Iterator[str]:
    """The waterfall's figures. Timers are each the slowest rank's, and old totals leave out a cache load."""
    total_s, printed_s = boot.phases.get("compile"), boot["compile_s"]
    if total_s:
        yield f"{total_s:,.1f} s"
    if boot["compile_cache_state"]:
        yield f"cache {boot['compile_cache_state']}"
    for name, label in (("dynamo", "Dynamo"), ("inductor", "Inductor"), ("compile_cache_load", "cache load")):
        if seconds := sum(step.seconds for step in boot.steps if step.step == name):
            yield f"{label} {seconds:,.1f} s"
    if printed_s and abs(printed_s - (total_s or 0)) > max(ROUNDING_S, printed_s / 10):
        omits_load = printed_s < (boot["compile_cache_load_s"] or 0)
        yield f"printed total {printed_s:,.1f} s" + " (it leaves out the cache load)" * omits_load


def _crash(boot: Boot) -> Iterator[tuple[str, str]]:
    if boot.crash:
        when = "just" if boot["ready_to_crash_s"] is None else f"{boot['ready_to_crash_s']:,.1f} s"
        yield "cause", f"{boot['crash_cause']}. It crashed {when} after it was ready."
        yield f"line {boot.crash.row.source_line}", cause_of(boot, "crash")


def _warnings(boot: Boot) -> Iterator[tuple[str, str]]:
    firsts = {
        event.marker.name: event
        for event in reversed(boot.events)
        if isinstance(event.marker, Caution) and event.marker.matters(boot.fields)
    }
    for event in sorted(firsts.values(), key=lambda event: event.row.source_line):
        yield f"line {event.row.source_line}", event.marker.says or event.marker.name


def _notes(boot: Boot) -> Iterator[tuple[str, str]]:
    if boot["is_start_missing"]:
        yield "start", "The log begins after the boot did, so the time to ready is unknown."
    if boot["observed_s"] is None and boot.events:
        yield (
            "clock",
            "The log has no times, so only printed durations are shown. `docker logs -t` adds times.",
        )
    elif (
        boot.start is not None
        and boot["started_at"] is None
        and any((e.row.clock or e.row.stamp or "+")[0] != "+" for e in boot.events)
    ):
        yield (
            "date",
            "The log gives no year, so the boot has no date. --year sets it.",
        )
    if boot["is_timezone_assumed"]:
        yield "zone", "The log gives no time zone, so its clock is read as UTC. --timezone sets it."


def _annotations(boot: Boot) -> list[Annotation]:
    telling: dict[tuple[object, object], list[Event]] = {}
    for event in boot.events:
        if event is boot.failure or (event.marker.step and not isinstance(event.marker, Failure)):
            # Passes are told apart; ranks and shapes are not.
            is_pass = event.marker.name == "captured" and (boot["graph_passes"] or 0) > 1
            turn = (
                sum(e.marker is event.marker and e.rank == event.rank for es in telling.values() for e in es)
                if is_pass
                else 0
            )
            telling.setdefault((event.marker.name, turn), []).append(event)
    order = (*PHASES, FAILURE)
    return sorted(
        (_annotation(boot, same) for same in telling.values()), key=lambda note: order.index(note.phase)
    )


def _annotation(boot: Boot, same: list[Event]) -> Annotation:
    event = same[0]
    kind = STEPS[event.marker.step] if event.marker.step else None
    return Annotation(
        phase=kind.phase if kind and event is not boot.failure else FAILURE,
        line=event.row.source_line,
        offset_s=max(0, event.at - boot.start) if event.at is not None and boot.start is not None else None,
        text=_shortened(event.row.message.strip(), LONGEST_LINE),
        meaning=event.marker.says
        or (kind.meaning if kind else "The container was started, and left no output."),
        setting=_setting_of_line(boot, event.marker),
        n_more=len(same) - 1,
    )


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
