from gold.columns import CELL, median_with_interval, names, taken_from
from gold.lineage import IN_CELL, IS_COMPLETED_BOOT, behind, same
from silver.contract import INTEGER, NUMBER, Check, Column, Subject, Table, sql_beside
from silver.requests.phases import REQUEST_PHASES
from silver.requests.requests import REQUESTS

NAME = "gold.delay_split"
GROUP = (*CELL, REQUESTS.column("evidence"))
_GROUP = ", ".join(names(*GROUP))

DELAY_SPLIT = Table(
    name=NAME,
    grain="cell, kind of evidence and part of a cold request's delay",
    key=(*names(*GROUP), "position"),
    subject=Subject.COLD_STARTS,
    worst_first="phase_p50_s desc",
    step=sql_beside(__file__, needs="silver.request_phases"),
    columns=(
        *GROUP,
        *taken_from(REQUEST_PHASES, "position", "phase"),
        Column("n_boots", INTEGER, "Completed requests that own a boot, and whose delay could be split."),
        Column("n_with_phase", INTEGER, "Those that spent time in this part. The others count as 0."),
        *median_with_interval("phase", "their times in it. Medians do not add up"),
        Column("phase_mean_s", NUMBER, "The mean time in it. The means add up to `delay_mean_s`."),
        Column("share", NUMBER, "That mean over `delay_mean_s`."),
        Column("delay_p50_s", NUMBER, "The median of their whole delays."),
        Column("delay_mean_s", NUMBER, "The mean of their whole delays."),
        Column("first_job_excess_mean_s", NUMBER, "What loading in the first job added after the delay."),
    ),
    checks=(
        Check(
            "phases_add_up",
            "The parts' means add up to the mean delay.",
            f"""
            select {_GROUP} from {NAME} group by {_GROUP}, delay_mean_s
            having abs(sum(phase_mean_s) - delay_mean_s) > 0.02
            """,
        ),
    ),
    lineage=(
        behind(
            "silver.requests",
            IN_CELL,
            same("evidence"),
            IS_COMPLETED_BOOT,
            "source.request_id in"
            " (select request_id from silver.request_phases where phase != 'unattributed')",
        ),
    ),
)
