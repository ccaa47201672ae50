"""From a grid of text to typed rows. A row with a cell that cannot be read is set aside."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, POLARS_TYPES
from silver.imports.cells.grid import Grid, Reading
from silver.imports.cells.instants import Times
from silver.imports.cells.layout import Layout, Match, is_duration, plain_name
from silver.imports.cells.numbers import DecimalMarks, in_seconds, parse_number, plain_numbers, unit_named
from silver.imports.cells.words import KEYWORDS, flag, is_nothing, narrow, tidy
from silver.imports.options import ReadOptions, UnclearTableError

# Up to this many rows, Python reads every cell sooner than Polars can be asked.
FEW_ROWS = 300
# Clocks of two machines are compared, so this may come out below zero.
_SIGNED = ("before_container_s",)


@dataclass(frozen=True)
class _Source:
    header: str
    cells: pl.Series
    match: Match


@dataclass(frozen=True)
class _Parser:
    one: Callable[[str], Any]
    # The plain cells all at once, with null for the others. It agrees with `one`.
    plain: Callable[[], pl.Series] | None = None


def typed_rows(grid: Grid, layout: Layout, options: ReadOptions) -> Reading:
    """Raises `UnclearTableError`."""
    matches = _matches(grid, layout, options)
    numeric = (grid.cells(number) for number, match in matches if match.column.type in (NUMBER, INTEGER))
    marks = DecimalMarks(numeric, grid.delimiter, options.decimal)
    columns: dict[str, pl.Series] = {}
    faults: dict[int, str] = {}
    notes = []
    for number, match in matches:
        name = match.column.name
        # Records of JSON may each spell a name their own way. A table has one best column.
        if name in columns and grid.delimiter:
            continue
        source = _Source(*grid.columns[number], match)
        times = Times(source.cells, options, is_utc="utc" in plain_name(source.header))
        values, unread = _convert(source, _parser(source, marks, times, options), grid.lines)
        if source.match.is_doubtful and values.null_count() == len(values):
            notes += [f"the column {source.header} does not hold {name}, and was left out"] * bool(unread)
            continue
        if name in columns:
            unread = {row: fault for row, fault in unread.items() if columns[name][row] is None}
            values = columns[name].fill_null(values)
        columns[name] = values.alias(name).rechunk()
        faults = unread | faults
        if times.has_assumed_utc:
            notes.append(f"{source.header} names no time zone, and was read as UTC: if not, give --timezone")

    is_empty = pl.all_horizontal(True, *(pl.col(name).is_null() for name in columns))
    rows = pl.DataFrame({**columns, "source_line": grid.lines.rechunk()}).with_row_index("record_index")
    empty = rows.filter(is_empty)["record_index"]
    faults = dict.fromkeys(empty, "it has none of the columns that are read") | faults
    rejections = [(grid.lines[row], fault) for row, fault in faults.items()]
    if faults:
        rows = rows.filter(~pl.col("record_index").is_in(list(faults)))
    return Reading(rows, sorted([*grid.rejections, *rejections]), notes)


def _matches(grid: Grid, layout: Layout, options: ReadOptions) -> list[tuple[int, Match]]:
    """The columns that are ours, by their number, the best first."""
    names = grid.names
    matches = [(n, match) for n, name in enumerate(names) if (match := layout.match(name, options.mapping))]
    firsts: dict[str, int] = {}
    for number, _ in matches if grid.delimiter else ():
        first = firsts.setdefault(plain_name(names[number]), number)
        if first != number and not grid.cells(first).equals(grid.cells(number)):
            raise UnclearTableError(f"two columns are named {names[number]}: rename one", grid.header_line)
    return sorted(matches, key=lambda found: (found[1].rank, found[1].unit is None, names[found[0]]))


def _convert(source: _Source, parser: _Parser, lines: pl.Series) -> tuple[pl.Series, dict[int, str]]:
    """The values, and the fault of each row that has one. Each distinct cell is read once."""
    cells, kind = source.cells, POLARS_TYPES[source.match.column.type]
    is_short = len(cells) <= FEW_ROWS
    plain = parser.plain().cast(kind) if parser.plain and not is_short else None
    others = cells if plain is None else cells.filter(plain.is_null())
    values: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for cell in dict.fromkeys((others if is_short else others.unique(maintain_order=True)).to_list()):
        if cell is None or is_nothing(text := tidy(cell)):
            continue
        try:
            values[cell] = parser.one(text)
        except ValueError as error:
            faults[cell] = f"{source.header} '{text[:60]}' {error}"
            if isinstance(error, UnclearTableError):
                raise UnclearTableError(faults[cell], lines.filter(cells == cell)[0]) from None

    if is_short:
        converted = pl.Series([values.get(cell) for cell in cells.to_list()], dtype=kind)
    elif plain is not None and not values:
        converted = plain
    else:
        old, new = pl.Series(list(values), dtype=pl.String), pl.Series(list(values.values()), dtype=kind)
        converted = cells.replace_strict(old, new, default=None, return_dtype=kind)
        converted = converted if plain is None else plain.fill_null(converted)
    if not faults:
        return converted, {}
    rows = cells.is_in(list(faults)).arg_true()
    return converted, {row: faults[cell] for row, cell in zip(rows, cells.gather(rows), strict=True)}


def _parser(source: _Source, marks: DecimalMarks, times: Times, options: ReadOptions) -> _Parser:
    column, cells = source.match.column, source.cells
    if column.type is INSTANT:
        return _Parser(lambda text: times.parse(narrow(text)), times.plain)
    if column.type is INTEGER:
        return _Parser(lambda text: _count(text, marks), lambda: _matching(cells, r"^[0-9]{1,15}$"))
    if is_duration(column):
        return _duration_parser(source, marks, source.match.unit or unit_named(options.unit or ""))
    if column.type is NUMBER:
        return _Parser(lambda text: _amount(text, marks), lambda: plain_numbers(cells, marks))
    if column.type is BOOLEAN:
        return _Parser(flag)
    if column.name in KEYWORDS:
        return _Parser(KEYWORDS[column.name])
    if source.match.is_doubtful and column.name.endswith("_id"):
        # A row's number would pass for the same job in every file.
        return _Parser(lambda text: None if text.isdigit() and len(text) < 9 else text)
    return _Parser(str, lambda: _matching(cells, r"^[0-9A-Za-z][ -~]{4,}$"))


def _matching(cells: pl.Series, pattern: str) -> pl.Series:
    is_plain = cells.str.contains(pattern)
    return cells if is_plain.all() else pl.select(pl.when(is_plain).then(cells)).to_series()


def _duration_parser(source: _Source, marks: DecimalMarks, unit: float | None) -> _Parser:
    def one(text: str) -> float:
        value, written = parse_number(narrow(text), marks)
        if written and not unit_named(written):
            raise ValueError("is not a duration")
        if value < 0 and source.match.column.name not in _SIGNED:
            raise ValueError("is negative")
        if not (cell_unit := unit_named(written) or unit):
            raise UnclearTableError("has no unit: give --unit s or --unit ms")
        return in_seconds(value, cell_unit)

    def plain() -> pl.Series:
        assert unit
        numbers = plain_numbers(source.cells, marks)
        # Polars would multiply by the reciprocal of a lone divisor, which rounds differently.
        return (
            numbers / pl.repeat(round(1 / unit), len(numbers), eager=True).rechunk()
            if unit < 1
            else numbers * unit
        )

    return _Parser(one, plain if unit else None)


def _amount(text: str, marks: DecimalMarks) -> float:
    value, unit = parse_number(narrow(text), marks)
    if unit.isalpha() and unit.lower() not in ("usd", "tokens"):
        raise ValueError("is not a plain number")
    if value < 0:
        raise ValueError("is negative")
    return value


def _count(text: str, marks: DecimalMarks) -> int:
    value = _amount(text, marks)
    if not value.is_integer() or value > 1e15:
        raise ValueError("is not a whole number")
    return int(value)
