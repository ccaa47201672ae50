"""An Excel workbook's sheets, as CSV."""

import csv
import io
import warnings
from collections.abc import Iterable
from datetime import date, time, timedelta
from typing import IO

from bronze.files.limits import MAX_TABLE_BYTES, MIB, UnreadableFileError

# Excel's own limit on rows.
MAX_ROWS = 1 << 20
MAX_CELLS = 50_000_000


def sheets(name: str, file: IO[bytes]) -> list[tuple[str, bytes]]:
    """The title and content of each sheet that has any. A row's line is its number in the sheet."""
    import openpyxl

    try:
        with warnings.catch_warnings():
            # They concern styles and extensions, which are not read.
            warnings.simplefilter("ignore", UserWarning)
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            found = []
            for sheet in workbook.worksheets:
                # Some programs record a wrong size, which would hide rows.
                sheet.reset_dimensions()
                found.append((sheet.title, _as_csv(sheet.iter_rows(values_only=True))))
    except Exception as error:
        # openpyxl raises whatever its XML parser or its own code ran into.
        raise UnreadableFileError(name, f"the workbook cannot be read ({error}): save it as CSV") from None
    return [(title, content) for title, content in found if content.strip(b'\n,"')]


def _as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    width = n_cells = 0
    for number, row in enumerate(rows, 1):
        cells = [_as_text(value) for value in row]
        n_cells += max(width, len(cells))
        if number > MAX_ROWS or n_cells > MAX_CELLS:
            raise ValueError(f"a sheet has over {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
        while cells and not cells[-1]:
            cells.pop()
        # A sheet leaves out a row's last empty cells; in CSV that would be a row cut short.
        width = max(width, len(cells))
        writer.writerow(cells + [""] * (width - len(cells)) if cells else [])
        if text.tell() > MAX_TABLE_BYTES:
            raise ValueError(f"a sheet holds over {MAX_TABLE_BYTES // MIB} MiB")
    return text.getvalue().encode(errors="replace")


def _as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    return "" if value is None else str(value).replace("\r", "").replace("\n", " ")
