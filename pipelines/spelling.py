"""Suggests the valid name nearest to a mistyped one."""

import difflib
from collections.abc import Iterable


def suggestion(given: str, valid: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(given.lower(), spellings, n=1)
    return (
        f"did you mean '{spellings[nearest[0]]}'?"
        if nearest
        else f"choose from {', '.join(spellings.values())}"
    )
