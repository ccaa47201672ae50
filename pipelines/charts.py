"""Draws one of the report's charts from a lake, as an Altair chart."""

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from dashboards.export import themed
from dashboards.report.content import printable_data, read_sections
from dashboards.section import Chart, sections
from dashboards.theme import WIDE
from pipelines.lake.reader import read_consistently
from pipelines.toml_file import suggestion


def chart_of(lake: Lake, name: str) -> Chart:
    name = name.lower().removeprefix("gold.")
    if name not in sections():
        raise MisuseError(f"there is no chart '{name}'; {suggestion(name, sections())}")
    section = sections()[name]
    data, is_simulated = read_consistently(
        lake, lambda snapshot: (read_sections(snapshot.query, [name])[name], snapshot.manifest.is_simulated)
    )
    if data.rows.is_empty():
        raise ColdstartError(f"{name} has no data yet. It needs {section.needs}: `{section.command}`")
    if not (drawing := section.draw(printable_data(data), WIDE)):
        raise ColdstartError(f"{name} has nothing to draw: its rows are in {section.drawn_tables[0]}")
    return themed(drawing, WIDE, is_simulated=is_simulated)
