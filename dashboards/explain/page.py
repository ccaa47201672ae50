"""The annotated boots as one offline page."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from dashboards import wording as say
from dashboards.explain.account import FAILURE, Account
from dashboards.explain.summary import Summary
from dashboards.theme import PHASE_COLOURS, VERMILION


def page_of(accounts: Sequence[Account], headings: Sequence[str] = (), summary: Summary | None = None) -> str:
    environment = Environment(
        loader=PackageLoader("dashboards", "explain"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown = {row.phase for account in accounts for row in account.phases}
    shown |= {note.phase for account in accounts for note in account.annotations}
    phases = [phase for phase in (*PHASE_COLOURS, FAILURE) if phase in shown]
    colours = PHASE_COLOURS | {FAILURE: VERMILION}
    headings = headings or [f"Boot {n} of {len(accounts)}" for n in range(1, len(accounts) + 1)]
    return environment.get_template("page.html").render(
        accounts=accounts,
        headings=headings,
        summary=summary,
        phases=phases,
        colours=colours,
        in_words=say.phase,
    )
