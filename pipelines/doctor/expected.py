"""The schema of each reply, as far as coldstart reads it, and how a reply differs from it.

A schema is `str`, `float`, `bool`, `datetime`, a set of words, a list of one schema, a dict of fields, or
`object` for anything. A field whose name ends in `?` may be null or absent. So may one that ends in `*`,
but not everywhere in a reply. Fields that are not named here are ignored.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pipelines.doctor.findings import Difference
from silver.fleet.columns import STATISTICS, WORKER_STATES
from silver.fleet.fields import Fields
from silver.fleet.runpod_replies import FLASHBOOT, INTERVALS_S

Schema = Any

_PAGE = {"pagination?": {"nextCursor?": str, "hasNextPage?": bool}}
_SPREAD = dict.fromkeys(STATISTICS, float)
_STATES = dict.fromkeys(WORKER_STATES, float)
_VOLUMES = [{"volumeId": str}]
_ENDPOINT = {
    "id": str,
    "name": str,
    "type*": {"QUEUE", "LOAD_BALANCER"},
    "image*": str,
    "env?": dict,
    "gpu?": {"pools*": [str], "excludedTypes?": [str], "count*": float, "minCudaVersion?": str},
    "workers": {"min": float, "max": float, "idleTimeout?": float},
    "scaling": {"type": str},
    "dataCenterIds": [str],
    "networkVolumes?": [str],
    "mounts?": {"network?": _VOLUMES, "global?": _VOLUMES},
    "timeout": float,
    "flashboot": set(FLASHBOOT),
    "createdAt": datetime,
}
_WORKER = {
    "id": str,
    "status": {state.upper() for state in WORKER_STATES},
    "gpuCount": float,
    "isStale": bool,
    "version?": float,
    "image?": str,
    "uptimeSeconds?": float,
    "gpuTypeId?": str,
    "dataCenterId?": str,
    "startedAt?": datetime,
}
_RELEASE = {
    "id": str,
    "version?": float,
    "source": str,
    "buildId?": str,
    "createdAt": datetime,
    "diff": [{"field": str, "old?": object, "new?": object}],
}
_BILL = {"serverlessId": str, "startTime": datetime} | {
    f"{part}Amount": float for part in ("total", "gpu", "cpu", "disk")
}
_GPU = {"id": str, "name": str, "pool*": str, "memory": float, "price": {"serverless*": float}}


def _metric(figures: dict[str, Schema]) -> Schema:
    return {"interval": set(INTERVALS_S), "records": [{"time": datetime, **figures}], **_PAGE}


SCHEMAS: dict[str, Schema] = {
    "endpoints": {"endpoints": [_ENDPOINT], **_PAGE},
    "endpoint": _ENDPOINT,
    "workers": {"workers": [_WORKER], "endpointVersion?": float},
    "logs": {"source?": {"system", "container"}, "ts": datetime, "line": str},
    "health": {
        "jobs": dict.fromkeys(("completed", "failed", "retried", "inProgress", "inQueue"), float),
        "workers": _STATES,
    },
    "releases": {"releases": [_RELEASE], **_PAGE},
    "metrics/requests": _metric(
        dict.fromkeys(("requests", "completed", "failed", "retries"), float)
        | {"delayTimeMs*": _SPREAD, "executionTimeMs*": _SPREAD}
    ),
    "metrics/cold-starts": _metric({"count": float, "durationMs*": _SPREAD}),
    "metrics/workers": _metric(dict(_STATES)),
    "billing": {"records": [_BILL]},
    "catalog": {"gpus": [_GPU | {"availability*": str}]},
    "balance": {"balanceAmount": float, "billingMode?": str},
    "limits": {"spendRate": {"current": float, "limit*": float}, "serverlessWorkers*": {"limit": float}},
}


def type_of(value: object) -> str:
    """The JSON type's name."""
    names = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


def is_time(value: object) -> bool:
    return Fields({"at": value}).instant("at") is not None


def fields_of(schema: Schema) -> dict[str, Schema]:
    """By their names in a reply. Empty for a schema that is not a dict of fields."""
    return {name.rstrip("?*"): inner for name, inner in schema.items()} if isinstance(schema, dict) else {}


def differences(route: str, reply: object) -> tuple[Difference, ...]:
    """Each once, however many items of a list have it."""
    return tuple(dict.fromkeys(_differences(SCHEMAS[route], [reply], "")))


def _differences(schema: Schema, values: list[Any], path: str) -> Iterator[Difference]:
    """`values` are all that the reply holds at one path."""
    if schema is object:
        return
    wanted = _type_for(schema)
    for found in sorted({type_of(value) for value in values} - {wanted}):
        yield Difference(path or "the reply", f"has type {found}, not {wanted}")
    values = [value for value in values if type_of(value) == wanted]
    if not values:
        return
    if isinstance(schema, dict):
        for name, inner in schema.items():
            yield from _field_differences(name, inner, values, path)
    elif isinstance(schema, list):
        yield from _differences(schema[0], [item for value in values for item in value], f"{path}[]")
    elif isinstance(schema, set) and not schema.issuperset(values):
        yield Difference(path, f"is not one of {', '.join(sorted(schema))}", is_breaking=False)
    elif schema is datetime and not all(map(is_time, values)):
        yield Difference(path, "is not an RFC 3339 time")


def _field_differences(marked: str, schema: Schema, parents: list[Any], path: str) -> Iterator[Difference]:
    name = marked.rstrip("?*")
    path = f"{path}.{name}".removeprefix(".")
    values = [parent[name] for parent in parents if parent.get(name) is not None]
    if marked == name and len(values) < len(parents):
        yield Difference(path, "is missing")
    elif marked.endswith("*") and not values:
        yield Difference(path, "is missing", is_breaking=False)
    yield from _differences(schema, values, path)


def _type_for(schema: Schema) -> str:
    if isinstance(schema, set) or schema is datetime:
        return "string"
    return type_of(schema() if isinstance(schema, type) else schema)
