"""An endpoint's settings: what a request may say (422), and which combinations are refused (400)."""

import copy
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from pipelines.emulator.hardware import CARDS
from pipelines.emulator.problem import Json, Problem, invalid

_closed = with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))
_Count = Annotated[int, Field(ge=0)]
_Positive = Annotated[int, Field(ge=1)]
_Name = Annotated[str, Field(min_length=1)]


@_closed
class _Workers(TypedDict, total=False):
    min: _Count
    max: _Count
    idleTimeout: Annotated[int, Field(ge=1, le=3600)]


@_closed
class _QueueDelay(TypedDict):
    type: Literal["QUEUE_DELAY"]
    queueDelay: Annotated[float, Field(ge=0.5)]


@_closed
class _RequestCount(TypedDict):
    type: Literal["REQUEST_COUNT"]
    requestCount: _Positive


@_closed
class _Gpu(TypedDict, total=False):
    pools: Annotated[list[str], Field(min_length=1)]
    excludedTypes: list[str]
    count: _Positive
    allowedCudaVersions: list[Annotated[str, Field(pattern=r"^[0-9]+\.[0-9]+$")]]
    minCudaVersion: Annotated[str, Field(pattern=r"^$|^[0-9]+\.[0-9]+$")]


@_closed
class _Cpu(TypedDict):
    id: _Name
    vcpuCount: Annotated[int, Field(ge=2)]


@_closed
class _Mount(TypedDict):
    volumeId: _Name


_Mounts = TypedDict(
    "_Mounts", {"network": list[_Mount], "global": Annotated[list[_Mount], Field(max_length=1)]}, total=False
)
_closed(_Mounts)


@_closed
class _Body(TypedDict, total=False):
    name: _Name
    type: Literal["QUEUE", "LOAD_BALANCER"]
    image: str
    templateId: str
    args: str
    disk: _Positive
    env: dict[str, str]
    ports: list[str]
    registry: str | None
    gpu: _Gpu
    cpu: Annotated[list[_Cpu], Field(min_length=1)]
    workers: _Workers
    scaling: Annotated[_QueueDelay | _RequestCount, Field(discriminator="type")]
    dataCenterIds: list[str]
    networkVolumes: list[str]
    mounts: _Mounts
    timeout: int
    flashboot: Literal["OFF", "FLASHBOOT", "PRIORITY_FLASHBOOT"]


_BODY = TypeAdapter(_Body)
_DEFAULTS: Json = {
    "args": "",
    "disk": 10,
    "env": {},
    "ports": [],
    "registry": None,
    "gpu": None,
    "workers": {"min": 0, "max": 3},
    "dataCenterIds": [],
    "networkVolumes": [],
    "mounts": {"network": [], "global": []},
    "timeout": 300_000,
    "flashboot": "OFF",
}


def created(body: Any) -> Json:
    _check_shape(body)
    required = ["name", "type", "scaling", *([] if "templateId" in body else ["image"])]
    if missing := [name for name in required if name not in body]:
        raise invalid(*(f"{name}: Field required" for name in missing))
    if ("gpu" in body) == ("cpu" in body):
        raise Problem(400, "Exactly one of gpu and cpu is required.")
    if body["type"] == "LOAD_BALANCER" and body["scaling"]["type"] != "REQUEST_COUNT":
        raise invalid("scaling.type: A load balancer scales by REQUEST_COUNT")
    config = copy.deepcopy(_DEFAULTS)
    if "gpu" in body:
        if "pools" not in body["gpu"]:
            raise invalid("gpu.pools: Field required")
        if body["gpu"].get("minCudaVersion") == "":
            raise invalid("gpu.minCudaVersion: Should be major.minor")
        floor = None if body["gpu"].get("allowedCudaVersions") else "12.0"
        config["gpu"] = {"count": 1, "allowedCudaVersions": [], "minCudaVersion": floor}
    return _merged(config, body)


def patched(config: Json, body: Any) -> Json:
    _check_shape(body)
    if "type" in body:
        raise invalid("type: Extra inputs are not permitted")
    if "cpu" in body if config["gpu"] else "gpu" in body:
        raise Problem(400, "An endpoint cannot change between GPU and CPU.")
    return _merged(config, body)


def _check_shape(body: Any) -> None:
    try:
        _BODY.validate_python(body)
    except ValidationError as error:
        raise invalid(
            *(f"{'.'.join(map(str, item['loc'])) or 'body'}: {item['msg']}" for item in error.errors())
        ) from None
    if "excludedTypes" in body.get("gpu", {}) and "pools" not in body["gpu"]:
        raise invalid("gpu.excludedTypes: Requires gpu.pools")


def _merged(before: Json, body: Json) -> Json:
    if "templateId" in body:
        raise Problem(404, "template not found")
    config = copy.deepcopy(before | body)
    workers = config["workers"] = before["workers"] | body.get("workers", {})
    if "gpu" in body:
        config["gpu"] = _merged_gpu(before["gpu"], body["gpu"])
    config["mounts"] = _merged_mounts(before["mounts"], body)
    config["networkVolumes"] = [mount["volumeId"] for mount in config["mounts"]["network"]]
    for cpu in config.get("cpu", []):
        cpu["memory"] = 2 * cpu["vcpuCount"]

    is_by_count = config["scaling"]["type"] == "REQUEST_COUNT"
    if config["type"] == "LOAD_BALANCER" and not is_by_count:
        raise Problem(400, "A load balancer scales by REQUEST_COUNT.")
    if config["type"] == "QUEUE" and is_by_count:
        if "idleTimeout" in body.get("workers", {}):
            raise Problem(400, "workers.idleTimeout does not apply to a queue that scales by REQUEST_COUNT.")
        workers.pop("idleTimeout", None)
    else:
        workers.setdefault("idleTimeout", 10)
    if workers["min"] > workers["max"]:
        raise Problem(400, "workers.min must not exceed workers.max.")
    return config


def _merged_mounts(before: Json, body: Json) -> Json:
    """A list that is sent replaces its kind. `networkVolumes` is the deprecated way to send `network`."""
    change = dict(body.get("mounts", {}))
    if "networkVolumes" in body:
        network = [{"volumeId": volume_id} for volume_id in body["networkVolumes"]]
        if change.setdefault("network", network) != network:
            raise Problem(400, "networkVolumes and mounts.network disagree.")
    return copy.deepcopy(before | change)


def _merged_gpu(before: Json, change: Json) -> Json:
    gpu = copy.deepcopy(before | change)
    if "pools" in change:
        if unknown := sorted(set(gpu["pools"]) - {card.pool.id for card in CARDS}):
            raise Problem(400, f"Unknown GPU pool: {', '.join(unknown)}.")
        gpu.pop("excludedTypes", None)
        if excluded := [name.strip() for name in change.get("excludedTypes", [])]:
            gpu["excludedTypes"] = excluded
        if outside := sorted(set(excluded) - {card.id for card in CARDS if card.pool.id in gpu["pools"]}):
            raise Problem(400, f"Not a GPU type of the selected pools: {', '.join(outside)}.")
    gpu["minCudaVersion"] = gpu["minCudaVersion"] or None
    if gpu["minCudaVersion"] and gpu["allowedCudaVersions"]:
        raise Problem(400, "gpu.minCudaVersion and gpu.allowedCudaVersions are mutually exclusive.")
    return gpu


_RELEASE_NAMES = {
    "image": "template.imageName",
    "args": "template.dockerArgs",
    "disk": "template.containerDiskInGb",
    "env": "template.env",
    "ports": "template.ports",
    "registry": "template.containerRegistryAuthId",
    "dataCenterIds": "locations",
}


def release_diff(before: Json, after: Json, fields: frozenset[str]) -> list[Json]:
    return [
        {"field": _RELEASE_NAMES.get(name, name), "old": before.get(name), "new": after.get(name)}
        for name in sorted(fields)
        if before.get(name) != after.get(name)
    ]
