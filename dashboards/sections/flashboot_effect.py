import polars as pl

from dashboards import wording as say
from dashboards.drawing.abandoned import ABANDONED_CELLS, abandoned_note, marked_setup, with_abandoned
from dashboards.drawing.delays import median_mark
from dashboards.drawing.lanes import Lane, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import Measure
from dashboards.section import FLASHBOOT, Data, Drawing, Section
from dashboards.theme import FLASHBOOT_COLOURS, Layout
from dashboards.wording import Row


def draw(data: Data, layout: Layout) -> Drawing:
    rows = with_abandoned(data.rows, data.more["abandoned"])
    pairs, cut = largest(rows, pl.col("n_off") + pl.col("n_on"), "pairs", most=24)
    lanes = [_lane(row) for row in pairs.to_dicts()]
    measure = Measure("Median delay of a cold request (s)", is_log=True)
    notes = [
        "Placement: the median wait for a host and the image.",
        "Requests taken for warm are left out. The hit rate counts those that followed a long enough gap.",
        "Where none was fast, the cause of a gap is open. A host that kept the image would explain it, "
        "whether through FlashBoot or from the run just before."
        if pairs.filter(n_on_fast=0).height
        else None,
        abandoned_note(pairs),
        cut,
    ]
    return Drawing(dots(lanes, layout, measure, FLASHBOOT_COLOURS, is_joined=True), notes)


def _lane(row: Row) -> Lane:
    change = say.change(row["difference_s"], row["difference_low_s"], row["difference_high_s"])
    forced = row["n_on_forced"] and f"{row['n_on_forced']:,} with it on were forced cold"
    more = say.lines(f"on less off: {change}", forced)
    marks = [median_mark(row, side, row[f"n_{side}"], f"FlashBoot {side}", more) for side in ("off", "on")]
    note = say.lines(
        *(f"{side} {say.median(row, side, row[f'n_{side}'])}" for side in ("off", "on")),
        _placement(row),
        _verdict(row),
    )
    return Lane(say.lines(marked_setup(row), _order(row)), note, marks, say.pool_and_model(row))


def _placement(row: Row) -> str | None:
    off, on = row["off_placement_p50_s"], row["on_placement_p50_s"]
    return None if off is None and on is None else f"placement: off {say.seconds(off)}, on {say.seconds(on)}"


def _order(row: Row) -> str | None:
    if (later := row["later_side"]) is None:
        return None
    earlier = "off" if later == "on" else "on"
    n_after, n_all = row[f"n_{later}_after_{earlier}"], row[f"n_{later}"]
    return f"({n_after:,} of {n_all:,} {later}-runs came just after an {earlier}-run)"


def _verdict(row: Row) -> str:
    gap = "too few to tell" if row["difference_low_s"] is None else "could be chance"
    return f"{row['n_on_fast'] or 'none'} fast; {'a clear difference' if row['is_clear'] else gap}"


SECTION = Section(
    position=70,
    chapter=FLASHBOOT,
    question="Does turning FlashBoot on shorten the wait?",
    how_to_read=(
        "The median cold request with FlashBoot off is joined to the median with it on, fast starts "
        "included. Coloured lines are their intervals; the tooltip has the difference and its own."
    ),
    cannot_show=(
        "Cause. Where one side mostly ran within an hour after the other, it may have met a host that had "
        "just pulled the image, whatever its setting. Only runs in a shuffled order can tell that from "
        "FlashBoot's own effect."
    ),
    query="from gold.flashboot_effect order by gpu_pool, gpu, model, image, variant",
    more_queries=ABANDONED_CELLS,
    columns=(
        "gpu_pool image variant model n_off off_p50_s n_on on_p50_s difference_s difference_low_s "
        "difference_high_s n_on_fast n_on_forced n_off_failed n_on_failed "
        "off_placement_p50_s on_placement_p50_s n_on_after_off n_off_after_on"
    ),
    needs="one GPU and image measured with FlashBoot off and on",
    command="coldstart campaign run FILE",
    draw=draw,
)
