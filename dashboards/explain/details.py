"""What any program's log can show, in words: its silences, its timed items and its first jobs."""

from collections.abc import Iterator, Sequence

from dashboards.wording import counted
from silver.logs.boot import Boot
from silver.logs.items import Item

Entries = Iterator[tuple[str, str]]

_MOST_SILENCES, _MOST_ITEMS = 3, 6
# Less than this share of a boot is no answer to where its time went.
_LEAST_SHARE = 0.05
_SHORTEST_ITEM_S = 0.5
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
    least_s = _LEAST_SHARE * (boot["observed_s"] or 0)
    unexplained = [silence for silence in boot.silences if silence.remainder_s >= least_s]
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
    elif inside:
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
        kind = _ITEM_KINDS.get(item.step, "")
        what = f"{kind} {item.name}".strip() if item.name else kind.rstrip(":") or item.step
        took = "untimed" if item.seconds is None else f"{item.seconds:,.1f} s"
        yield took, f"{what}{', which failed' * item.has_failed} (line {item.source_line})"
    if n_more := len(telling) - len(shown):
        yield "", f"and {counted(n_more, 'shorter one')}"
