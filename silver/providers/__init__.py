"""Providers. Each has one file of terms, and generic code names none of them."""

from typing import TYPE_CHECKING

from silver.providers.runpod import RUNPOD
from silver.providers.terms import Terms

if TYPE_CHECKING:
    import polars as pl

PROVIDERS: dict[str, Terms] = {terms.provider: terms for terms in (RUNPOD,)}
# Taken where nothing names a provider. Polled workers, configurations, prices and bills are its own.
DEFAULT = RUNPOD


def is_default(rows: "pl.DataFrame") -> "pl.Expr":
    """True of the rows that name the default provider, or none."""
    import polars as pl  # Here, since `import` names cards without it.

    if "provider" not in rows.columns:
        return pl.lit(True)
    return pl.col("provider").fill_null(DEFAULT.provider) == DEFAULT.provider
