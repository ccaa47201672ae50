"""Rows as CSV and JSON text."""

import polars as pl
import polars.selectors as cs

INSTANT_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"

# A spreadsheet runs a cell that starts with one of these.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def to_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    flat = _plain(frame)
    flat = flat.with_columns(
        _nested_as_json(flat[name]) for name, kind in flat.schema.items() if kind.is_nested()
    )
    flat = flat.with_columns(cs.string().str.replace(_FORMULA, "'$1"))
    headers = pl.Series(flat.columns, dtype=pl.String).str.replace(_FORMULA, "'$1")
    return flat.rename(dict(zip(flat.columns, headers, strict=True))).write_csv()


def to_json(frame: pl.DataFrame) -> str:
    return _plain(frame).write_json()


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    """Types that both formats can hold. DuckDB's sums and literals arrive as decimals."""
    return frame.with_columns(
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.strftime(INSTANT_FORMAT),
        cs.duration().dt.total_microseconds() / 1e6,
        cs.binary().bin.encode("hex"),
        (cs.categorical() | cs.enum()).cast(pl.String),
        *(
            pl.col(name).cast(pl.Float64 if kind.scale else pl.Int128)
            for name, kind in frame.schema.items()
            if isinstance(kind, pl.Decimal)
        ),
    )


def _nested_as_json(column: pl.Series) -> pl.Series:
    wrapped = column.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None).alias(column.name)
