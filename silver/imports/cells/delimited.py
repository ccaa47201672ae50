"""CSV and its dialects: any common delimiter, with titles above the header and clutter below it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from bronze.files.limits import MAX_LINE_BYTES
from silver.imports.cells.grid import Grid, Rejection
from silver.imports.cells.numbers import unit_named

DELIMITERS = (",", ";", "\t", "|")
MAX_TITLE_LINES = 50
MAX_ROW_LINES = 2000

# Stands between cells once quotes are resolved, so that Polars can split a million rows at once.
_BREAK = "\x1f"
_CLUTTER = r"^(?:[\s\x1f]*$|\s*```|#(?:[^\x1f]*$| )|[\s\x1f:]*-{3}[\s\x1f:-]*$)"
_SUMMARY = r"(?i)(?:^|\x1f) *(?:(?:grand |sub)?totals?|sum|summe|average|mean|median):? *(?:\x1f|$)"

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


def read_grid(text: str, header: Header) -> Grid:
    width = _width(header)
    numbers, rows = [], []
    for number, _, joined in _rows(_lines(text), header):
        numbers.append(number)
        rows.append(joined)
    frame = pl.DataFrame({"line": numbers, "row": rows}, schema={"line": pl.Int64, "row": pl.String})
    del numbers, rows

    row = pl.col("row")
    is_header = row.str.contains(
        rf"^[ \x{{feff}}]*{f' *{_BREAK} *'.join(map(pl.escape_regex, header.names))} *$"
    )
    frame = frame.filter(~row.str.contains(_CLUTTER), ~is_header)
    names = header.names[:width]
    if frame.height and (units := _units_in(frame["row"][0])):
        names = [f"{name} ({units[n]})" if n in units else name for n, name in enumerate(names)]
        frame = frame.slice(1)

    n_cells = row.str.count_matches(_BREAK, literal=True) + 1
    n_filled = row.str.strip_chars_end(_BREAK + " ").str.count_matches(_BREAK, literal=True) + 1
    frame = frame.with_columns(
        fault=pl.when(row.str.contains(_SUMMARY))
        .then(pl.lit("it is a row of totals"))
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


def without_columns(text: str, header: Header, is_dropped: Callable[[str], bool]) -> str:
    """The table with some columns emptied. Every row stays on its line."""
    dropped = {n for n, name in enumerate(header.names) if is_dropped(name)}
    if not dropped:
        return text
    lines, width, output = _lines(text), _width(header), io.StringIO()
    output.writelines(f"{line}\n" for line in lines[: header.line])
    writer = csv.writer(output, delimiter=header.delimiter, lineterminator="\n")
    for _, n_lines, row in _rows(lines, header):
        cells = [cell.replace("\n", " ") for cell in row.split(_BREAK)]
        if re.match(_CLUTTER, row) or [cell.strip() for cell in cells] == header.names:
            cells = []
        elif len(cells) < width or any(map(str.strip, cells[len(header.names) :])):
            # In a broken row, any cell may be the one to drop.
            cells = ["?"] * len(cells)
        writer.writerow("" if n in dropped and cell != "?" else cell for n, cell in enumerate(cells))
        output.write("\n" * (n_lines - 1))
    return output.getvalue()


def _lines(text: str) -> list[str]:
    return text.replace("\r", "").replace(_BREAK, " ").removesuffix("\n").split("\n")


def _width(header: Header) -> int:
    return max((n + 1 for n, name in enumerate(header.names) if name), default=0)


def _rows(lines: list[str], header: Header) -> Iterator[tuple[int, int, str]]:
    """Each row's first line, its number of lines, and its cells."""
    index = header.line
    while index < len(lines):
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
