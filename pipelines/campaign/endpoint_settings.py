"""An endpoint's settings in Runpod's JSON: what a cell needs, what to remember, and how to put it back.

A PATCH replaces `env` whole, and `env` may hold secrets, which are never stored. So a *change* names only
the variables that it sets or, with None, removes. The rest are taken from the live endpoint each time.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

from bronze.errors import MisuseError
from bronze.redaction import redact_text
from bronze.runpod.transport import Json
from pipelines.campaign.catalog import Pin
from pipelines.campaign.file import Campaign, Variant, is_concealed
from pipelines.campaign.schedule import Cell

PAUSED = {"min": 0, "max": 0}
ONE_WORKER = {"min": 0, "max": 1}
# Its images pull only on the endpoint that built them.
OWN_REGISTRY = "registry.runpod.net/"
_COPIED = ("image", "args", "disk", "env", "ports", "registry", "dataCenterIds", "timeout")


def is_load_balancer(endpoint: Json) -> bool:
    return endpoint.get("type") == "LOAD_BALANCER"


def has_volume(endpoint: Json) -> bool:
    return bool(endpoint.get("networkVolumes") or any((endpoint.get("mounts") or {}).values()))


def can_be_copied(endpoint: Json) -> bool:
    image = endpoint.get("image")
    return bool(image and not image.startswith(OWN_REGISTRY))


def cannot_copy(endpoint: Json, way_out: str) -> MisuseError:
    image = endpoint.get("image")
    reason = f"Runpod built its image, {image}, which pulls nowhere else" if image else "it names no image"
    return MisuseError(
        f"endpoint {endpoint['id']} cannot be copied: {reason}. {way_out} to borrow it instead: "
        "it is then out of service during the run, and restored after"
    )


def copying(campaign: Campaign, name: str, pin: Pin, original: Json) -> Json:
    """Like `creation`, with the original's container and placement. It holds secrets, so is never stored."""
    body = creation(campaign, name, pin) | {key: original[key] for key in _COPIED if original.get(key)}
    # The API takes a list of CUDA versions or a minimum, and not both.
    if versions := [key for key in ("allowedCudaVersions", "minCudaVersion") if original["gpu"].get(key)]:
        body["gpu"][versions[0]] = original["gpu"][versions[0]]
    if (original.get("mounts") or {}).get("global"):
        body["mounts"] = {
            kind: [{"volumeId": mount["volumeId"]} for mount in mounts or ()]
            for kind, mounts in original["mounts"].items()
        }
    elif original.get("networkVolumes"):
        body["networkVolumes"] = original["networkVolumes"]
    return body


def creation(campaign: Campaign, name: str, pin: Pin) -> Json:
    """Paused, so that it costs nothing and takes none of the quota even if it is never found again."""
    wanted = campaign.endpoint
    by_count = {"type": "REQUEST_COUNT", "requestCount": 32}
    optional = {"ports": wanted.ports, "registry": wanted.registry_auth_id}
    return {
        "name": name,
        "type": wanted.type.upper(),
        "image": campaign.images[0].name if campaign.images else None,
        "gpu": {"pools": [pin.pool]},
        "disk": wanted.disk_gb,
        "workers": PAUSED | {"idleTimeout": wanted.idle_timeout_s},
        "scaling": by_count if wanted.type == "load_balancer" else {"type": "QUEUE_DELAY", "queueDelay": 4},
        **{key: value for key, value in optional.items() if value},
    }


def change_for(campaign: Campaign, cell: Cell, pin: Pin, base: Json, secrets: Mapping[str, str]) -> Json:
    """Every cell of a campaign names the same settings, so none inherits from the one before.

    `base` is the endpoint as it was found, and supplies what this cell leaves open.
    """
    variant = campaign.variants.get(cell.variant or "", Variant())
    gpu = {"pools": [pin.pool], "excludedTypes": pin.excluded, "count": campaign.endpoint.gpu_count}
    if campaign.min_cuda_version:
        gpu |= {"minCudaVersion": campaign.min_cuda_version, "allowedCudaVersions": []}
    workers = dict(PAUSED)
    # A queue that scales by request count has no idle timeout, and refuses one.
    if base["workers"].get("idleTimeout") is not None:
        workers["idleTimeout"] = campaign.idle_timeout_s(cell.variant)
    change: Json = {
        "gpu": gpu,
        "workers": workers,
        "flashboot": "FLASHBOOT" if cell.flashboot == "on" else "OFF",
    }
    if cell.image:
        change["image"] = cell.image.name
    if any(other.network_volume for other in campaign.variants.values()):
        volume = variant.network_volume
        change["networkVolumes"] = [volume] if volume else base.get("networkVolumes") or []
    if any(other.data_centers for other in campaign.variants.values()):
        change["dataCenterIds"] = list(variant.data_centers or base.get("dataCenterIds") or [])
    found = {name: (base.get("env") or {}).get(name) for name in sorted(campaign.plain_variables)}
    if env := {**found, **campaign.env, **variant.env, **secrets}:
        change["env"] = env
    return change


def undoing(change: Json, endpoint: Json, secret_names: Collection[str]) -> Json:
    """The change that takes the endpoint back to how it is now. Refuses what could not be undone."""
    original: Json = {key: endpoint.get(key) for key in change if key not in ("env", "gpu", "workers")}
    original["workers"] = {key: endpoint["workers"][key] for key in change["workers"]}
    if "gpu" in change:
        gpu = endpoint["gpu"]
        unset = {"excludedTypes": [], "count": 1, "minCudaVersion": "", "allowedCudaVersions": []}
        original["gpu"] = {key: gpu.get(key) or unset[key] for key in change["gpu"]}
        if gpu.get("minCudaVersion") and gpu.get("allowedCudaVersions"):
            raise _cannot_borrow(
                endpoint,
                "it has both a minimum CUDA version and a list, which the API cannot restore. Clear one",
            )
    if "env" in change:
        original["env"] = {name: (endpoint.get("env") or {}).get(name) for name in change["env"]}
        for name, value in original["env"].items():
            if value is not None and (name in secret_names or is_concealed(name, value)):
                raise _cannot_borrow(
                    endpoint,
                    f"its {name} is a secret, which cannot be written down to be restored. "
                    f"Take {name} out of the campaign file, and the endpoint's own is used",
                )
    for key, value in original.items():
        if value is None or redact_text(text := json.dumps({key: value})) != text:
            raise _cannot_borrow(endpoint, f"its {key} cannot be written down to be restored")
    return original


def _cannot_borrow(endpoint: Json, reason: str) -> MisuseError:
    return MisuseError(f"endpoint {endpoint['id']} was left alone: {reason}")


def patch_body(change: Json, endpoint: Json) -> Json:
    if "env" not in change:
        return change
    merged = (endpoint.get("env") or {}) | change["env"]
    return change | {"env": {name: value for name, value in merged.items() if value is not None}}


def differences(body: Json, endpoint: Json) -> list[str]:
    """The names of the settings that do not read back as they were sent."""
    found = []
    for key, sent in body.items():
        if key in ("gpu", "workers"):
            found += [f"{key}.{name}" for name in differences(sent, endpoint.get(key) or {})]
        elif comparable(sent) != comparable(endpoint.get(key)):
            found.append(key)
    return found


def comparable(value: Any) -> Any:
    """Runpod leaves out what is empty, and promises no order."""
    if value in ("", [], {}):
        return None
    return sorted(value, key=str) if isinstance(value, list) else value
