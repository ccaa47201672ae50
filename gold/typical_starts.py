from gold.columns import placement
from gold.lineage import behind
from silver.contract import INSTANT, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

TYPICAL_STARTS = Table(
    name="gold.typical_starts",
    grain="endpoint with real traffic, and part of one cold start that is near its median",
    key=("endpoint_id", "provider", "position"),
    subject=Subject.ENDPOINTS,
    worst_first="seconds desc",
    step=sql_beside(__file__),
    columns=(
        *placement("endpoint_id", "provider"),
        Column("position", INTEGER, "The part's place, from 1."),
        Column(
            "phase",
            TEXT,
            "As in silver.request_phases, or `whole_wait` where nothing splits it. Then `first_job`, the "
            "first job's excess, and `job`, the rest of that job.",
        ),
        Column("from_s", NUMBER, "The sum of the parts before it."),
        Column("seconds", NUMBER, "The time in this part."),
        Column("request_id", TEXT, "The request. Null where only logs show the endpoint's boots."),
        Column("start_id", TEXT, "The start, where a log shows it."),
        Column("began_at", INSTANT, "When the request was sent, or else when the start began."),
        Column("total_s", NUMBER, "The request's delay, or else the boot's length."),
        Column(
            "n_boots",
            INTEGER,
            "The boots that it was chosen from: the latest 200 at most, since any release that moved them.",
        ),
        Column("total_p50_s", NUMBER, "Their median `total_s`."),
    ),
    lineage=(
        behind("silver.requests", "answer.request_id = source.request_id"),
        behind("silver.starts", "answer.start_id = source.start_id"),
    ),
)
