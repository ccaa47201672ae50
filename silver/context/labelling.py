"""What the user states about rows, with `import --set` and with rules. It wins over what a file says."""

import json
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import polars as pl

from silver.contract import TEXT, Column

ORIGINAL_VALUES = Column(
    "original_values",
    TEXT,
    "What the file said, wherever a label or a rule says otherwise, as a JSON object.",
)


def rule_applies(rule: Mapping[str, Any], rows: pl.DataFrame, at: str) -> pl.Expr:
    """A rule never covers a row that lacks the endpoint or the time that it asks about."""
    conditions = [pl.lit(True)]
    if pattern := rule["file"]:
        paths = rows["source_file"].drop_nulls().unique()
        matching = [path for path in paths if fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}")]
        conditions.append(pl.col("source_file").is_in(pl.Series(matching, dtype=pl.String).implode()))
    if rule["endpoint_id"]:
        own = pl.col("endpoint_id") if "endpoint_id" in rows.columns else None
        meant = [rule["endpoint_id"], *(rule.get("named_ids") or ())]
        conditions.append(pl.coalesce(_label(rows, "endpoint_id"), own).is_in(meant))
    if rule["since"]:
        conditions.append(pl.col(at) >= rule["since"])
    if rule["until"]:
        conditions.append(pl.col(at) < rule["until"])
    return pl.all_horizontal(conditions).fill_null(False)


def with_statements(rows: pl.DataFrame, rules: pl.DataFrame, facts: Sequence[str], at: str) -> pl.DataFrame:
    """Adds `stated_<fact>`: the last rule that covers the row, else the label of its file."""
    stated = {fact: _label(rows, fact) for fact in facts}
    for rule in rules.sort("rule").iter_rows(named=True):
        applies = rule_applies(rule, rows, at)
        for fact, value in json.loads(rule["facts"]).items():
            if fact in stated:
                stated[fact] = pl.when(applies).then(pl.lit(str(value))).otherwise(stated[fact])
    rows = rows.with_columns(
        pl.lit(None, pl.String).alias(fact) for fact in facts if fact not in rows.columns
    )
    return rows.with_columns(
        value.cast(rows.schema[fact], strict=False).alias(f"stated_{fact}") for fact, value in stated.items()
    )


def apply_statements(rows: pl.DataFrame, facts: Sequence[str]) -> pl.DataFrame:
    """Replaces each fact with what was stated, and adds `original_values`."""
    corrected = [fact for fact in facts if (rows[f"stated_{fact}"] != rows[fact]).any()]
    pairs = [
        pl.when(pl.col(f"stated_{fact}") != pl.col(fact)).then(
            pl.struct(fact).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
        )
        for fact in corrected
    ]
    originals = pl.concat_str([pl.lit(None, pl.String), *pairs], separator=",", ignore_nulls=True)
    return rows.with_columns(
        *(pl.coalesce(f"stated_{fact}", fact).alias(fact) for fact in facts),
        pl.when(originals != "").then("{" + originals + "}").alias(ORIGINAL_VALUES.name),
    ).drop(f"stated_{fact}" for fact in facts)


def labelled(rows: pl.DataFrame, rules: pl.DataFrame, facts: Sequence[str], at: str) -> pl.DataFrame:
    """For any rows with `labels` and `source_file`; `at` names the instant that a rule's period tests."""
    return apply_statements(with_statements(rows, rules, facts, at), facts)


def _label(rows: pl.DataFrame, fact: str) -> pl.Expr:
    values = {text: json.loads(text).get(fact) for text in rows["labels"].drop_nulls().unique()}
    given = {text: str(value) for text, value in values.items() if value is not None}
    if not given:
        return pl.lit(None, pl.String)
    return pl.col("labels").replace_strict(given, default=None, return_dtype=pl.String)
