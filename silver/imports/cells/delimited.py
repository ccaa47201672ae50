"""Splits CSV and its dialects into cells: any common delimiter, titles, clutter and further headers."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from bronze.files.limits import MAX_LINE_BYTES
from silver.imports.cells.grid import Grid, Rejection
from silver.imports.cells.numbers import unit_named
from silver.imports.cells.slices import N_SLICE_ROWS, PackedColumns, Slices, TextLines, blocks_of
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
    wordy = dict(_wordy_lines(text))
    splits = {}
    for line in set(wordy.values()):
        delimiter = max(DELIMITERS, key=line.count)
        names = [name.strip() for name in cells_of(line.lstrip("\ufeff"), delimiter)]
        if is_header(names):
            splits[line] = (delimiter, names)
    found = {n: Header(n, *splits[line]) for n, line in wordy.items() if line in splits}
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


def _wordy_lines(text: str) -> Iterator[tuple[int, str]]:
    """Those with no figure, each with its number."""
    first = 1
    for block in blocks_of(text):
        lines = pl.Series([text[block]]).str.split("\n").explode().str.strip_chars_end("\r")
        places = (~lines.str.contains(_FIGURE) & (lines.str.len_bytes() < 1 << 16)).arg_true()
        yield from zip((places + first).to_list(), lines.gather(places).to_list(), strict=True)
        first += len(lines)


def _form(header: Header) -> tuple[str, ...]:
    return (header.delimiter, *header.names)


def _sections(lines: TextLines, headers: Sequence[Header]) -> Iterator[tuple[Header, int]]:
    """Each header, and the last line under it."""
    return zip(headers, [*(header.line - 1 for header in headers[1:]), len(lines)], strict=True)


def read_grid(text: str, header: Header) -> Grid:
    return read_grids(text, [header])[0]


def read_grids(text: str, headers: Sequence[Header]) -> list[Grid]:
    """A grid for each distinct header, with all the rows under it."""
    lines = _lines(text)
    sections: dict[tuple[str, ...], list[tuple[Header, int]]] = {}
    for header, end in _sections(lines, headers):
        sections.setdefault(_form(header), []).append((header, end))
    return [
        _grid(chain.from_iterable(_rows(lines, *section) for section in own), own[0][0])
        for own in sections.values()
    ]


def _grid(rows: Iterator[tuple[int, int, str]], header: Header) -> Grid:
    width = _width(header)
    names, is_first = header.names[:width], True
    slices, lines = Slices(), pl.Series("line", dtype=pl.Int64)
    rejections: list[Rejection] = []
    while some := list(islice(rows, N_SLICE_ROWS)):
        numbers, _, joined = zip(*some, strict=True)
        frame = pl.DataFrame({"line": numbers, "row": joined}, schema={"line": pl.Int64, "row": pl.String})
        frame = _without_clutter(frame, header)
        if is_first and frame.height:
            is_first = False
            if units := _units_in(frame["row"][0]):
                names = [f"{name} ({units[n]})" if n in units else name for n, name in enumerate(names)]
                frame = frame.slice(1)
        frame = _with_faults(frame, header)
        rejections += frame.drop_nulls("fault").select("line", "fault").rows()
        frame = frame.filter(pl.col("fault").is_null())
        cells = frame["row"].str.split_exact(_BREAK, width).struct.unnest()
        stripped = (pl.nth(n).str.strip_chars().replace("", None).alias(str(n)) for n in range(width))
        slices.add(cells.select(stripped), frame.height)
        lines.append(frame["line"])
    return Grid(PackedColumns(names, slices), lines, rejections, header.delimiter, header.line)


def _without_clutter(frame: pl.DataFrame, header: Header) -> pl.DataFrame:
    row = pl.col("row")
    is_header = row.str.contains(
        rf"^[ \x{{feff}}]*{f' *{_BREAK} *'.join(map(pl.escape_regex, header.names))} *$"
    )
    return frame.filter(~row.str.contains(_CLUTTER), ~is_header)


def _with_faults(frame: pl.DataFrame, header: Header) -> pl.DataFrame:
    row, width = pl.col("row"), _width(header)
    is_summary = frame["row"].str.contains(_SUMMARY)
    if is_summary.any():
        is_summary &= ~(frame["row"].str.contains(_MOMENT) & frame["row"].str.contains(_OUTCOME))
    n_cells = row.str.count_matches(_BREAK, literal=True) + 1
    n_filled = row.str.strip_chars_end(_BREAK + " ").str.count_matches(_BREAK, literal=True) + 1
    return frame.with_columns(
        fault=pl.when(is_summary)
        .then(pl.lit(TOTALS))
        .when((n_cells < width) | (n_filled > len(header.names)))
        .then(pl.format(f"it has {{}} cells where the header has {width}", n_cells))
    )


def without_columns(
    text: str, header: Header, is_dropped: Callable[[str], bool], later: Sequence[Header] = ()
) -> str:
    """The table with some columns emptied, under `later` headers too. Every row stays on its line."""
    headers = [header, *later]
    if not any(is_dropped(name) for each in headers for name in each.names):
        return text
    lines, output = _lines(text), io.StringIO()
    output.writelines(f"{lines[index]}\n" for index in range(header.line - 1))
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


def _lines(text: str) -> TextLines:
    return TextLines(text, lambda block: block.replace("\r", "").replace(_BREAK, " "))


def _width(header: Header) -> int:
    return max((n + 1 for n, name in enumerate(header.names) if name), default=0)


def _rows(lines: TextLines, header: Header, end: int) -> Iterator[tuple[int, int, str]]:
    """Each row's first line, its number of lines, and its cells."""
    index = header.line
    while index < end:
        if '"' in (line := lines[index]):
            n_lines, cells = _quoted_row(lines, index, header)
            yield index + 1, n_lines, _BREAK.join(cells)
            index += n_lines
        else:
            yield index + 1, 1, line.replace(header.delimiter, _BREAK)
            index += 1


def _quoted_row(lines: TextLines, index: int, header: Header) -> tuple[int, list[str]]:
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
