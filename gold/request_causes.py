from gold.columns import taken_from
from gold.lineage import behind, same
from silver.contract import BOOLEAN, NUMBER, TEXT, Check, Column, Subject, Table, sql_beside
from silver.requests.requests import REQUESTS

NAME = "gold.request_causes"
CAUSES = {
    "queue": "waiting behind other jobs",
    "placement": "waiting for a host",
    "image_pull": "pulling the image",
    "boot": "starting the worker",
    "failed_starts": "starts that failed",
    "first_job": "loading in the worker's first job",
}
_ALL = " + ".join(f"causes.{cause}_s" for cause in CAUSES)
# Why a caller gave up is read from the last job and the last start before then.
_GAVE_UP_SINCE = (
    "select day_of(submitted_at) from silver.requests "
    "where start_kind is null and plus_seconds(submitted_at, wait_s) >= (select min({}) from changed)"
)

REQUEST_CAUSES = Table(
    name=NAME,
    grain="request with a known wait",
    key=("request_id",),
    subject=Subject.ENDPOINTS,
    worst_first="has_waited_for_boot desc, boot_s desc",
    partition_by="submitted_at",
    step=sql_beside(
        __file__,
        needs="silver.requests",
        by_group=dict.fromkeys((NAME, "gold.wait_parts"), "day_of(submitted_at)"),
        look_ups={
            "silver.requests": "select day_of(submitted_at) from changed union all "
            + _GAVE_UP_SINCE.format("picked_up_at"),
            "silver.starts": _GAVE_UP_SINCE.format("began_at"),
        },
    ),
    columns=(
        Column("request_id", TEXT, "The request."),
        *(Column(f"{cause}_s", NUMBER, f"Its time lost to {meaning}.") for cause, meaning in CAUSES.items()),
        Column(
            "first_job_excess_s",
            NUMBER,
            "The part of `first_job_s` inside its own job, and so not in its wait.",
        ),
        Column("has_waited_for_boot", BOOLEAN, "True where it came before its worker had booted."),
        Column(
            "is_boot_unsplit", BOOLEAN, "True where `boot_s` includes placement and pull: no log splits it."
        ),
        *taken_from(REQUESTS, "provider", "endpoint_id", "submitted_at", "picked_up_at", "is_probe"),
        Column("work_s", NUMBER, "The worker's time on its job, less any loading. Null if unknown."),
    ),
    checks=(
        Check(
            "causes_add_up",
            "A request's causes add up to its wait and its own first-job excess.",
            f"""
            select request_id from {NAME} as causes join silver.requests using (request_id)
            where abs({_ALL} - first_job_excess_s - wait_s) > 0.02
            """,
        ),
    ),
    lineage=(behind("silver.requests", same("request_id")),),
)
