"""A reply's shape: its field names and their types, with no value.

A key can be a value too, as an id or an environment variable's name is. So a key is kept only where the
schema expects it, or where it is plainly a new field; any other becomes `<key>`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from pipelines.doctor.expected import SCHEMAS, Schema, fields_of, is_time, type_of

HIDDEN_KEY = "<key>"
DEEPEST = 12
# camelCase words, each shorter than an id.
_FIELD_NAME = re.compile(r"[a-z]{2,13}([A-Z][a-z]{1,12}){0,4}")


def shapes_of(replies: Mapping[str, object]) -> dict[str, Any]:
    """By route. They are taken together, since one reply's values may be another's keys."""
    values = {text for reply in replies.values() for text in _texts(reply)}
    return {route: _shape([reply], SCHEMAS[route], values) for route, reply in replies.items()}


def _shape(found: list[Any], schema: Schema, values: set[str], depth: int = 0) -> Any:
    """One shape for all that is found at a path, so that it does not tell how many there were."""
    kinds: list[Any] = []
    if depth < DEEPEST and (objects := [each for each in found if isinstance(each, dict)]):
        members = defaultdict(list)
        for name, value in (member for each in objects for member in each.items()):
            members[name if _is_field(name, schema, values) else HIDDEN_KEY].append(value)
        inner = fields_of(schema)
        kinds.append(
            {
                name: _shape(members[name], inner.get(name, _unknown(schema)), values, depth + 1)
                for name in sorted(members)
            }
        )
    if depth < DEEPEST and (lists := [each for each in found if isinstance(each, list)]):
        items = [item for each in lists for item in each]
        item_schema = schema[0] if isinstance(schema, list) else _unknown(schema)
        kinds.append([_shape(items, item_schema, values, depth + 1)] if items else [])
    plain = [each for each in found if depth >= DEEPEST or not isinstance(each, dict | list)]
    if names := {"time" if is_time(each) else type_of(each) for each in plain}:
        kinds.append(" or ".join(sorted(names)))
    return kinds[0] if len(kinds) == 1 else {"<any of>": kinds}


def _unknown(schema: Schema) -> Schema:
    """What lies beneath the user's own data is the user's too."""
    return object if schema in (dict, object) else None


def _is_field(name: str, schema: Schema, values: set[str]) -> bool:
    if name in fields_of(schema):
        return True
    if name in values or schema in (dict, object):
        return False
    # Beneath a new field, nothing tells a record from a map, so only names known from elsewhere are kept.
    return bool(_FIELD_NAME.fullmatch(name)) if isinstance(schema, dict) else name in _KNOWN_NAMES


def _names_in(schema: Schema) -> Iterator[str]:
    for name, inner in fields_of(schema[0] if isinstance(schema, list) else schema).items():
        yield name
        yield from _names_in(inner)


_KNOWN_NAMES = frozenset(name for schema in SCHEMAS.values() for name in _names_in(schema))


def _texts(reply: object) -> Iterator[str]:
    pending = [reply]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
