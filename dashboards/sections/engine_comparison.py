import polars as pl

from dashboards import wording as say
from dashboards.drawing.delays import median_mark
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import Measure
from dashboards.section import SETUPS, Data, Drawing, Section
from dashboards.theme import BLUE, GREY, Layout
from dashboards.wording import Row

MOST_ENGINES, MOST_COHORTS = 14, 4
_ENGINE = ("provider", "gpu_pool", "gpu", "model", "engine", "weights", "image")
_COLOURS = {"pooled": BLUE, "one cohort": GREY}


def draw(data: Data, layout: Layout) -> Drawing | None:
    is_named = pl.col("engine").is_not_null() | pl.col("image").is_not_null()
    timed = data.rows.filter(is_named, pl.col("n_boots") > 0)
    # With no model, a row has no rival on the same one.
    compared = timed.drop_nulls("model") if timed["model"].count() else timed
    n_modelless = sum(timed.filter("is_pooled")["n_boots"]) - sum(compared.filter("is_pooled")["n_boots"])
    rows, cut = largest(compared, "n_boots", "engine set-ups", each=_ENGINE, most=MOST_ENGINES)
    if not rows["n_boots"].sum():
        return None
    lanes, n_left_out = [], 0
    for engine in rows.partition_by(_ENGINE, maintain_order=True):
        pooled, cohorts = engine.row(0, named=True), engine.filter(~pl.col("is_pooled"))
        shown = largest(cohorts, "n_boots", "cohorts", most=MOST_COHORTS)[0].to_dicts()
        n_left_out += len(cohorts) - len(shown)
        name = say.joined(
            pooled["engine"] or f"engine unknown, {say.image(pooled)}",
            pooled["weights"] and f"{pooled['weights']} weights",
        )
        if len(shown) == 1:
            lanes.append(_lane(pooled, say.lines(name, _cohort(shown[0])), "one cohort"))
        else:
            lanes += [_lane(pooled, f"{name}, pooled", "pooled")]
            lanes += [_lane(cohort, _cohort(cohort), "one cohort") for cohort in shown]
    notes = [
        "A cohort: the boots with one host state, engine version and month.",
        f"In the table only: {say.counted(n_modelless, 'boot')} of no known model." if n_modelless else None,
        say.ABANDONED_NOTE if rows["n_abandoned"].sum() else None,
        f"In the table only: {say.counted(n_left_out, 'smaller cohort')}." if n_left_out else None,
        cut,
    ]
    return Drawing(
        dots(lanes, layout, Measure("Median delay of a full boot (s)", is_log=True), _COLOURS), notes
    )


def _cohort(row: Row) -> str:
    return str(row["cohort"].replace("_", " "))


def _lane(row: Row, label: str, series: str) -> Lane:
    mark = f" {say.ABANDONED}" if row["is_pooled"] and row["n_abandoned"] else ""
    engine_boot = f"engine's own boot {say.seconds(row['engine_boot_p50_s'])}, n={row['n_engine_boot']:,}"
    note = say.lines(
        say.median(row, "delay", row["n_boots"]) + mark,
        row["is_pooled"] and row["n_engine_boot"] and engine_boot,
    )
    more = say.lines(row["n_engine_boot"] and engine_boot, row["n_failed"] and f"{row['n_failed']:,} failed")
    heading = say.pool_and_model({**row, "gpu_pool": row["gpu"] or row["gpu_pool"]})
    dot = median_mark(row, "delay", row["n_boots"], series, more)
    return Lane(label, note, [dot], heading, is_part=not row["is_pooled"])


SECTION = Section(
    position=30,
    chapter=SETUPS,
    question="Which engine starts soonest on the same GPU and model?",
    how_to_read=(
        "Compare engines under one heading. A dot is the median delay of full boots, and its line the "
        "interval. Beneath a pooled row are its cohorts: its boots by host state, engine version and "
        "month: where they disagree, trust them over it."
    ),
    cannot_show=(
        "That the engine is the cause: the delay includes placement, which differs by the hour. The engine's "
        "own boot, beside each row, leaves that out."
    ),
    query=f"from gold.engine_comparison order by {', '.join(_ENGINE)}, position",
    columns=(
        "gpu model engine weights image cohort n_boots delay_p50_s delay_p50_low_s delay_p50_high_s "
        "n_engine_boot engine_boot_p50_s n_failed"
    ),
    needs="cold requests labelled with their engine",
    command="coldstart import FILE --set engine=NAME",
    draw=draw,
)
