import polars as pl

from dashboards import wording as say
from dashboards.drawing.costs import BASES, NO_PRICE
from dashboards.drawing.lanes import Lane, Mark, dots
from dashboards.drawing.marks import largest
from dashboards.drawing.scales import DOLLARS, Measure
from dashboards.section import COSTS, Data, Drawing, Section
from dashboards.theme import GREY, INK, ORANGE, Layout
from dashboards.wording import Row

_KINDS = {
    "all": "every job, pooled",
    "boot": "met a full boot",
    "joined_boot": "joined another's boot",
    "queued": "queued behind other jobs",
    "resume": "FlashBoot resume",
    "warm": "met a warm worker",
    "fast": "fast, cause unknown",
}
_POOL = ("provider", "gpu_pool", "gpu")
_COLOURS = dict(zip(BASES.values(), (INK, ORANGE, GREY), strict=True))


def draw(data: Data, layout: Layout) -> Drawing | None:
    # A pool keeps all its rows, or its cheap warm jobs would pass for its cost.
    priced = data.rows.filter(pl.col("cost_usd_mean").count().over(_POOL) > 0)
    if priced.is_empty():
        return None
    rows, cut = largest(priced, "n_jobs", "GPU pools", each=_POOL, most=6)
    n_unpriced = sum(data.rows.filter(start_kind="all")["n_jobs"]) - sum(
        priced.filter(start_kind="all")["n_jobs"]
    )
    measure = Measure("Mean cost of a job (USD)", DOLLARS, is_log=True)
    notes = [
        "Pooled over endpoints, images, models and FlashBoot settings. Idle time counts with the job "
        "before it.",
        "Where no log shows when a container started, the estimate takes the whole wait as billed. Its line "
        "runs down to the cost if those jobs were free."
        if rows["cost_usd_mean_low"].count()
        else None,
        "A figure is withheld where the jobs that it lacks would move it. The other rows are no stand-in."
        if rows["cost_usd_mean"].null_count()
        else None,
        f"In the table only: {say.counted(n_unpriced, 'job')} on GPUs with no figure."
        if n_unpriced
        else None,
        None if rows["n_billed"].sum() else say.NO_BILL_NOTE,
        cut,
    ]
    return Drawing(dots([_lane(row) for row in rows.to_dicts()], layout, measure, _COLOURS), notes)


def _lane(row: Row) -> Lane:
    kind = row["start_kind"]
    note, marks = (_why_withheld(row), []) if row["cost_usd_mean"] is None else _figure(row)
    return Lane(_KINDS.get(kind) or kind, note, marks, say.pool(row), is_part=kind != "all")


def _why_withheld(row: Row) -> str:
    if n_unpriced := row["n_jobs"] - row["n_priced"]:
        return f"withheld: no price for {n_unpriced:,} of {row['n_jobs']:,}"
    return "withheld: some could not be timed"


def _figure(row: Row) -> tuple[str, list[Mark]]:
    cost, low, basis = row["cost_usd_mean"], row["cost_usd_mean_low"], BASES[row["cost_basis"]]
    if row["cost_basis"] == "estimated" and low is None:
        basis = BASES["billable"]
    note = say.lines(f"{say.usd(cost)}, {basis}, n={row['n_jobs']:,}", low and f"at least {say.usd(low)}")
    return note, [Mark(cost, note, low or None, cost, basis)]


SECTION = Section(
    position=99,
    chapter=COSTS,
    question="What does a job cost on each pool?",
    how_to_read=(
        "One figure to budget with: the mean cost of a job, from bills where they were read, and else from "
        "a model of the provider's rules. Beneath each pool's jobs it is split by how the job started."
    ),
    cannot_show=(
        "Your own mix: a campaign sends far more cold requests than real traffic does, and a pool's "
        "endpoints may do very different work. Each endpoint's own cost is on its card."
    ),
    query="from gold.cost_by_pool order by provider, gpu_pool, gpu, start_kind",
    columns=("gpu_pool gpu start_kind n_jobs cost_usd_mean cost_basis cost_usd_mean_low n_billable n_billed"),
    needs="requests on a GPU with a known price",
    command="coldstart campaign run FILE",
    draw=draw,
    if_undrawn=(f"{NO_PRICE[0]}. Pods are costed by endpoint only", NO_PRICE[1]),
)
