"""Gold rows for the report's tests: written out by hand, or made up in bulk."""

import random
from xml.etree import ElementTree

import polars as pl

from dashboards.export import to_svg
from dashboards.report.content import gold_tables, read_sections
from dashboards.section import Data, sections
from dashboards.theme import PHASE_COLOURS, WIDE
from pipelines.lake import catalog
from silver.contract import Type, tables_named_in
from silver.logs.steps import PHASES
from tests.gold.given import add_table, connected
from tests.tables import at, frames_of

HOSTILE = "=1+1 </title></svg><img src=x><script>alert(1)</script> [a](http://x.test) | *b* \"'\\ {{7}}\x1b\n"
_WORDS = {
    "scope": ["pool"],
    "flashboot": ["off", "on"],
    "outcome": ["completed"] * 8 + ["failed", "abandoned"],
    "start_kind": ["boot", "boot", "resume", "warm", "fast"],
    "basis": ["measured", "upper_bound"],
    "measure": ["boot", "delay"],
    "verdict": ["slower", "faster", "unchanged", "too_few_samples"],
    "kind": ["scale_to_zero", "always_on"],
    "later_side": ["on", "off"],
    "standing": ["first", "slower"],
    "cost_basis": ["billed", "billable", "estimated"],
}
# How many rows in a run share their labels, and the phases that those rows go through.
_RUNS = {
    "gold.boot_anatomy": PHASES,
    "gold.delay_split": tuple(PHASE_COLOURS),
    "gold.regressions": ("overall", *PHASES),
    "gold.engine_comparison": ("",) * 6,
    "gold.coldstart_by_slot": ("",) * 20,
    "gold.endpoint_daily": ("",) * 20,
    "gold.endpoint_hourly": ("",) * 20,
    "gold.flashboot_by_idle_gap": ("",) * 6,
    "gold.endpoint_trend": ("",) * 60,
    "gold.sweep_latency": ("",) * 5,
    "gold.whatif_policies": ("",) * 20,
}


def made_up(name, n_rows):
    """Rows of the right types, each label hostile. They keep none of the table's promises."""
    table, dice, run = catalog.tables()[name], random.Random(name), _RUNS.get(name, ("",))

    # A run's rows agree on all but their own measurements.
    is_by_run = name in ("gold.boot_anatomy", "gold.regressions")
    places = [divmod(i, len(run)) for i in range(min(n_rows, 900))]

    def values(column):
        if column.name == "phase":
            return [run[place] for _, place in places]
        if column.name in ("slot", "day", "hour", "from_at"):
            days = [at(place * 86400) for _, place in places]
            return [day.date() for day in days] if column.type is Type.DATE else days
        if column.name == "is_pooled":
            return [place == 0 for _, place in places]
        words = _WORDS.get(column.name)
        n_labels = 7 if column.name in ("gpu_pool", "gpu", "model") else 1000
        is_share = "hit_rate" in column.name or "share" in column.name
        value = {
            Type.TEXT: lambda group, _: (
                words[group % len(words)] if words else f"{HOSTILE}{group % n_labels}"
            ),
            Type.TEXT_LIST: lambda *_: [HOSTILE],
            Type.INTEGER: lambda _, draw: 1 + int(50 * draw),
            Type.NUMBER: lambda _, draw: draw if is_share else 10 ** (3 * draw),
            Type.BOOLEAN: lambda _, draw: draw < 0.7,
            Type.INSTANT: lambda group, _: at(group * 60),
        }[column.type]
        draws, is_own = [dice.random() for _ in places], not is_by_run or column.name == "seconds"
        return [value(group, draws[i if is_own else group]) for i, (group, _) in enumerate(places)]

    rows = pl.DataFrame({column.name: values(column) for column in table.columns}, schema=table.schema)
    return rows.sample(n_rows, with_replacement=True, seed=1) if n_rows > 900 else rows


def querying(frames):
    """Runs queries on these gold tables. The others are empty."""
    connection, absent = connected(frames), set(gold_tables()) - set(frames)

    def query(text):
        for name in absent.intersection(tables_named_in(text)):
            add_table(connection, name, catalog.tables()[name].frame())
            absent.remove(name)
        return pl.DataFrame(connection.sql(text))

    return query


def data_of(frames, *only):
    return read_sections(querying(frames), only)


def section_data(name, **gold):
    """The section's other tables are built if they pool those given."""
    section, given = sections()[name], {f"gold.{table}": rows for table, rows in gold.items()}
    pooled = [table for table in section.tables if {*catalog.tables()[table].inputs} <= {*given}]
    query = querying(frames_of([*given, *pooled], given))
    return Data(query(section.query), {key: query(text) for key, text in section.more_queries.items()})


def drawn(name, data):
    """The chart's words and its tooltips."""
    svg = ElementTree.fromstring(
        to_svg(sections()[name].draw(data, WIDE), WIDE, name=name, is_simulated=False)
    )
    words = " ".join(piece for text in svg.findall(".//{*}text") for piece in text.itertext())
    return words, [title.text for title in svg.findall(".//{*}title")]
