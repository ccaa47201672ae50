"""Finds the rows of a table that are no records: totals, averages, subtotals and titles."""

from dataclasses import replace

import polars as pl

from silver.imports.cells.grid import Grid, Reading

TOTALS = "it is a row of totals"
UNLABELLED = "it has only numbers, like a row of totals or averages: if it is a record, fill its other cells"
TITLE = "it has one cell only, like a title or a footnote"

_LABEL = (
    r"(?i)(?:^|\s)(?:(?:sub-?)?totals?|totale|sum|summe|gesamt\w*|ergebnis|overall|average|avg|mean|mittelwert"
    r"|moyenne|median|min(?:imum)?|max(?:imum)?|count|std|stdev|stddev|p\d\d|\d\d%|合计|合計)(?:[\s:.(]|$)"
)
_DURATIONS = ("delay_s", "execution_s", "wall_s")
# A record has one of these, and a summary of several has none.
_OWN_FACTS = ("submitted_at", "ended_at", "time", "recorded_at", "status")
_IDS = ("job_id", "batch_id")


def without_totals(reading: Reading, grid: Grid) -> Reading:
    """Sets a row aside on two signs of three: a label like `Avg`, no time or status, figures that add up."""
    rows = reading.rows
    durations = [name for name in _DURATIONS if name in rows.columns]
    if not grid.delimiter or not durations or rows.height < 2:
        return reading
    filled = [name for name in rows.columns if 2 * rows[name].count() >= min(rows.height, 4)]
    words = [name for name in filled if not rows.schema[name].is_numeric()]
    own = [name for name in words if name in _OWN_FACTS] or [name for name in words if name in _IDS]

    def lacks(names: list[str]) -> pl.Expr:
        return pl.all_horizontal(bool(names), *(_is_blank(name, rows.schema[name]) for name in names))

    suspects = rows.filter(lacks(own)) if own else rows
    if suspects.is_empty():
        return reading
    cells = pl.DataFrame(
        {str(n): cells[suspects["record_index"]] for n, (_, cells) in enumerate(grid.columns)}
    )
    signs = cells.select(
        record_index=suspects["record_index"],
        is_labelled=pl.any_horizontal(pl.all().str.contains(_LABEL).fill_null(False)),
        is_lone=pl.sum_horizontal(pl.all().is_not_null()) == 1,
    )
    is_labelled, is_bare = pl.col("is_labelled").fill_null(False), lacks(own or words)
    is_timed = pl.any_horizontal(pl.col(durations).is_not_null())
    marked = rows.join(signs, on="record_index", how="left", maintain_order="left")
    marked = marked.with_columns(is_suspect=is_bare | is_labelled)
    marked = marked.with_columns(block=pl.col("is_suspect").cum_sum())
    adds_up = pl.all_horizontal(pl.col(name).is_null() | _summarises(name) for name in durations)
    # Where nearly every row is bare, that is how the table is kept.
    are_few = 2 * pl.col("is_suspect").sum() <= pl.len() + 4
    reasons = marked.select(
        pl.when(is_timed, (is_labelled & is_bare) | (pl.col("is_suspect") & adds_up))
        .then(pl.lit(TOTALS))
        .when(is_timed, are_few, lacks(words), len(words) > 1)
        .then(pl.lit(UNLABELLED))
        .when(~is_timed, lacks([name for name in own if name in _OWN_FACTS]), "is_lone")
        .then(pl.lit(TITLE))
    ).to_series()
    rejections = zip(rows["source_line"].filter(reasons.is_not_null()), reasons.drop_nulls(), strict=True)
    rows = rows.filter(reasons.is_null())
    notes = [] if own else _doubts(rows, durations)
    return replace(
        reading,
        rows=rows,
        rejections=sorted([*reading.rejections, *rejections]),
        notes=[*reading.notes, *notes],
    )


def _is_blank(name: str, kind: pl.DataType) -> pl.Expr:
    cell = pl.col(name)
    return cell.is_null() | cell.str.contains(_LABEL) if kind == pl.String else cell.is_null()


def _summarises(name: str) -> pl.Expr:
    """Whether the cell is a statistic of the records just above it, just below it, or all of them."""
    cell, records = pl.col(name), pl.when(~pl.col("is_suspect")).then(pl.col(name))
    matches = []
    for statistic in ("sum", "mean", "median", "min", "max"):
        figure = pl.when(records.count() > 1).then(getattr(records, statistic)())
        below = figure.over("block")
        fits = pl.any_horizontal((cell - of).abs() <= cell / 1000 for of in (below.shift(), below, figure))
        # A record may well equal the median or an extreme.
        matches.append(fits if statistic in ("sum", "mean") else fits & pl.col("is_labelled"))
    return pl.any_horizontal(matches).fill_null(False)


def _doubts(rows: pl.DataFrame, durations: list[str]) -> list[str]:
    """In a table of numbers alone, a sum has only its size to show for it."""
    is_sum = (((2 * pl.col(name).last() / pl.col(name).sum()) - 1).abs() < 1e-6 for name in durations)
    if rows.height < 3 or not rows.select(pl.all_horizontal(is_sum)).item():
        return []
    return [f"line {rows['source_line'][-1]} is the sum of the rows above: if it is no record, remove it"]
