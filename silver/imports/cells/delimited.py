"""Splits CSV and its dialects into cells: any common delimiter, titles, clutter and further headers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from bronze.files.limits import MAX_LINE_BYTES
from silver.imports.cells.grid import Grid, Rejection
from silver.imports.cells.numbers import unit_named
from silver.imports.cells.totals import TOTALS

DELIMITERS = (",", ";", "\t", "|")
MAX_TITLE_LINES = 50
MAX_ROW_LINES = 2000

# Stands between cells once quotes are resolved, so that Polars can split a million rows at once.
_BREAK = "\x1f"
_CLUTTER = r"^(?:[\s\x1f]*$|\s*```|#(?:[^\x1f]*$| )|[\s\x1f:]*-{3}[\s\x1f:-]*$)"
_SUMMARY = r"(?i)(?:^|\x1f) *(?:(?:grand |sub)?totals?|sum|summe|average|mean|median):? *(?:\x1f|$)"
# A request may be named `sum`, and no row of totals has both a moment and an outcome.
_MOMENT, _OUTCOME = r"\d[T ]\d\d?:\d\d", r"(?i)(?:^|\x1f) *(?:completed|failed|ok|success) *(?:\x1f|$)"
# A cell that is a number or a time, which no header has.
_FIGURE = r'(?:^|[,;\t|])[ "]*[0-9][0-9.:TZ +/-]*"?(?:[,;\t|]|$)'

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


def find_header(text: str, score: Callable[[Sequence[str]], int]) -> Header | None:
    """The line and delimiter whose names score highest, if any scores at all."""
    best, best_score = None, 0
    for number, line in enumerate(text[: 1 << 16].split("\n")[:MAX_TITLE_LINES], 1):
        for delimiter in [delimiter for delimiter in DELIMITERS if delimiter in line] or [","]:
            names = [name.strip() for name in cells_of(line, delimiter)]
            if (found := score(names)) > best_score:
                best, best_score = Header(number, delimiter, names), found
    return best


def cells_of(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True), [])


def all_headers(text: str, known: Header, is_header: Callable[[Sequence[str]], bool]) -> list[Header]:
    """`known`, and each other line where the columns change, as they do in files that were joined."""
    lines = pl.Series([text]).str.split("\n").explode().str.strip_chars_end("\r")
    numbers = (~lines.str.contains(_FIGURE) & (lines.str.len_bytes() < 1 << 16)).arg_true()
    wordy = lines.gather(numbers)
    splits = {}
    for line in wordy.unique():
        delimiter = max(DELIMITERS, key=line.count)
        names = [name.strip() for name in cells_of(line.lstrip("\ufeff"), delimiter)]
        if is_header(names):
            splits[line] = (delimiter, names)
    found = {
        n + 1: Header(n + 1, *splits[line]) for n, line in zip(numbers, wordy, strict=True) if line in splits
    }
    found[known.line] = known
    if all(_form(header) == _form(known) for header in found.values()):
        return [found[min(found)]]

    plain, headers = _lines(text), [found[min(found)]]
    index = headers[0].line
    while index < len(plain):
        header = found.get(index + 1)
        if header and _form(header) != _form(headers[-1]):
            headers.append(header)
        # A line inside a quoted cell is no header.
        index += _quoted_row(plain, index, headers[-1])[0] if not header and '"' in plain[index] else 1
    return headers


def _form(header: Header) -> tuple[str, ...]:
    return (header.delimiter, *header.names)


def _sections(lines: list[str], headers: Sequence[Header]) -> Iterator[tuple[Header, int]]:
    """Each header, and the last line under it."""
    return zip(headers, [*(header.line - 1 for header in headers[1:]), len(lines)], strict=True)


def read_grid(text: str, header: Header) -> Grid:
    return read_grids(text, [header])[0]


def read_grids(text: str, headers: Sequence[Header]) -> list[Grid]:
    """A grid for each distinct header, with all the rows under it."""
    return [_grid(frame, header) for header, frame in _joined_rows(_lines(text), headers)]


def _joined_rows(lines: list[str], headers: Sequence[Header]) -> list[tuple[Header, pl.DataFrame]]:
    found: dict[tuple[str, ...], tuple[Header, list[int], list[str]]] = {}
    for header, end in _sections(lines, headers):
        _, numbers, rows = found.setdefault(_form(header), (header, [], []))
        for number, _, joined in _rows(lines, header, end):
            numbers.append(number)
            rows.append(joined)
    schema = {"line": pl.Int64, "row": pl.String}
    return [
        (header, pl.DataFrame({"line": numbers, "row": rows}, schema=schema))
        for header, numbers, rows in found.values()
    ]


def _grid(frame: pl.DataFrame, header: Header) -> Grid:
    width = _width(header)
    row = pl.col("row")
    is_header = row.str.contains(
        rf"^[ \x{{feff}}]*{f' *{_BREAK} *'.join(map(pl.escape_regex, header.names))} *$"
    )
    frame = frame.filter(~row.str.contains(_CLUTTER), ~is_header)
    names = header.names[:width]
    if frame.height and (units := _units_in(frame["row"][0])):
        names = [f"{name} ({units[n]})" if n in units else name for n, name in enumerate(names)]
        frame = frame.slice(1)

    is_summary = frame["row"].str.contains(_SUMMARY)
    if is_summary.any():
        is_summary &= ~(frame["row"].str.contains(_MOMENT) & frame["row"].str.contains(_OUTCOME))
    n_cells = row.str.count_matches(_BREAK, literal=True) + 1
    n_filled = row.str.strip_chars_end(_BREAK + " ").str.count_matches(_BREAK, literal=True) + 1
    frame = frame.with_columns(
        fault=pl.when(is_summary)
        .then(pl.lit(TOTALS))
        .when((n_cells < width) | (n_filled > len(header.names)))
        .then(pl.format(f"it has {{}} cells where the header has {width}", n_cells))
    )
    rejections: list[Rejection] = frame.drop_nulls("fault").select("line", "fault").rows()
    frame = frame.filter(pl.col("fault").is_null())
    cells = frame["row"].str.split_exact(_BREAK, width).struct.unnest().drop(f"field_{width}")
    columns = cells.select(pl.all().str.strip_chars().replace("", None))
    return Grid(
        list(zip(names, columns, strict=True)), frame["line"], rejections, header.delimiter, header.line
    )


def without_columns(
    text: str, header: Header, is_dropped: Callable[[str], bool], later: Sequence[Header] = ()
) -> str:
    """The table with some columns emptied, under `later` headers too. Every row stays on its line."""
    headers = [header, *later]
    if not any(is_dropped(name) for each in headers for name in each.names):
        return text
    lines, output = _lines(text), io.StringIO()
    output.writelines(f"{line}\n" for line in lines[: header.line - 1])
    for each, end in _sections(lines, headers):
        output.write(f"{lines[each.line - 1]}\n")
        _write_rows(output, _rows(lines, each, end), each, is_dropped)
    return output.getvalue()


def _write_rows(
    output: io.StringIO,
    rows: Iterator[tuple[int, int, str]],
    header: Header,
    is_dropped: Callable[[str], bool],
) -> None:
    dropped, width = {n for n, name in enumerate(header.names) if is_dropped(name)}, _width(header)
    writer = csv.writer(output, delimiter=header.delimiter, lineterminator="\n")
    for _, n_lines, row in rows:
        cells = [cell.replace("\n", " ") for cell in row.split(_BREAK)]
        if re.match(_CLUTTER, row) or [cell.strip() for cell in cells] == header.names:
            cells = []
        elif len(cells) < width or any(map(str.strip, cells[len(header.names) :])):
            # In a broken row, any cell may be the one to drop.
            cells = ["?"] * len(cells)
        writer.writerow("" if n in dropped and cell != "?" else cell for n, cell in enumerate(cells))
        output.write("\n" * (n_lines - 1))


def _lines(text: str) -> list[str]:
    return text.replace("\r", "").replace(_BREAK, " ").removesuffix("\n").split("\n")


def _width(header: Header) -> int:
    return max((n + 1 for n, name in enumerate(header.names) if name), default=0)


def _rows(lines: list[str], header: Header, end: int) -> Iterator[tuple[int, int, str]]:
    """Each row's first line, its number of lines, and its cells."""
    index = header.line
    while index < end:
        if '"' in lines[index]:
            n_lines, cells = _quoted_row(lines, index, header)
            yield index + 1, n_lines, _BREAK.join(cells)
            index += n_lines
        else:
            yield index + 1, 1, lines[index].replace(header.delimiter, _BREAK)
            index += 1


def _quoted_row(lines: list[str], index: int, header: Header) -> tuple[int, list[str]]:
    """A quote that is never closed spoils one line, not the rest of the file."""
    following = (f"{lines[n]}\n" for n in range(index, min(index + MAX_ROW_LINES, len(lines))))
    reader = csv.reader(following, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if reader.line_num == 1 or len(cells) == len(header.names):
            return reader.line_num, cells
    except csv.Error:
        pass
    return 1, cells_of(lines[index][:MAX_LINE_BYTES], header.delimiter)


def _units_in(row: str) -> dict[int, str] | None:
    """The units of time in a row that holds only units."""
    cells = [cell.strip(" ()[]") for cell in row.split(_BREAK)]
    units = {n: cell for n, cell in enumerate(cells) if unit_named(cell)}
    return units if units and not re.search(r"\d", row) else None
