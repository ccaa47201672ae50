"""The cost-against-wait chart as a file."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from bronze.errors import ColdstartError, MisuseError

if TYPE_CHECKING:
    from dashboards.section import Drawing

SUFFIXES = (".svg", ".png", ".html")


def check_path(path: Path, arrivals: str | None) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MisuseError(f"--chart {path}: end the name with {', '.join(SUFFIXES)}")
    if arrivals and path.exists() and Path(arrivals).exists() and path.samefile(arrivals):
        raise MisuseError(f"--chart {path} would overwrite the arrivals: name another file")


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

    svg = to_svg(drawing_of(policies), WIDE, name="whatif", is_simulated=policies["is_simulated"].any())
    svg = with_heading(svg, "Cost against wait, by scaling policy")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".png":
        path.write_bytes(to_png(svg))
    else:
        head = '<!doctype html>\n<meta charset="utf-8">\n<title>Cost against wait</title>\n'
        path.write_text(svg if path.suffix.lower() == ".svg" else head + svg, encoding="utf-8")
