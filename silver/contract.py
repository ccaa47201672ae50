"""The table contract. A table is declared once; its build order, asset, checks and docs follow from it.

Any module of `silver` or `gold` declares tables by binding `Table` objects at its top level.
"""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from bronze.observation import Kind, Landed


class Type(Enum):
    """A column's type; the value is DuckDB's name for it."""

    TEXT = "varchar"
    INTEGER = "bigint"
    NUMBER = "double"
    BOOLEAN = "boolean"
    INSTANT = "timestamptz"
    DATE = "date"
    TEXT_LIST = "varchar[]"


TEXT, INTEGER, NUMBER, BOOLEAN, INSTANT, DATE, TEXT_LIST = Type

POLARS_TYPES: dict[Type, pl.DataType] = {
    TEXT: pl.String(),
    INTEGER: pl.Int64(),
    NUMBER: pl.Float64(),
    BOOLEAN: pl.Boolean(),
    INSTANT: pl.Datetime("us", "UTC"),
    DATE: pl.Date(),
    TEXT_LIST: pl.List(pl.String),
}

# The first pattern that a column's name matches gives its unit.
UNITS = {
    r"usd_per_hour": "USD/h",
    r"gib_per_s": "GiB/s",
    r"_per_s($|_)": "1/s",
    r"(^|_)usd($|_)": "USD",
    r"_gib($|_)": "GiB",
    r"_ms($|_)": "ms",
    r"_s($|_)|^seconds$": "s",
    r"_percent($|_)": "%",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    meaning: str

    @property
    def unit(self) -> str | None:
        if self.type is INSTANT:
            return "UTC"
        units = (unit for pattern, unit in UNITS.items() if re.search(pattern, self.name))
        return next(units, None) if self.type in (NUMBER, INTEGER) else None

    def described(self, meaning: str) -> "Column":
        return replace(self, meaning=meaning)


IS_SIMULATED = Column("is_simulated", BOOLEAN, "True where the row comes from the emulator, not from Runpod.")

# Where a row was read. `trace` follows these back to bronze.
SOURCE_COLUMNS = (
    Column("source_file", TEXT, "The landed file's origin: its path, or the poll or campaign that wrote it."),
    Column("source_sha256", TEXT, "The landed file's name in bronze."),
    Column("source_line", INTEGER, "The line in that file, from 1."),
)

Frames = Mapping[str, pl.DataFrame]
LazyFrames = Mapping[str, pl.LazyFrame]


@dataclass(frozen=True, eq=False)
class Extract:
    """Reads a piece of bronze into frames, keyed by table name. Several tables may share one.

    A file's rows must not depend on which other files share its piece. A table left out has no rows.
    """

    kinds: tuple[Kind, ...]
    read: Callable[[Sequence[Landed]], Frames]
    # False for a step that reads only what the ledger says, whose work does not grow with the files' size.
    reads_content: bool = True
    # A key of the landed settings that its rows depend on. Each file is given that key's value.
    setting: str | None = None


@dataclass(frozen=True, eq=False)
class Derive:
    """Computes frames, keyed by table name, from other tables. Several tables may share one.

    With `by`, a text column of every input and output, each group's rows depend on that group alone,
    and a build passes only the groups that changed, a batch at a time.

    `by_group` promises the same of a column of each output and of some inputs. The other inputs are passed
    whole, and a change to one of them redoes all, unless `look_ups` names the column by which the first
    output's rows look it up. Where rows with no group may bear on any group, `are_alone` is given the changed
    groups' rows, old and new, and then the inputs' rows with no group. False redoes all.

    `are_apart` is for a step that makes one partitioned table. It is given the rows that the first input
    gained, and the earlier ones. True promises that each part gives alone what it gives beside the other,
    and a build then passes only the new rows. Any other change redoes all.

    An input comes in the order of its key, unless it is in `unordered`, which saves sorting a large one.
    """

    inputs: tuple[str, ...]
    compute: Callable[[LazyFrames], Frames]
    by: str | None = None
    are_apart: Callable[[pl.DataFrame, pl.LazyFrame], bool] | None = None
    unordered: tuple[str, ...] = ()
    by_group: Mapping[str, str] = field(default_factory=dict)
    look_ups: Mapping[str, str] = field(default_factory=dict)
    are_alone: Callable[[LazyFrames, LazyFrames], bool] | None = None


@dataclass(frozen=True, eq=False)
class Sql:
    """A query in a file. Its inputs are the tables that it names.

    `by_day` gives a time column of each input and of the table itself. It promises that a UTC day's rows
    depend on that day's input alone, and a build then starts from the first day that changed.

    `by_group` gives an SQL expression over the table itself and over some inputs. It promises that a group's
    rows depend on no other group's rows of those inputs, and a build then redoes only the groups that
    changed. Null is a group too. An input in `look_ups` is read whole, and has a query for the groups that
    depend on its `changed` rows. A change to any other input redoes all. `look_back` bounds a look-up: it
    has a condition that holds for each `selected` row that the groups from `FIRST_CHANGED` onward need.
    Where the expression is `hour_of(column)` or `day_of(column)`, files of other times are not opened.
    """

    path: Path
    by_day: Mapping[str, str] = field(default_factory=dict)
    # An input without whose rows the query has none, so that it need not be planned.
    needs: str | None = None
    by_group: Mapping[str, str] = field(default_factory=dict)
    look_ups: Mapping[str, str] = field(default_factory=dict)
    look_back: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return tables_named_in(self.text)


FIRST_CHANGED = "(select min(_group) from changed_groups)"

Step = Extract | Derive | Sql


def sql_beside(module_file: str, **options: Any) -> Sql:
    """The query with the declaring module's name: `sql_beside(__file__)`."""
    return Sql(Path(module_file).with_suffix(".sql"), **options)


def tables_named_in(sql: str) -> tuple[str, ...]:
    code = re.sub(r"--[^\n]*|'[^']*'", "", sql)
    return tuple(sorted(set(re.findall(r"\b(?:silver|gold)\.[a-z_0-9]+", code))))


def code_file(step: Step) -> Path:
    if isinstance(step, Sql):
        return step.path
    function = step.read if isinstance(step, Extract) else step.compute
    return Path(str(sys.modules[function.__module__].__file__))


@dataclass(frozen=True)
class Check:
    """A promise about a table, as a query for the rows that break it."""

    name: str
    promise: str
    offenders: str
    # A warning is news about the data; any other failure is a fault in the table.
    is_warning: bool = False
    # A query over `offenders` that gives a sentence for each finding, worst first. Dagster shows them.
    sentences: str = ""


@dataclass(frozen=True)
class Lineage:
    """The rows of another table that stand behind a row. `trace` follows these."""

    table: str
    # An SQL condition on `answer`, the row asked about, and `source`, a row of `table`.
    condition: str


class Subject(Enum):
    """What a table is about. Listings and Dagster's groups follow this order; the value is a heading."""

    ENDPOINTS = "Endpoints: how long callers wait, and why"
    DECISIONS = "Decisions: what to change, and whether it worked"
    COSTS = "Costs"
    COLD_STARTS = "Cold starts"
    BOOTS = "Boots"
    FLASHBOOT = "FlashBoot"
    BENCHMARKS = "Benchmarks"
    OTHER = "Other answers"
    FLEET = "Fleet: the provider's own history"
    SOURCES = "Sources: what was landed, and what could not be read"
    INTERMEDIATE = "Intermediate: steps on the way to the tables above"

    @property
    def word(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Table:
    # With its layer: "silver.boots".
    name: str
    # Completes "One row per …".
    grain: str
    key: tuple[str, ...]
    step: Step
    columns: tuple[Column, ...] = field(repr=False)
    checks: tuple[Check, ...] = field(default=(), repr=False)
    lineage: tuple[Lineage, ...] = field(default=(), repr=False)
    # Name one for a table that people query. `listed_under` has the default.
    subject: Subject | None = None
    # An SQL `order by` list that puts the telling rows first in a preview. The default is the newest first.
    worst_first: str = field(default="", repr=False)
    # True for one that has rows even in an empty lake. A step whose other inputs are all empty is not run.
    has_defaults: bool = field(default=False, repr=False)
    # A time column by which a large table is cut into files. `by_day` and `by_group` need one.
    partition_by: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        names = [column.name for column in self.stored_columns]
        if faulty := {name for name in names if names.count(name) > 1} | (set(self.key) - set(names)):
            raise ValueError(f"{self.name} declares {sorted(faulty)} twice, or only in its key")

    @property
    def layer(self) -> str:
        return self.name.partition(".")[0]

    @property
    def listed_under(self) -> Subject:
        return self.subject or (Subject.OTHER if self.layer == "gold" else Subject.INTERMEDIATE)

    @property
    def short_name(self) -> str:
        return self.name.partition(".")[2]

    @property
    def inputs(self) -> tuple[str, ...]:
        return () if isinstance(self.step, Extract) else self.step.inputs

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        """The build adds `is_simulated` to every table, so that no step can forget it."""
        return (*self.columns, IS_SIMULATED)

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: POLARS_TYPES[column.type] for column in self.columns})

    @property
    def all_checks(self) -> tuple[Check, ...]:
        key = ", ".join(f'"{name}"' for name in self.key)
        offenders = f"select {key} from {self.name} group by all having count(*) > 1"
        unique = Check("key_is_unique", f"There is one row per {self.grain}.", offenders)
        return (unique, *self.checks) if self.key else self.checks

    def column(self, name: str) -> Column:
        return {column.name: column for column in self.stored_columns}[name]

    def frame(self, rows: Sequence[Mapping[str, Any]] = ()) -> pl.DataFrame:
        """Rows as a typed frame. A column that a row leaves out is null."""
        if unknown := set().union(*rows) - set(self.schema):
            raise ValueError(f"{self.name} has no column {sorted(unknown)}")
        return pl.from_dicts(list(rows), schema=self.schema) if rows else self._empty.clone()

    @cached_property
    def _empty(self) -> pl.DataFrame:
        return self.schema.to_frame()
