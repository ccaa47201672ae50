"""The requests table: each request with its outcome and what it waited for."""

from silver.context.models import CANONICAL_MODEL
from silver.contract import BOOLEAN, NUMBER, SOURCE_COLUMNS, TEXT, Check, Column, Subject, Table, sql_beside
from silver.requests.sent import SENT_REQUESTS
from silver.requests.waits import WAIT, by_worker

_REFINED = {
    "host_state": "image_pulled, new_worker or known_worker, from logs and earlier jobs; else the label.",
    "idle_gap_s": "The endpoint's idle time beforehand: as recorded, else since its previous request.",
    "before_container_s": "For a boot, submission to `start container`: scheduling, image pull and create.",
    "engine_boot_s": "For a boot, from the engine's start until it was ready.",
    "container_started_at": "For a boot, when its container started.",
}
_SENT = [
    column.described(_REFINED.get(column.name, column.meaning))
    for column in SENT_REQUESTS.columns
    if column not in SOURCE_COLUMNS
]

REQUESTS = Table(
    name="silver.requests",
    grain="request",
    key=("request_id",),
    subject=Subject.ENDPOINTS,
    worst_first="delay_s desc",
    partition_by="submitted_at",
    step=sql_beside(
        __file__,
        needs="silver.sent_requests",
        by_group=by_worker(
            *("requests", "sent_requests", "request_waits", "request_gaps"),
            *("start_times", "image_pulls", "worker_logs"),
        ),
        look_ups={
            "silver.boots": "select worker_id from silver.request_waits semi join changed using (boot_id)",
            "silver.shown_timeouts": "select worker_id from silver.request_gaps "
            "where day_of(submitted_at) in (select day from changed)",
            "silver.agreed_facts": "select worker_id from silver.sent_requests as sent "
            "where kin_of(sent) in (select kin from changed)",
        },
    ),
    columns=(
        *_SENT,
        *WAIT,
        Column("before_create_s", NUMBER, "For a boot, submission to the first `create container`."),
        CANONICAL_MODEL,
        Column("served_by_start_id", TEXT, "The start whose container ran it, where logs show it."),
        Column("is_probe", BOOLEAN, "True for a test request: it was meant cold or warm."),
        Column("wait_s", NUMBER, "Its delay, or if it was abandoned, how long its sender waited."),
        Column(
            "is_first_job", BOOLEAN, "True for the first job after a full boot. Null for one that joined it."
        ),
        Column("outcome", TEXT, "completed, failed, or abandoned while it waited for a worker."),
        Column(
            "is_completed_boot",
            BOOLEAN,
            "True where it owns a boot and completed. Cold starts are timed on these.",
        ),
        Column("is_cold_start", BOOLEAN, "True where it was meant cold, met a boot, or was abandoned."),
        Column("is_fast", BOOLEAN, "True where the delay was within the threshold. Null if it never ran."),
        Column("gave_up_after_s", NUMBER, "For one that no worker took, how long its sender waited."),
        Column(
            "effective_idle_timeout_s",
            NUMBER,
            "`idle_timeout_s`; else how long it was seen to stay up that day; else the assumed one.",
        ),
        Column(
            "cold_reason",
            TEXT,
            "Why it found its endpoint cold: `idled` past the timeout, `forced`, or `unknown` where it was "
            "meant cold and no method is given. Null where the endpoint was not cold.",
        ),
        *SOURCE_COLUMNS,
    ),
    checks=(
        Check(
            "container_starts_within_the_delay",
            "No request waited longer for its container than it waited in all.",
            "select request_id from silver.requests where before_container_s > delay_s + clock_slack_s()",
            is_warning=True,
        ),
    ),
)
