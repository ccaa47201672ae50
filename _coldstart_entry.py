"""The `coldstart` command's entry point, and the check that no package of the user's shadows one of ours.

It lies outside those packages, since any of them may be the one that is hidden.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

PACKAGES = ("bronze", "silver", "gold", "dashboards", "pipelines")


def claim_packages() -> None:
    """Imports our packages, so that a later change of folder cannot hide them. Runs none of the user's."""
    root = Path(__file__).parent
    hidden = {
        name: place
        for name in PACKAGES
        if (place := _place_of(name)) and place.resolve() != (root / name).resolve()
    }
    if hidden:
        found = "; ".join(f"'{name}' is {place}" for name, place in hidden.items())
        raise ImportError(
            f"coldstart cannot load, because a package of yours has the name of one of its own: {found}. "
            "Run it from another folder, with yours off PYTHONPATH, or give it an environment of its own "
            "(in Dagster, a separate code location)."
        )
    for name in PACKAGES:
        importlib.import_module(name)


def _place_of(name: str) -> Path | None:
    spec = sys.modules[name].__spec__ if name in sys.modules else importlib.util.find_spec(name)
    places = [*(spec.submodule_search_locations or ()), spec.origin] if spec else []
    return next((Path(place) for place in places if place), None)


def main() -> None:
    try:
        claim_packages()
    except ImportError as error:
        sys.exit(f"Error: {error}")
    from pipelines.bulk_work import quick_command

    quick_command()
    from pipelines import cli

    cli.main(prog_name="coldstart")
