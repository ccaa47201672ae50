"""Warnings about what else, besides the change under test, could explain a difference."""

import polars as pl

from gold.comparison.samples import n_failed, timed

_CONFOUNDERS = {
    "provider": "provider",
    "gpu": "GPU",
    "gpu_pool": "GPU pool",
    "gpu_count": "GPU count",
    "host_state": "host state",
    "model": "model",
}
# Mixes differ once this share of one side would have to change to match the other.
_DIFFERENT_MIX = 0.25


def cautions(a: pl.DataFrame, b: pl.DataFrame) -> list[str]:
    found = []
    for name, side in (("A", a), ("B", b)):
        failed = n_failed(side)
        reasons = {
            "failed or were given up on": failed,
            "were not seen whole": side.height - timed(side).height - failed,
        }
        found += [
            f"{name} leaves out {n} of {side.height} starts, which {reason}. They may have been its slowest."
            for reason, n in reasons.items()
            if n > 0
        ]
    a, b = timed(a), timed(b)
    if n_shared := a.join(b, on="sample_id", how="semi").height:
        found.append(f"Starts that are on both sides, and hide any change: {n_shared}.")
    return found + mix_cautions(a, b)


def mix_cautions(a: pl.DataFrame, b: pl.DataFrame, ignored: str | None = None) -> list[str]:
    found = []
    differing = [fact for fact in _CONFOUNDERS if fact != ignored and _mixes_differ(a[fact], b[fact])]
    for fact in differing:
        if fact != "gpu_pool" or "gpu" not in differing:
            mixes = f"A: {_described(a[fact])}; B: {_described(b[fact])}"
            found.append(f"The sides differ in {_CONFOUNDERS[fact]} ({mixes}), which may be the cause.")
    return found


def _mixes_differ(a: pl.Series, b: pl.Series) -> bool:
    """Unknown against known counts as a difference: nothing shows that they are alike."""
    shares_a, shares_b = (dict(side.value_counts(normalize=True).iter_rows()) for side in (a, b))
    return sum(max(0, share - shares_b.get(value, 0)) for value, share in shares_a.items()) >= _DIFFERENT_MIX


def _described(values: pl.Series) -> str:
    counts = values.cast(pl.String).fill_null("unknown").value_counts()
    ordered = counts.sort("count", values.name, descending=[True, False])
    return ", ".join(f"{value} ×{count}" for value, count in ordered.iter_rows())
