"""Adds to each request what it ran on. It is a step of its own so that a poll merges no records again."""

from silver.context import placing
from silver.contract import Derive, Frames, LazyFrames, Table
from silver.requests.merged import MERGED_REQUESTS, merged_requests

_NAME = "silver.sent_requests"
_AFTER_PLACEMENT = MERGED_REQUESTS.columns.index(placing.PLACEMENT[-1]) + 1


def _placed(tables: LazyFrames) -> Frames:
    return {_NAME: placing.placed(tables[MERGED_REQUESTS.name].collect(), tables, "submitted_at")}


def sent_requests(tables: LazyFrames) -> Frames:
    """Both steps at once, from the records."""
    merged = merged_requests(tables)[MERGED_REQUESTS.name]
    return _placed({**tables, MERGED_REQUESTS.name: merged.lazy()})


SENT_REQUESTS = Table(
    name=_NAME,
    grain="request, before it is joined to logs",
    key=("request_id",),
    partition_by="submitted_at",
    step=Derive(
        (MERGED_REQUESTS.name, *placing.INPUTS),
        _placed,
        unordered=(MERGED_REQUESTS.name, "silver.workers"),
        by_group=dict.fromkeys((MERGED_REQUESTS.name, _NAME), "worker_id"),
        look_ups={"silver.workers": "worker_id"},
    ),
    columns=(
        *MERGED_REQUESTS.columns[:_AFTER_PLACEMENT],
        placing.IS_PROVIDER_ASSUMED,
        placing.RELEASE,
        placing.MIN_WORKERS,
        *MERGED_REQUESTS.columns[_AFTER_PLACEMENT:],
    ),
)
