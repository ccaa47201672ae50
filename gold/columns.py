"""Columns that several gold tables share, so that one quantity has one name and one meaning."""

from silver.context.placing import PLACEMENT
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Table

MODEL = Column("model", TEXT, "The model served, by one name for all its spellings.")
_PLACEMENT = {column.name: column for column in (*PLACEMENT, MODEL)}


def placement(*wanted: str) -> tuple[Column, ...]:
    return tuple(_PLACEMENT[name] for name in wanted)


def taken_from(table: Table, *wanted: str) -> tuple[Column, ...]:
    return tuple(map(table.column, wanted))


def names(*columns: Column) -> tuple[str, ...]:
    return tuple(column.name for column in columns)


def median_with_interval(quantity: str, of: str) -> tuple[Column, ...]:
    return (
        Column(f"{quantity}_p50_s", NUMBER, f"The median of {of}."),
        Column(f"{quantity}_p50_low_s", NUMBER, "The low end of its 95 % interval. Null under six values."),
        Column(f"{quantity}_p50_high_s", NUMBER, "The high end of that interval."),
    )


SETUP = placement("image", "variant", "model", "flashboot", "provider")
CELL = (
    *placement("gpu_pool"),
    Column("gpu", TEXT, "The card, only where it has no known pool: such cards are never pooled."),
    *SETUP,
)
SCOPED_CELL = (
    Column("scope", TEXT, "`pool` for a whole pool, `gpu` for one card of it. Never add the two."),
    *placement("gpu_pool"),
    Column("gpu", TEXT, "The card. Null in a `pool` row, unless the card has no known pool."),
    *SETUP,
)

N_BOOTS = Column("n_boots", INTEGER, "Completed requests that own a boot, whatever their sender meant.")
BOOT_DELAY = median_with_interval("delay", "their delays")
DELAY_RANGE = (
    Column("delay_min_s", NUMBER, "The shortest of them."),
    Column("delay_max_s", NUMBER, "The longest of them."),
)
DELAY_P90 = Column("delay_p90_s", NUMBER, "Their 90th percentile, interpolated.")

COLD_METHOD = Column("cold_method", TEXT, "`idled`, `forced` (which defeats FlashBoot), or null if unknown.")
N_COLD = Column("n_cold", INTEGER, "Completed requests that were meant cold, or came after the idle timeout.")
HIT_RATE = (
    Column("n_fast", INTEGER, "Those of `n_cold` whose delay was within the threshold."),
    Column("hit_rate", NUMBER, "`n_fast` over `n_cold`."),
    Column("hit_rate_low", NUMBER, "The low end of its 95 % Wilson interval."),
    Column("hit_rate_high", NUMBER, "The high end of that interval."),
    Column("n_failed", INTEGER, "Cold requests that did not complete, which the rate leaves out."),
    Column("n_resumed", INTEGER, "Those of `n_fast` that logs or the handler's marks prove to be resumes."),
    Column("n_still_warm", INTEGER, "Those of `n_fast` that they prove to have met a worker still warm."),
    Column("is_headline", BOOLEAN, "False for forced cold starts, whose rate says nothing of FlashBoot."),
    Column("is_method_unknown", BOOLEAN, "True where the cold starts may have been forced."),
)
