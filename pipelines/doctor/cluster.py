"""Checks that a Kubernetes cluster answers, and that the Role allows each read that a poll makes."""

from collections.abc import Iterator
from contextlib import closing

from bronze.errors import ColdstartError
from bronze.kubernetes.client import Cluster, ClusterError
from pipelines.cluster import KubernetesSettings
from pipelines.doctor.findings import Finding

# Permission is checked first, so a 404 for this name shows that the read is allowed.
_ABSENT = "coldstart-doctor-no-such-name"
_READS: dict[str, tuple[str, dict[str, object]]] = {
    "list pods": ("pods", {"limit": 1}),
    "watch pods": ("pods", {"watch": True, "timeoutSeconds": 1, "fieldSelector": f"metadata.name={_ABSENT}"}),
    "get pods": (f"pods/{_ABSENT}", {}),
    "get pods/log": (f"pods/{_ABSENT}/log", {}),
    "list events": ("events", {"limit": 1}),
    "watch events": (
        "events",
        {"watch": True, "timeoutSeconds": 1, "fieldSelector": f"metadata.name={_ABSENT}"},
    ),
}


def check_cluster(chosen: KubernetesSettings) -> list[Finding]:
    try:
        with closing(Cluster(chosen.context)) as cluster:
            return list(_findings(cluster, chosen))
    except ColdstartError as error:
        return [Finding("cluster", "failed", f"{error}.")]


def _findings(cluster: Cluster, chosen: KubernetesSettings) -> Iterator[Finding]:
    yield Finding("cluster", "ok", f"{cluster.server} answers.")
    for namespace in chosen.namespaces or [cluster.default_namespace]:
        for verb, (path, query) in _READS.items():
            selector = chosen.selector if verb == "list pods" else None
            if _is_allowed(cluster, f"namespaces/{namespace}/{path}", labelSelector=selector, **query):
                yield Finding(verb, "ok", f"Allowed in {namespace}.")
            else:
                yield Finding(verb, "failed", f"Add it to the Role in {namespace}: see docs/kubernetes.md.")
    if _is_allowed(cluster, f"nodes/{_ABSENT}"):
        yield Finding("get nodes", "ok", "Allowed, so each pod's GPU is read from its node.")
    else:
        yield Finding("get nodes", "warning", "Not allowed, so only a pod's nodeSelector can name its GPU.")


def _is_allowed(cluster: Cluster, path: str, **query: object) -> bool:
    try:
        with cluster.stream(path, **query):
            return True
    except ClusterError as error:
        if error.status == 403 or (error.status == 404 and _ABSENT in path):
            return error.status == 404
        raise
