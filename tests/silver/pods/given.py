"""Made-up pods and events with round figures, in the shapes that kubectl prints."""

import json

from silver.pods.documents import read_objects
from silver.pods.objects import records_in
from silver.pods.starts import join
from tests.silver.logs.given import at, boots_of, server_boot

NAME, IMAGE = "chat-7d9c5b6f8-x2x4z", "acme/vllm:1"
PROBE = {"httpGet": {"path": "/health", "port": 8000}, "periodSeconds": 10}


def stamp(seconds):
    return f"{at(seconds):%Y-%m-%dT%H:%M:%SZ}"


def running(since):
    return {"running": {"startedAt": stamp(since)}}


def ended(since, until, code=1, reason="Error"):
    times = {"startedAt": stamp(since), "finishedAt": stamp(until)}
    return {"terminated": times | {"exitCode": code, "reason": reason}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def container(name="server", gpus=1, **more):
    limits = {"nvidia.com/gpu": str(gpus)} if gpus else {}
    return {"name": name, "image": IMAGE, "resources": {"limits": limits}} | more


def pod(name=NAME, *, created=0, scheduled=300, ready=None, state=None, last=None, restarts=0, **more):
    """`more` adds to its `metadata`, `spec` or `status`."""
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": stamp(since)}
        for kind, since in (("PodScheduled", scheduled), ("Ready", ready))
        if since is not None
    ]
    owner = {"kind": "ReplicaSet", "name": name.rpartition("-")[0], "controller": True}
    metadata = {"name": name, "namespace": "ml", "uid": f"uid-{name}", "creationTimestamp": stamp(created)}
    spec = {
        "containers": [container(readinessProbe=PROBE)],
        "nodeName": None if scheduled is None else "gpu-1",
    }
    status = {"name": "server", "state": state or {}, "lastState": last or {}, "restartCount": restarts}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"ownerReferences": [owner]} | more.get("metadata", {}),
        "spec": spec | more.get("spec", {}),
        "status": {"conditions": conditions, "containerStatuses": [status]} | more.get("status", {}),
    }


def event(seconds, reason, message="", of="containers{server}", *, name=NAME, until=None, count=1):
    about = {"kind": "Pod", "name": name, "namespace": "ml", "uid": f"uid-{name}"}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{name}.{reason}.{seconds}", "uid": f"{name}.{reason}.{seconds}.{of}"},
        "involvedObject": about | ({"fieldPath": f"spec.{of}"} if of else {}),
        "reason": reason,
        "message": message,
        "count": count,
        "firstTimestamp": stamp(seconds),
        "lastTimestamp": stamp(until or seconds),
    }


def node(labels, name="gpu-1"):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}


def scale_from_zero(name=NAME, t=0, node_wait_s=300):
    """Then 20 s of init container, 60 of pull, 5 of set-up, 15 of silence, 100 of boot and 7 of lag."""
    placed = t + node_wait_s
    init = {"name": "fetch", "state": ended(placed + 2, placed + 22, 0, "Completed")}
    pulled = (
        f'Successfully pulled image "{IMAGE}" in 1m0s (1m0s including waiting). Image size: 9000000000 bytes.'
    )
    return [
        pod(
            name,
            created=t,
            scheduled=placed,
            ready=placed + 207,
            state=running(placed + 85),
            spec={"initContainers": [container("fetch", 0)]},
            status={"initContainerStatuses": [init]},
        ),
        event(t + 2, "TriggeredScaleUp", "pod triggered scale-up", None, name=name),
        event(placed + 23, "Pulling", f'Pulling image "{IMAGE}"', name=name),
        event(placed + 83, "Pulled", pulled, name=name),
        event(placed + 85, "Started", "Container started", name=name),
        node({"nvidia.com/gpu.product": "NVIDIA-L4", "topology.kubernetes.io/zone": "eu-1a"}),
    ], server_boot(placed + 100)


def listed(items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def joined(items, **logs):
    """Each log is given under its file's name."""
    boots = [boot for name, lines in logs.items() for boot in boots_of(lines, "docker -t", name=name)]
    rows = [boot.fields | {"stream_id": boot.events[0].row.stream_id} for boot in boots]
    return join(records_in(read_objects(listed(items)).to_lines().splitlines(), "pods.json"), rows)
