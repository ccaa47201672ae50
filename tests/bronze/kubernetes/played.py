"""Plays one pod's controller, scheduler and kubelet against the API server. Times are from its creation."""

from datetime import datetime

from tests.silver.logs.given import T0, text_of
from tests.silver.pods import given

PODS = "api/v1/namespaces/ml/pods"
SECRET = "an-environment-value"


def _seconds(stamp):
    return (datetime.fromisoformat(stamp) - T0).total_seconds()


class PlayedPod:
    def __init__(self, server, name, gpus=1):
        self.server, self.name, self.n_events = server, name, 0
        self._runs, self._last, self._since = server.kubelet.runs[name], None, None
        env = [{"name": "GREETING", "value": SECRET}]
        metadata = {
            "name": name,
            "labels": {"app": name.partition("-")[0]},
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET},
            "ownerReferences": [
                {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name.rpartition("-")[0], "uid": "1"}
            ],
        }
        spec = {"containers": [given.container(gpus=gpus, env=env, readinessProbe=given.PROBE)]}
        created = server.call("POST", PODS, {"metadata": metadata, "spec": spec})["metadata"]
        self.uid = created["uid"]
        self.t = _seconds(created["creationTimestamp"])

    def event(self, seconds, reason, message, of="containers{server}"):
        event = given.event(self.t + seconds, reason, message, of, name=self.name)
        event["involvedObject"]["uid"] = self.uid
        event["metadata"] = {"generateName": "event-"}
        self.server.call("POST", "api/v1/namespaces/ml/events", event)
        self.n_events += 1

    def schedule(self):
        """The server dates this too, and later times are from here."""
        binding = {"metadata": {"name": self.name}, "target": {"name": "gpu-1"}}
        self.server.call("POST", f"{PODS}/{self.name}/binding", binding)
        [scheduled] = self.server.call("GET", f"{PODS}/{self.name}")["status"]["conditions"]
        created, self.t = self.t, _seconds(scheduled["lastTransitionTime"])
        self.node_wait_s = self.t - created
        self._status(given.waiting("ContainerCreating"))

    def start(self, seconds):
        self._runs.append([])
        self._since = self.t + seconds
        self._status(given.running(self._since))

    def print(self, lines):
        self._runs[-1].extend(text_of(lines, "docker -t").splitlines())

    def become_ready(self, seconds):
        self._status(given.running(self._since), ready=self.t + seconds)

    def exit(self, seconds, code=1, *, backs_off=False):
        self.server.kubelet.sealed.add(id(self._runs[-1]))
        ended = given.ended(self._since, self.t + seconds, code)
        if not backs_off:
            self._status(ended)
        self._last = ended
        if backs_off:
            self._status(given.waiting("CrashLoopBackOff"))

    def delete(self, seconds):
        self.server.call("DELETE", f"{PODS}/{self.name}")
        self.exit(seconds, 137)
        self.server.call("DELETE", f"{PODS}/{self.name}?gracePeriodSeconds=0")

    def _status(self, state, ready=None):
        restarts = max(0, len(self._runs) - 1)
        status = given.pod(scheduled=self.t, ready=ready, state=state, last=self._last, restarts=restarts)
        self.server.call("PATCH", f"{PODS}/{self.name}/status", {"status": status["status"]})
