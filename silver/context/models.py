"""One name for each model, however it is spelled."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import polars as pl

from silver.contract import TEXT, Column, Derive, Frames, LazyFrames, Table

CANONICAL_MODEL = Column(
    "canonical_model", TEXT, "The model by the one name that gold uses for its spellings."
)

_REPOSITORY = re.compile(r"(\w[\w.-]*)/([^/]+)")
_HUB_CACHE = re.compile(r"(?:^|/)models--([^/]+?)--([^/]+)(?:/snapshots/[^/]+)?$")
_WITH_MODELS = (
    "silver.sent_requests",
    "silver.start_times",
    "silver.endpoint_configs",
    "silver.labelled_sweep_runs",
    "silver.labelled_batches",
    "silver.labelled_startup_benchmarks",
)
# Statements reach a start only after its requests have been given their names.
_WITH_STATEMENTS = {"silver.start_times": "labels", "silver.label_rules": "facts"}
_INPUTS = tuple(dict.fromkeys((*_WITH_MODELS, *_WITH_STATEMENTS)))


def canonical_names(spellings: Iterable[str]) -> dict[str, str]:
    """Case does not matter, and a bare name joins `owner/name` where only one owner has it.

    Any other folder is a model of its own: it may hold a fine-tune under the name of its base.
    """
    parts = {spelling: _owner_and_name(spelling) for spelling in set(spellings)}
    owners: dict[str, set[str]] = defaultdict(set)
    for owner, name in parts.values():
        if owner:
            owners[name].add(owner)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for spelling, (owner, name) in parts.items():
        groups[owner or (min(owners[name]) if len(owners[name]) == 1 else ""), name].append(spelling)
    return {spelling: min(group, key=_preference) for group in groups.values() for spelling in group}


def spelling_among(wanted: str, known: Sequence[str]) -> str | None:
    """Which of the known names a user's own spelling means."""
    names = canonical_names([wanted, *known])
    return next((name for name in known if names[name] == names[wanted]), None)


def _owner_and_name(spelling: str) -> tuple[str, str]:
    text = spelling.strip().rstrip("/")
    if match := _REPOSITORY.fullmatch(text) or _HUB_CACHE.search(text):
        return match[1].casefold(), match[2].casefold()
    return "", text if "/" in text else text.casefold()


def _preference(spelling: str) -> tuple[bool, bool, bool, str]:
    """The owner's own spelling has the owner in it, and is seldom all in one case."""
    return not _REPOSITORY.fullmatch(spelling), "/" in spelling[:1], spelling.isupper(), spelling


def model_names(tables: LazyFrames) -> Frames:
    def distinct(table: str, column: str) -> pl.Series:
        return tables[table].select(pl.col(column).drop_nulls().unique()).collect().to_series()

    spellings = [spelling for table in _WITH_MODELS for spelling in distinct(table, "model")]
    for table, column in _WITH_STATEMENTS.items():
        spellings += [
            str(model) for text in distinct(table, column) if (model := json.loads(text).get("model"))
        ]
    rows = [
        {"model": model, CANONICAL_MODEL.name: name} for model, name in canonical_names(spellings).items()
    ]
    return {MODEL_NAMES.name: MODEL_NAMES.frame(rows)}


MODEL_NAMES = Table(
    name="silver.model_names",
    grain="spelling of a model's name",
    key=("model",),
    step=Derive(_INPUTS, model_names, unordered=_INPUTS),
    columns=(Column("model", TEXT, "As a file, a log, a label or an endpoint spells it."), CANONICAL_MODEL),
)
