"""The cost-against-wait chart as a file."""

import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from pipelines.output_files import refuse_to_overwrite

if TYPE_CHECKING:
    from dashboards.section import Drawing

SUFFIXES = (".svg", ".png", ".html")
# It also tells an earlier chart from someone else's file.
HEADING = "Cost against wait, by scaling policy"
_PNG_START = b"\x89PNG\r\n\x1a\n"
_HEADING_ROWS = 40
_WIDEST_PX = 10_000


def check_path(path: Path, arrivals: str | None) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MisuseError(f"--chart {path}: end the name with {', '.join(SUFFIXES)}")
    if arrivals and path.exists() and Path(arrivals).exists() and path.samefile(arrivals):
        raise MisuseError(f"--chart {path} would overwrite the arrivals: name another file")
    refuse_to_overwrite(path, "whatif --chart", _is_ours)


def _is_ours(head: bytes) -> bool:
    """An empty file, as `mktemp` leaves, counts too."""
    if head.startswith(_PNG_START):
        return _shows_the_heading(head)
    is_markup = head.startswith((b"<svg ", b"<!doctype html>"))
    return not head or (is_markup and f">{HEADING}</text>".encode() in head[:1000])


def _shows_the_heading(png: bytes) -> bool:
    """A PNG holds no text, so its top rows are compared with the heading drawn afresh."""
    from dashboards.export import PNG_SCALE, to_png, with_heading

    width = int.from_bytes(png[16:20])

    def top_rows(image: bytes) -> bytes:
        # A row is one byte, and then four for each pixel.
        n_bytes = _HEADING_ROWS * (1 + 4 * width)
        return zlib.decompressobj().decompress(image.partition(b"IDAT")[2], n_bytes)

    if not 0 < width <= _WIDEST_PX:
        return False
    blank = f'<svg width="{(width + 0.25) / PNG_SCALE}" height="1"/>'
    try:
        return top_rows(png) == top_rows(to_png(with_heading(blank, HEADING)))
    except zlib.error:
        return False


def drawing_of(policies: pl.DataFrame) -> "Drawing":
    from dashboards.report.content import printable
    from dashboards.theme import WIDE
    from dashboards.whatif import cost_against_wait

    if not policies["cost_per_month_usd"].count():
        raise ColdstartError("the arrivals span no time, so there is no cost per month to chart")
    return cost_against_wait(printable(policies), WIDE)


def write(policies: pl.DataFrame, path: Path) -> None:
    from dashboards.export import to_png, to_svg, with_heading
    from dashboards.theme import WIDE

    refuse_to_overwrite(path, "whatif --chart", _is_ours)
    svg = to_svg(drawing_of(policies), WIDE, name="whatif", is_simulated=policies["is_simulated"].any())
    svg = with_heading(svg, HEADING)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".png":
        path.write_bytes(to_png(svg))
    else:
        head = '<!doctype html>\n<meta charset="utf-8">\n<title>Cost against wait</title>\n'
        path.write_text(svg if path.suffix.lower() == ".svg" else head + svg, encoding="utf-8")
