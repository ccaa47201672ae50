from gold.lineage import behind, same
from silver.contract import BOOLEAN, NUMBER, TEXT, Check, Column, Subject, Table, sql_beside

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

REQUEST_CAUSES = Table(
    name=NAME,
    grain="request with a known wait",
    key=("request_id",),
    subject=Subject.ENDPOINTS,
    worst_first="has_waited_for_boot desc, boot_s desc",
    step=sql_beside(__file__, needs="silver.requests"),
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
