"""Look-up tables for the rules that reach beyond a request's own worker. Each table's query has its name.

With these apart, a build makes silver.requests again only for the workers that changed.
"""

from pathlib import Path

from silver.contract import BOOLEAN, DATE, INSTANT, INTEGER, NUMBER, TEXT, Column, Sql, Table
from silver.requests.sent import SENT_REQUESTS

_FOLDER = Path(__file__).parent
_DAY = Column("day", DATE, "The UTC day.")
_sent = SENT_REQUESTS.column

BUSY_DAYS = Table(
    name="silver.busy_days",
    grain="endpoint and day on which it was sent a request",
    key=("provider", "endpoint_or_file", "day"),
    step=Sql(_FOLDER / "busy_days.sql"),
    columns=(
        _sent("provider"),
        Column("endpoint_or_file", TEXT, "The endpoint, or the file of requests that name none."),
        _DAY,
        Column("earlier_finished_at", INSTANT, "When the last of the earlier days' requests finished."),
    ),
)

REQUEST_GAPS = Table(
    name="silver.request_gaps",
    grain="request, with its endpoint's idle time beforehand",
    key=("request_id",),
    partition_by="submitted_at",
    step=Sql(
        _FOLDER / "request_gaps.sql",
        needs=SENT_REQUESTS.name,
        by_group={
            BUSY_DAYS.name: "day",
            **dict.fromkeys(
                ("silver.request_gaps", SENT_REQUESTS.name, "silver.request_waits"), "day_of(submitted_at)"
            ),
        },
    ),
    columns=(
        *map(_sent, ("request_id", "submitted_at", "provider", "endpoint_id", "worker_id")),
        Column("idle_gap_s", NUMBER, "As recorded, else since the endpoint's previous request finished."),
        Column(
            "is_past_assumed_timeout",
            BOOLEAN,
            "True for real traffic whose idle timeout is unknown, where the gap exceeds the assumed one.",
        ),
        Column("was_kept_up", BOOLEAN, "True where a worker that was up took it at once."),
        Column("was_stopped", BOOLEAN, "True where a worker had to boot or resume for it."),
    ),
)

SHOWN_TIMEOUTS = Table(
    name="silver.shown_timeouts",
    grain="endpoint and day with a gap between requests that exceeds the assumed idle timeout",
    key=("provider", "endpoint_id", "day"),
    step=Sql(_FOLDER / "shown_timeouts.sql"),
    columns=(
        *map(_sent, ("provider", "endpoint_id")),
        _DAY,
        Column("kept_s", NUMBER, "How long an idle worker was seen to stay up. Null with too few signs."),
    ),
)

AGREED_FACTS = Table(
    name="silver.agreed_facts",
    grain="endpoint, release and workload, as stated, with a request whose start was logged",
    key=("kin",),
    step=Sql(_FOLDER / "agreed_facts.sql", needs="silver.start_times"),
    columns=(
        Column("kin", INTEGER, "A hash of what was stated."),
        *(
            Column(name, TEXT, f"The {name} that their logs name, unless they differ.")
            for name in ("image", "engine", "model")
        ),
    ),
)
