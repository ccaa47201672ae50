"""The report as one page that asks the network for nothing, and needs no script."""

import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from dashboards.report.content import Answer, Content
from dashboards.report.tables import shown_table
from silver.export import to_csv

# For all of the page's CSV together, before base64 adds a third.
EMBEDDED_CSV_BYTES = 400_000


class Download(NamedTuple):
    base64: str
    n_rows: int


def page_of(content: Content) -> str:
    script = files("dashboards.report").joinpath("tooltips.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader("dashboards", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["code"] = _with_code
    return environment.get_template("page.html").render(
        content=content,
        shown_table=shown_table,
        downloads=_downloads(content.answers),
        script=script,
        script_sha256=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _with_code(text: str) -> Markup:
    """Sets what stands between backticks as code, and keeps a figure on its unit's line."""
    text = re.sub(r"(?<=\d) (?=[sh]\b)", "\xa0", text)
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _downloads(answers: Sequence[Answer]) -> dict[str, Download]:
    """Small tables go in whole. The large ones share what room is left, and keep their first rows."""
    downloads, room = {}, EMBEDDED_CSV_BYTES
    smallest_first = sorted(answers, key=lambda answer: answer.rows.height * answer.rows.width)
    for i, answer in enumerate(smallest_first):
        share = room // (len(answers) - i)
        # A row takes at least a comma for each column.
        rows = answer.rows.head(share // answer.rows.width)
        while len(csv := to_csv(rows).encode()) > share and len(rows):
            rows = rows.head(int(0.95 * len(rows) * share / len(csv)))
        downloads[answer.name] = Download(b64encode(csv).decode(), len(rows))
        room -= len(csv)
    return downloads
