from gold.columns import placement, taken_from
from gold.lineage import behind, same
from gold.promises import rates_are_within_0_and_1
from silver.contract import NUMBER, SOURCE_COLUMNS, TEXT, Check, Column, Subject, Table, sql_beside
from silver.logs.tables import BOOT_PHASES, BOOTS
from silver.pods.columns import SPLIT

NAME = "gold.boot_anatomy"

BOOT_ANATOMY = Table(
    name=NAME,
    grain="boot and phase; a boot with no wall time has one row, with no phase",
    key=("boot_id", "position"),
    subject=Subject.BOOTS,
    worst_first="seconds desc",
    partition_by="started_at",
    step=sql_beside(
        __file__,
        needs="silver.boots",
        by_group={
            **dict.fromkeys((NAME, "silver.boots"), "hour_of(started_at)"),
            "silver.starts": "hour_of(engine_started_at)",
            "silver.boot_phases": "hour_of(boot_started_at)",
        },
    ),
    columns=(
        *taken_from(BOOT_PHASES, "boot_id", "phase", "position", "seconds"),
        Column("share", NUMBER, "The phase's part of `observed_s`, from 0 to 1."),
        *taken_from(BOOTS, "outcome", "started_at", "observed_s", "start_to_ready_s", "is_start_missing"),
        *placement("endpoint_id", "worker_id", "gpu_pool", "gpu", "data_center", "image", "variant"),
        *placement("engine", "engine_version", "model", "weights", "flashboot", "provider"),
        Column("host_state", TEXT, "The host's state, as the request that waited for the boot met it."),
        *taken_from(BOOTS, "compile_cache_state", "is_eager", "weights_gib", "failure_kind"),
        *SPLIT,
        *SOURCE_COLUMNS,
    ),
    checks=(
        Check(
            "phases_add_up",
            "A boot's phases add up to the span that its log shows, and none is negative.",
            f"""
            select boot_id from {NAME} group by boot_id, observed_s
            having abs(sum(seconds) - observed_s) > 0.02 or min(seconds) < 0
            """,
        ),
        rates_are_within_0_and_1(NAME, "round(share, 3)"),
        # A new engine version that words its lines differently shows here first.
        Check(
            "unattributed_time_has_not_risen",
            "An engine's latest five boots leave no more than a tenth more of their time unattributed than "
            "its earlier ones, by the median.",
            f"""
            select
                engine,
                median(share) filter (age <= 5) as latest,
                median(share) filter (age > 5) as earlier
            from (
                select *, row_number() over (partition by engine order by started_at desc, boot_id) as age
                from (
                    select boot_id, engine, started_at, sum(if(phase = 'unattributed', share, 0)) as share
                    from {NAME} where start_to_ready_s > 0 and started_at is not null group by all
                )
            )
            group by engine having count(*) >= 10 and latest > earlier + 0.1
            """,
            is_warning=True,
            sentences="""
            select format(
                '{}''s latest boots leave {:.0f} % of their time unexplained, up from {:.0f} %. A new '
                || 'version may word its log differently.', engine, 100 * latest, 100 * earlier
            )
            from offenders order by latest desc
            """,
        ),
    ),
    lineage=(behind("silver.boots", same("boot_id")),),
)
