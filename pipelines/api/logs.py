"""`coldstart.explain`: logs explained with no lake."""

from pipelines import explaining
from pipelines.api.arguments import LogYear, Paths, checked, expanded
from pipelines.explaining import Explanation


@checked
def explain(files: Paths, *, timezone: str | None = None, year: LogYear | None = None) -> Explanation:
    """The boots in one log or several, each with its phases and advice.

    `timezone` and `year` are for times that state none.
    """
    return explaining.explain(expanded(files), timezone=timezone, year=year)
