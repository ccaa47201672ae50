"""An Excel workbook's sheets, as CSV."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from typing import IO

from bronze.files.limits import MIB, UnreadableFileError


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
                found.append((sheet.title, b"".join(_as_csv(sheet.iter_rows(values_only=True)))))
    except Exception as error:
        # openpyxl raises whatever its XML parser or its own code ran into.
        raise UnreadableFileError(name, f"the workbook is damaged ({error}): save it again") from None
    return [(title, content) for title, content in found if content.strip(b'\n,"')]


def _as_csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    width = 0
    for row in rows:
        cells = [_as_text(value) for value in row]
        while cells and not cells[-1]:
            cells.pop()
        # A sheet leaves out a row's last empty cells; in CSV that would be a row cut short.
        width = max(width, len(cells))
        writer.writerow(cells + [""] * (width - len(cells)) if cells else [])
        if text.tell() > MIB:
            yield text.getvalue().encode(errors="replace")
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode(errors="replace")


def _as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    return "" if value is None else str(value).replace("\r", "").replace("\n", " ")
