"""The three costs of a job, side by side."""

from dashboards import wording as say
from dashboards.drawing.lanes import Mark
from dashboards.wording import Row

THREE_COSTS = (
    "Waited for: delay and execution at the hourly price, which is no bill. Billable: a model of the "
    "provider's rules. Billed: a share of the hour's bill."
)
# Each one's name in the legend, its columns' prefix, and the column that counts it.
_COSTS = (
    ("waited for", "wait_cost_usd", "n_priced"),
    ("billable (modelled)", "billable_cost_usd", "n_billable"),
    ("billed (shared)", "billed_shared_usd", "n_billed"),
)
# What a lake that has requests still needs, and the command for it.
NO_PRICE = ("a price for its GPUs, in [[prices]] of coldstart.toml", "coldstart build")
BASES = {"billed": "from bills", "billable": "modelled", "estimated": "a high estimate"}


def three_costs(row: Row, statistic: str) -> tuple[str, list[Mark]]:
    """A lane's note and marks, for the statistic `p50` or `mean`."""
    notes, marks = [], []
    for name, prefix, count in _COSTS:
        value, low, high = (row.get(f"{prefix}_{statistic}{end}") for end in ("", "_low", "_high"))
        interval = "" if low is None else f" ({say.usd(low)}–{say.usd(high)})"
        marks.append(Mark(value, f"{name}: {say.usd(value)}{interval}, n={row[count]:,}", low, high, name))
        if value is not None:
            notes.append(f"{name.split(' (')[0]} {say.usd(value)}, n={row[count]:,}")
    if row["n_priced"] and not (row["n_billable"] or row["n_billed"]):
        notes.append("what was billed is unknown")
    return say.lines(*notes) or "no price known", marks
