"""The part of gold.request_causes that needs no first-job estimate, since any new job can move that."""

from gold.columns import taken_from
from gold.lineage import behind, same
from gold.request_causes import REQUEST_CAUSES
from silver.billing.billable_time import BILLABLE_TIME
from silver.contract import INSTANT, INTEGER, NUMBER, Column, Subject, Table, sql_beside
from silver.requests.requests import REQUESTS
from silver.requests.waits import by_worker

NAME = "gold.wait_parts"

WAIT_PARTS = Table(
    name=NAME,
    grain="request that a worker took",
    key=("request_id",),
    subject=Subject.INTERMEDIATE,
    partition_by="submitted_at",
    step=sql_beside(
        __file__,
        needs="silver.requests",
        by_group={NAME: "worker_id", **by_worker("requests", "request_phases", "billable_time")},
    ),
    columns=(
        *taken_from(REQUESTS, "request_id", "provider", "endpoint_id", "worker_id", "is_probe"),
        *taken_from(REQUESTS, "submitted_at", "picked_up_at", "execution_s"),
        *taken_from(BILLABLE_TIME, "busy_s"),
        *taken_from(REQUEST_CAUSES, "placement_s", "image_pull_s", "boot_s", "failed_starts_s"),
        *taken_from(REQUEST_CAUSES, "has_waited_for_boot", "is_boot_unsplit"),
        Column("in_line_s", NUMBER, "Its time behind other jobs, whether they loaded weights or ran."),
        Column("workload", INTEGER, "For a timed first job, a hash of its endpoint and cell."),
        Column("boot_workload", INTEGER, "For one that queued, the `workload` of its worker's first job."),
        Column("boot_picked_up_at", INSTANT, "When that job began."),
        Column("boot_execution_s", NUMBER, "How long it ran."),
    ),
    lineage=(behind("silver.requests", same("request_id")),),
)
