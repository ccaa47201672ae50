"""Endpoint names: finds the id that a user means by an id or a name."""

from collections.abc import Mapping

import polars as pl

from bronze.errors import MisuseError

# Each endpoint's name, by its id.
Names = Mapping[str, str | None]


def latest_names(configs: pl.LazyFrame) -> dict[str, str]:
    """From silver.endpoint_configs."""
    named = configs.drop_nulls("endpoint_name").sort("valid_from").select("endpoint_id", "endpoint_name")
    return dict(named.collect().iter_rows())


def endpoint_id_of(given: str, names: Names) -> str:
    """An id wins over a name. What is neither comes back as it is, for the caller to look up or refuse."""
    meant = [given] if given in names else sorted(id_ for id_, name in names.items() if name == given)
    if len(meant) > 1:
        raise MisuseError(f"there are several endpoints named '{given}': give one of {', '.join(meant)}")
    return meant[0] if meant else given


def listed_endpoints(names: Names) -> str:
    return ", ".join(f"{id_} ({name})" if name else id_ for id_, name in names.items()) or "none"
