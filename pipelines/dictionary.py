"""Writes docs/tables.md from the table declarations: `make docs`."""

from pipelines.lake.catalog import tables_by_subject
from silver.contract import IS_SIMULATED, Extract, Table

INTRODUCTION = f"""# Tables

```sh
coldstart show                                   # the tables by subject, with their row counts
coldstart show cost_per_job --limit 20           # rows
coldstart show cost_per_job --columns            # what each column means
coldstart query "select * from gold.advice" --format json   # DuckDB SQL; also table and csv
```

JSON is an array of objects. In CSV, text that a spreadsheet would run as a formula gets an apostrophe.

This page is generated from the table declarations by `make docs`.
Instants are UTC, and null means unknown. Every table also has
`{IS_SIMULATED.name}`: {IS_SIMULATED.meaning[0].lower()}{IS_SIMULATED.meaning[1:]}
"""


def data_dictionary() -> str:
    lines, grouped = [INTRODUCTION.rstrip()], tables_by_subject()
    for subject, members in grouped.items():
        lines += ["", f"**{subject.value}**", "", "| table | one row per |", "|---|---|"]
        lines += [
            f"| [`{table.name}`](#{table.name.replace('.', '')}) | {table.grain} |" for table in members
        ]
    return "\n".join([*lines, *(_section(table) for members in grouped.values() for table in members), ""])


def _section(table: Table) -> str:
    sources = [f"bronze `{kind}`" for kind in table.step.kinds] if isinstance(table.step, Extract) else []
    sources += [f"`{name}`" for name in table.inputs]
    key = f" Key: {', '.join(f'`{name}`' for name in table.key)}." if table.key else ""
    lines = ["", f"## {table.name}", "", f"One row per {table.grain}.{key} From {', '.join(sources)}.", ""]
    lines += ["| column | type | unit | meaning |", "|---|---|---|---|"]
    for column in table.columns:
        meaning = column.meaning.replace("|", "\\|")
        lines.append(f"| `{column.name}` | {column.type.value} | {column.unit or ''} | {meaning} |")
    if table.checks:
        lines += ["", *(f"- Check `{check.name}`: {check.promise}" for check in table.checks)]
    return "\n".join(lines)


if __name__ == "__main__":
    print(data_dictionary(), end="")
