"""How many rows each labelling rule covers, so that a mistyped rule is noticed."""

import polars as pl

from silver.context.labelling import rule_applies
from silver.context.settings import LABEL_RULES
from silver.contract import INTEGER, Check, Column, Derive, Frames, LazyFrames, Subject, Table

# The tables that rules label, each with the instant that a rule's period tests.
LABELLED = {
    "silver.request_records": "submitted_at",
    "silver.start_times": "began_at",
    "silver.sweep_runs": "ran_at",
    "silver.batches": "recorded_at",
}


def count_matches(tables: LazyFrames) -> Frames:
    rules = tables[LABEL_RULES.name].collect().to_dicts()
    counts = [{"rule": rule["rule"], "n_rows": 0} for rule in rules]
    for name, at in LABELLED.items() if rules else ():
        rows = tables[name].select(pl.col("source_file", "labels", at), pl.col("^endpoint_id$")).collect()
        for rule, count in zip(rules, counts, strict=True):
            count["n_rows"] += rows.filter(rule_applies(rule, rows, at)).height
    return {RULE_MATCHES.name: RULE_MATCHES.frame(counts)}


RULE_MATCHES = Table(
    name="silver.rule_matches",
    grain="labelling rule in force",
    key=("rule",),
    subject=Subject.SOURCES,
    worst_first="n_rows",
    step=Derive((LABEL_RULES.name, *LABELLED), count_matches, unordered=tuple(LABELLED)),
    columns=(
        LABEL_RULES.column("rule"),
        Column("n_rows", INTEGER, "The requests, starts, sweep runs and batches that it covers."),
    ),
    checks=(
        Check(
            "every_rule_matches",
            "Every labelling rule covers something.",
            "select rule from silver.rule_matches where n_rows = 0",
            is_warning=True,
            sentences="select 'Rule ' || rule || ' of [[labels]] in coldstart.toml matches nothing.' "
            "from offenders order by rule",
        ),
    ),
)
