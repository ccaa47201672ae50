"""What any program's log can show, in words: its silences, its timed items and its first jobs."""

from collections.abc import Iterator, Sequence

from dashboards.wording import counted
from silver.logs.boot import Boot
from silver.logs.engines.handler import HANDLER
from silver.logs.items import Item
from silver.logs.silences import Silence
from silver.logs.steps import STEPS

Entries = Iterator[tuple[str, str]]

_MOST_SILENCES, _MOST_ITEMS = 3, 6
# Less than this share of a boot is no answer to where its time went.
_LEAST_SHARE = 0.05
_SHORTEST_ITEM_S = 0.5
# A first job is slow from this length, if it is also this many times as long as any second one.
_SLOW_JOB_S, _SLOW_JOB_RATIO = 10, 2
_ITEM_KINDS = {
    "node_import": "import of",
    "node_prestartup": "prestartup script of",
    "download": "download:",
    "weights_read": "load:",
    "pip_install": "packages:",
    "git_clone": "git clone of",
}


def silences(boot: Boot) -> Entries:
    """Those that no timer or pair of known lines explains."""
    yield from _silences(boot.silences, boot["observed_s"] or 0)


def has_slow_first_job(boot: Boot) -> bool:
    return (boot["first_job_s"] or 0) >= max(_SLOW_JOB_S, _SLOW_JOB_RATIO * (boot["later_job_s"] or 0))


def first_job_silences(boot: Boot) -> Entries:
    """Of a first job that is slow, or whose end the log lacks."""
    took_s = boot["first_job_s"] or sum(silence.seconds for silence in boot.first_job_silences)
    is_unfinished = boot["first_job_s"] is None and took_s >= _SLOW_JOB_S
    if (has_slow_first_job(boot) or is_unfinished) and (
        entries := list(_silences(boot.first_job_silences, took_s))
    ):
        yield from entries
        if boot["engine"] == HANDLER.name:
            yield "to name them", "Give a step's first and last line under [[markers]] in coldstart.toml."


def _silences(longest: Sequence[Silence], whole_s: float) -> Entries:
    least_s = max(_LEAST_SHARE * whole_s, 0.001)
    unexplained = [silence for silence in longest if silence.remainder_s >= least_s]
    for silence in unexplained[:_MOST_SILENCES]:
        yield f"{silence.seconds:,.1f} s", f"after line {silence.line_before}: {silence.text_before}"
        yield "", f"until line {silence.line_after}: {silence.text_after}"


def items_before_ready(boot: Boot) -> Entries:
    yield from _items([item for item in boot.items if not item.is_in_first_job])


def first_jobs(boot: Boot) -> Entries:
    first_s, later_s, loading_s = boot["first_job_s"], boot["later_job_s"], boot["first_job_loading_s"]
    inside = list(_items([item for item in boot.items if item.is_in_first_job]))
    if first_s is not None:
        loading = f", of which lines show {loading_s:,.1f} s of loading" if loading_s else ""
        yield "first job", f"{first_s:,.1f} s{loading}"
    elif inside or (boot.jobs and boot.first_job_silences):
        yield "first job", "The log does not show it end."
    yield from inside
    if later_s is not None:
        is_slower = first_s is not None and first_s > later_s + 1
        caution = ". Jobs differ, so one log cannot say how much of the gap is the cold start." * is_slower
        yield "second job", f"{later_s:,.1f} s{caution}"


def _items(items: Sequence[Item]) -> Entries:
    telling = [
        item
        for item in items
        if item.has_failed or (item.name if item.seconds is None else item.seconds >= _SHORTEST_ITEM_S)
    ]
    telling.sort(key=lambda item: -(item.seconds or 0))
    shown = [item for rank, item in enumerate(telling) if rank < _MOST_ITEMS or item.has_failed]
    for item in shown:
        is_own = item.step not in STEPS and item.name != item.step
        kind = _ITEM_KINDS.get(item.step, f"{item.step}:" * is_own)
        what = f"{kind} {item.name}".strip() if item.name else kind.rstrip(":") or item.step
        took = "untimed" if item.seconds is None else f"{item.seconds:,.1f} s"
        yield took, f"{what}{', which failed' * item.has_failed} (line {item.source_line})"
    if n_more := len(telling) - len(shown):
        yield "", f"and {counted(n_more, 'shorter one')}"
