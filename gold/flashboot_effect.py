from gold.columns import CELL, median_with_interval, names
from gold.lineage import OUTCOME, behind, same
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

GROUP = tuple(column for column in CELL if column.name != "flashboot")

FLASHBOOT_EFFECT = Table(
    name="gold.flashboot_effect",
    grain="GPU pool, image, variant and model that was measured with FlashBoot both off and on",
    key=names(*GROUP),
    subject=Subject.FLASHBOOT,
    worst_first="difference_s desc",
    step=sql_beside(__file__),
    columns=(
        *GROUP,
        Column("n_off", INTEGER, "Completed boots, resumes and fast cold requests with FlashBoot off."),
        *median_with_interval("off", "their delays"),
        Column("n_on", INTEGER, "The same with FlashBoot on."),
        *median_with_interval("on", "their delays"),
        Column("difference_s", NUMBER, "On less off. Negative where FlashBoot on was quicker."),
        Column("difference_low_s", NUMBER, "The low end of its 95 % interval. Null under seven a side."),
        Column("difference_high_s", NUMBER, "The high end of that interval."),
        Column("is_clear", BOOLEAN, "True where the interval leaves out 0. That does not give the cause."),
        Column("n_on_fast", INTEGER, "Those of `n_on` that met no boot."),
        Column("n_on_forced", INTEGER, "Those of `n_on` that were forced cold, which defeats FlashBoot."),
        Column("n_on_method_unknown", INTEGER, "Those of `n_on` that may have been."),
        Column("n_off_failed", INTEGER, "Cold requests with FlashBoot off that did not complete."),
        Column("n_on_failed", INTEGER, "The same with FlashBoot on."),
        Column("n_off_placed", INTEGER, "Boots with FlashBoot off whose container start is known."),
        Column("off_placement_p50_s", NUMBER, "Their median wait for a host and the image."),
        Column("n_on_placed", INTEGER, "The same count with FlashBoot on."),
        Column("on_placement_p50_s", NUMBER, "The same median with FlashBoot on."),
        Column("n_on_after_off", INTEGER, "Those of `n_on` sent next after one with it off, within an hour."),
        Column("n_off_after_on", INTEGER, "Those of `n_off` that so followed one with it on."),
        Column(
            "later_side", TEXT, "`on` or `off`, if that side mostly followed the other, and not the reverse."
        ),
    ),
    lineage=(
        behind(
            "silver.requests",
            same(
                "gpu_pool",
                "image",
                "variant",
                "model",
                "provider",
                gpu="unpooled_gpu(source.gpu_pool, source.gpu)",
            ),
            "source.flashboot in ('off', 'on')",
            f"if({OUTCOME} = 'completed', source.start_kind in ('boot', 'resume', 'fast'),"
            " source.intent = 'cold')",
        ),
    ),
)
