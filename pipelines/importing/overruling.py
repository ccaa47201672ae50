"""What the user should know about the facts given with `--set`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from silver.context.gpus import identify

if TYPE_CHECKING:
    import polars as pl


def overruled(labels: Mapping[str, str], rows: "pl.DataFrame") -> Iterator[str]:
    """A note for each fact that some rows state otherwise."""
    for fact, value in labels.items():
        if value and fact in rows.columns:
            counts = rows[fact].drop_nulls().value_counts()
            if n_rows := sum(n for own, n in counts.iter_rows() if not _agrees(fact, value, own)):
                yield (
                    f"--set {fact}={value} overrules the file in {n_rows:,} of its rows; "
                    f"to undo that, import it again with --set {fact}="
                )


def _agrees(fact: str, stated: str, own: str | float) -> bool:
    if not isinstance(own, str):
        return float(stated) == own
    return identify(stated) == identify(own) if fact in ("gpu", "gpu_pool") else stated == own


def unknown_gpus(labels: Mapping[str, str]) -> Iterator[str]:
    """It may be a typo, or a card too new to be known, so it is not refused."""
    for fact in ("gpu", "gpu_pool"):
        if labels.get(fact) and not identify(labels[fact]).pool:
            yield f"--set {fact}={labels[fact]} names no known card or pool, and is kept as it is written."
