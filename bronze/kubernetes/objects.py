"""Kubernetes objects: which container is the workload, and what may be landed of an object."""

import re
from typing import Any

from bronze.redaction import REDACTED, redact_json

Json = dict[str, Any]

KINDS = ("Pod", "Event", "Node")
# A landed line's `type`, beside a watch's own: these pods still exist, or went while nothing watched.
PRESENT, MISSING = "PRESENT", "MISSING"

GPU_RESOURCE = re.compile(r"nvidia\.com/(?:gpu|mig-)|amd\.com/gpu|gpu\.intel\.com/")
SIDECARS = ("queue-proxy", "istio-proxy", "linkerd-proxy", "agent")
_CREATED_POD = re.compile(r"Created pod: (\S+)|create Pod (\S+) in StatefulSet")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def field(value: Any, *path: str) -> Any:
    """None where any step is absent."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def gpu_count(container: Json) -> int:
    asked = (field(container, "resources", "requests") or {}) | (
        field(container, "resources", "limits") or {}
    )
    return sum(int(n) for name, n in asked.items() if GPU_RESOURCE.match(name) and str(n).isdecimal())


def asks_for_gpu(container: Json) -> bool:
    """A claim through dynamic resource allocation does not say of what, and is taken for a GPU."""
    return bool(gpu_count(container) or field(container, "resources", "claims"))


def main_container(pod: Json) -> Json:
    """The first that asks for a GPU, else kubectl's default, else the first that is no known side-car."""
    default = field(pod, "metadata", "annotations", "kubectl.kubernetes.io/default-container")
    containers: list[Json] = field(pod, "spec", "containers") or [{}]
    return min(
        containers, key=lambda c: (not asks_for_gpu(c), c.get("name") != default, c.get("name") in SIDECARS)
    )


def main_status(pod: Json) -> Json:
    name = main_container(pod).get("name")
    return next((s for s in field(pod, "status", "containerStatuses") or () if s.get("name") == name), {})


def pod_named_in(event: Json) -> str | None:
    """The pod that an event is about, or whose creation its owner reports."""
    if field(event, "involvedObject", "kind") == "Pod":
        return str(field(event, "involvedObject", "name"))
    created = _CREATED_POD.match(event.get("message") or "")
    return created[1] or created[2] if created else None


def redacted(kind: str, item: Json) -> Json:
    """With no environment value, and no annotation that repeats the spec. Of a node, only its labels."""
    metadata = {name: value for name, value in item["metadata"].items() if name != "managedFields"}
    if kind == "Node":
        kept = ("name", "uid", "creationTimestamp", "labels")
        item, metadata = {}, {name: metadata.get(name) for name in kept}
    if annotations := metadata.get("annotations"):
        metadata["annotations"] = {
            name: REDACTED if name == _LAST_APPLIED or re.search(r'\benv\\*"?:', str(value)) else value
            for name, value in annotations.items()
        }
    clean: Json = redact_json(_without_values({**item, "kind": kind, "metadata": metadata}))
    return clean


def _without_values(value: Any, name: str = "") -> Any:
    if isinstance(value, list):
        return [_without_values(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    is_secret = name in ("env", "httpHeaders")
    return {
        key: REDACTED if is_secret and key == "value" else _without_values(item, key)
        for key, item in value.items()
    }
