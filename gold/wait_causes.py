from gold.columns import names
from gold.endpoint_periods import ENDPOINT_PERIOD, REAL_REQUESTS, SPAN
from gold.promises import rates_are_within_0_and_1
from gold.request_causes import CAUSES
from silver.contract import INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.wait_causes"

WAIT_CAUSES = Table(
    name=NAME,
    grain="endpoint, period and cause of waiting, over its requests that are not probes",
    key=(*names(*ENDPOINT_PERIOD), "rank"),
    subject=Subject.ENDPOINTS,
    worst_first="seconds desc",
    step=sql_beside(__file__, needs="gold.request_causes"),
    columns=(
        *ENDPOINT_PERIOD,
        Column("cause", TEXT, f"{', '.join(CAUSES)}."),
        Column("seconds", NUMBER, "The time that all its callers lost to it."),
        Column("share", NUMBER, "That over all the time lost: the waits and the first jobs' excess."),
        Column("mean_s", NUMBER, "`seconds` over `n_requests`."),
        Column("n_requests", INTEGER, "Requests with a known wait."),
        Column("rank", INTEGER, "1 for the cause with the most seconds."),
        Column(
            "unsplit_s", NUMBER, "For `boot`, the part that includes placement and pull: no log splits it."
        ),
        *SPAN,
    ),
    checks=(rates_are_within_0_and_1(NAME, "round(share, 6)"),),
    lineage=(REAL_REQUESTS,),
)
