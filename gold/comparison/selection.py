"""The words that pick one side's starts from a lake: `image=app:2`, `release=7,gpu=4090`, `2026-10-01..`."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from gold.comparison.samples import FACTS
from silver.context.gpus import identify
from silver.context.models import spelling_among
from silver.fleet.endpoint_names import Names, endpoint_id_of
from silver.imports.kept_labels import label_value, labels_in

_ALIASES = {
    "endpoint": "endpoint_id",
    "pool": "gpu_pool",
    "release": "release_version",
    "version": "engine_version",
}
KEYS = {fact: fact for fact in FACTS} | _ALIASES
# Where a word with no key is looked for.
_BARE_KEYS = ("image", "variant", "version", "release", "engine", "weights", "endpoint")
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = rf"{_DAY}(?:[T ][\d:]+(?:\.\d+)?(?:Z|[+-][\d:]+)?)?"
_PERIOD = re.compile(rf"(?P<since>{_MOMENT})?\.\.(?P<until>{_MOMENT})?|(?P<day>{_DAY})")
_MAX_LISTED = 8


def is_selector(text: str) -> bool:
    return bool(_PERIOD.match(text) or re.match(r"\w+=", text)) and text != ".."


def condition(text: str, known: pl.DataFrame, names: Names | None = None) -> pl.Expr:
    """Terms are joined by commas, and all must hold. `known` has the facts of every start in the lake."""
    return pl.all_horizontal(_term(term.strip(), known, names or {}) for term in text.split(","))


def _term(term: str, known: pl.DataFrame, names: Names) -> pl.Expr:
    if period := _PERIOD.fullmatch(term):
        return _period(period["since"] or period["day"], period["until"] or period["day"])
    key, is_keyed, value = (part.strip() for part in term.partition("="))
    if not is_keyed:
        return _bare(term, known, names)
    if key in (labels := labels_in(known)):
        values = _values(known.select(label_value(key).alias(key)), key)
        if value not in values:
            raise ColdstartError(f"no request in the lake has {key} '{value}'; it has {_listed(values)}")
        return label_value(key) == value
    if key not in KEYS:
        usual = ", ".join(sorted({*KEYS, *labels}.difference(_ALIASES.values())))
        raise MisuseError(f"'{key}' in '{term}' is not something to select by: use {usual}")
    values = _values(known, KEYS[key])
    if KEYS[key] == "endpoint_id" and value not in values:
        value = endpoint_id_of(value, names)
    matches = _matches(KEYS[key], value, values)
    if not matches:
        raise ColdstartError(f"no start in the lake has {key} '{value}'; it has {_listed(values)}")
    if len(matches) > 1 and key != "gpu":
        raise MisuseError(f"'{term}' could be {_listed(matches)}: give the whole name")
    return pl.col(KEYS[key]).cast(pl.String).is_in(matches)


def _bare(word: str, known: pl.DataFrame, names: Names) -> pl.Expr:
    values = {key: _values(known, KEYS[key]) for key in _BARE_KEYS}
    values["endpoint"] += [name for id_ in values["endpoint"] if (name := names.get(id_))]
    keys = [key for key in values if word in values[key]] or [
        key for key in values if _matches(KEYS[key], word, values[key])
    ]
    if not keys:
        have = "; ".join(f"{key}: {_listed(found)}" for key, found in values.items() if found)
        raise ColdstartError(f"'{word}' is no file, and names nothing in the lake ({have or 'no starts'})")
    picks = {
        tuple(known.select(_term(f"{key}={word}", known, names).fill_null(False)).to_series()) for key in keys
    }
    if len(picks) > 1:
        raise MisuseError(f"'{word}' is ambiguous: write {' or '.join(f'{key}={word}' for key in keys)}")
    return _term(f"{keys[0]}={word}", known, names)


def _values(known: pl.DataFrame, fact: str) -> list[str]:
    return known[fact].drop_nulls().unique().sort().cast(pl.String).to_list()


def _matches(fact: str, wanted: str, values: list[str]) -> list[str]:
    if wanted in values:
        return [wanted]
    if fact == "model" and (model := spelling_among(wanted, values)):
        return [model]
    if fact == "gpu":
        card = identify(wanted).name
        return [value for value in values if card and re.match(rf"{re.escape(card)}\b", value)]
    # An image goes by its tag or its last part, and a version with or without its v.
    ending = re.compile(rf"(?:^|[/:])v?{re.escape(wanted.removeprefix('v'))}$", re.IGNORECASE)
    return [value for value in values if wanted and ending.search(value)]


def _period(since: str | None, until: str | None) -> pl.Expr:
    start, end = period_ends(since, until)
    is_inside = pl.col("at").is_not_null()
    if start:
        is_inside &= pl.col("at") >= start
    if end:
        is_inside &= pl.col("at") < end
    return is_inside


def period_ends(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """A last day counts whole; a last time of day is left out, so that two periods can meet at it."""
    end = _instant(until) + timedelta(days=bool(re.fullmatch(_DAY, until))) if until else None
    return _instant(since) if since else None, end


def _instant(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise MisuseError(f"'{text}' is not a date: write 2026-10-08 or 2026-10-08T14:00") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _listed(values: list[str]) -> str:
    more = f" and {len(values) - _MAX_LISTED} more" if len(values) > _MAX_LISTED else ""
    return ", ".join(values[:_MAX_LISTED]) + more if values else "none"
