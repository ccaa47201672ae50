"""Keeps up with one namespace: the pods that are taken, and their new versions, events and nodes."""

from collections.abc import Callable

from bronze.kubernetes.capture import Capture
from bronze.kubernetes.client import STREAM_S, Cluster, ClusterError
from bronze.kubernetes.objects import (
    GPU_RESOURCE,
    MISSING,
    PRESENT,
    Json,
    asks_for_gpu,
    field,
    main_container,
    main_status,
    pod_named_in,
)

PODS, EVENTS = "pods", "events"
OnFailure = Callable[[str, ClusterError], None]


class Namespace:
    def __init__(
        self, cluster: Cluster, capture: Capture, name: str, selector: str | None, on_failure: OnFailure
    ) -> None:
        self.cluster, self.capture = cluster, capture
        # By uid, the latest version of each pod that is taken.
        self.pods: dict[str, Json] = {}
        # Where each watch takes up. None calls for a new list.
        self.versions: dict[str, str | None] = {PODS: None, EVENTS: None}
        self.is_up_to_date = False
        self.name, self._selector, self._on_failure = name, selector, on_failure
        # An event can come before its pod.
        self._unclaimed: dict[str, Json] = {}
        self._nodes: dict[str, Json] = {}
        self._node_read_at: dict[str, bool] = {}
        self._may_read_nodes = True

    def relist(self, resource: str) -> None:
        items, version = self.cluster.items(f"namespaces/{self.name}/{resource}", **self._query(resource))
        listed = {item["metadata"]["uid"] for item in items}
        with self.capture.lock:
            cursors = self.capture.cursors
            if resource == EVENTS:
                self._unclaimed.clear()
                cursors.events = {uid: seen for uid, seen in cursors.events.items() if uid in listed}
            elif missing := sorted(cursors.pods.keys() - listed):
                self.capture.keep_word(MISSING, uids=missing)
                for uid in missing:
                    self._forget(uid)
        for item in items:
            self._take(resource, "LISTED", item)
        self.versions[resource] = version
        self.is_up_to_date |= resource == PODS

    def watch(self, resource: str) -> None:
        """Returns when the server ends the watch, or no longer has the changes since its version."""
        query = {"resourceVersion": self.versions[resource], "timeoutSeconds": STREAM_S} | self._query(
            resource
        )
        try:
            with self.cluster.stream(
                f"namespaces/{self.name}/{resource}", watch=True, allowWatchBookmarks=True, **query
            ) as lines:
                self.is_up_to_date |= resource == PODS
                for change in map(self.cluster.parsed, lines):
                    item = change["object"]
                    if change["type"] == "ERROR":
                        self.versions[resource] = None
                        raise ClusterError(f"the watch ended: {item.get('message')}", item.get("code"))
                    if change["type"] != "BOOKMARK":
                        self._take(resource, change["type"], item)
                    self.versions[resource] = item["metadata"]["resourceVersion"]
        except ClusterError as error:
            self.is_up_to_date &= resource != PODS
            if error.status != 410:
                raise
            self.versions[resource] = None

    def mark_present(self) -> None:
        """A pod in service does not change, so nothing else shows how long it held its GPU."""
        with self.capture.lock:
            if self.is_up_to_date:
                self.capture.keep_word(PRESENT, uids=sorted(self.pods))

    def _query(self, resource: str) -> dict[str, object]:
        return {"labelSelector": self._selector} if resource == PODS else {}

    def _take(self, resource: str, change: str, item: Json) -> None:
        if resource == EVENTS:
            self._take_event(change, item)
        elif self._selector or asks_for_gpu(main_container(item)):
            self._take_pod(change, item)
            if change != "DELETED":
                self._read_node(item)

    def _take_pod(self, change: str, pod: Json) -> None:
        metadata, capture = pod["metadata"], self.capture
        uid, name = metadata["uid"], metadata["name"]
        with capture.lock:
            if change == "DELETED" or capture.cursors.pods.get(uid) != metadata["resourceVersion"]:
                capture.keep_object(change, "Pod", pod)
                capture.totals.pods.add(uid)
            if uid not in self.pods:
                self._claim(name, *([_stem(name)] if metadata.get("ownerReferences") else []))
            self.pods[uid], capture.cursors.pods[uid] = pod, metadata["resourceVersion"]
            if change == "DELETED":
                self._forget(uid)

    def _forget(self, uid: str) -> None:
        for known in (self.pods, self.capture.cursors.pods, self._node_read_at):
            known.pop(uid, None)

    def _claim(self, *names: str) -> None:
        for name in names:
            self.capture.cursors.remember(name)
        for event in [event for event in self._unclaimed.values() if _is_about(event, names)]:
            self._take_event("LISTED", self._unclaimed.pop(event["metadata"]["uid"]))

    def _take_event(self, change: str, event: Json) -> None:
        uid, version, name = (
            event["metadata"]["uid"],
            event["metadata"]["resourceVersion"],
            pod_named_in(event),
        )
        with self.capture.lock:
            cursors = self.capture.cursors
            # An event's expiry repeats it whole, and is no news.
            if change == "DELETED":
                cursors.events.pop(uid, None)
                self._unclaimed.pop(uid, None)
            elif not name or cursors.events.get(uid) == version:
                return
            elif _is_about(event, cursors.names):
                self.capture.keep_object(change, "Event", event)
                self.capture.totals.n_events += 1
                cursors.events[uid] = version
            else:
                self._unclaimed[uid] = event
                # Its pod may be gone already.
                if not self._selector and GPU_RESOURCE.search(event.get("message") or ""):
                    self._claim(name)

    def _read_node(self, pod: Json) -> None:
        """When the pod gets it, before an autoscaler deletes it, and again once its labels have settled."""
        name, uid = field(pod, "spec", "nodeName"), pod["metadata"]["uid"]
        is_running = bool(field(main_status(pod), "state", "running"))
        if not (name and self._may_read_nodes) or self._node_read_at.get(uid) == is_running:
            return
        try:
            metadata = self.cluster.get(f"nodes/{name}")["metadata"]
        except ClusterError as error:
            self._may_read_nodes = error.status != 403
            if error.status != 404:
                self._on_failure("nodes", error)
            return
        self._node_read_at[uid] = is_running
        told = {"uid": metadata["uid"], "labels": metadata.get("labels")}
        if self._nodes.get(name) != told:
            self._nodes[name] = told
            self.capture.keep_object("LISTED", "Node", {"metadata": metadata})


def _stem(name: str) -> str:
    """What the pods of one owner share."""
    return f"{name.rpartition('-')[0]}-"


def _is_about(event: Json, names: tuple[str, ...] | list[str]) -> bool:
    name = pod_named_in(event) or ""
    return name in names or _stem(name) in names
