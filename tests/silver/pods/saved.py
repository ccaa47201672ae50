"""The files of a small made-up cluster, and of a Runpod worker with the same model on the same card."""

from tests.silver.logs.given import WORKER, at, text_of, worker_life
from tests.silver.pods.given import ended, event, listed, pod, scale_from_zero, waiting

SETTINGS = '[[prices]]\ngpu = "L4"\nprovider = "kubernetes"\nusd_per_hour = 3.6\n'
NAMES = [f"chat-7d9c5b6f8-x2x4{letter}" for letter in "bcdfgh"]


def save_cluster(folder):
    """A pod an hour, each ready after 507 s and stopped after 1,200. The last is followed by two failures."""
    items, requests = [], ["submitted_at,delay_s,execution_s,worker_id,status"]
    for hour, name in enumerate(NAMES):
        t = 3600 * hour
        objects, log = scale_from_zero(name, t)
        items += [*objects, event(t + 1200, "Killing", "Stopping container server", name=name)]
        (folder / f"{name}.log").write_text(text_of(log, "docker -t"))
        requests += [
            f"{at(t + sent).isoformat()},{delay_s},2,{name},COMPLETED"
            for sent, delay_s in ((0, 508), (900, 1))
        ]
    looping = waiting("CrashLoopBackOff")
    items += [
        pod("draw-5c6d7f8b9-b2b2b", created=100, scheduled=100, state=waiting("ImagePullBackOff")),
        pod("draw-5c6d7f8b9-c2c2c", state=looping, last=ended(700, 710, 137, "OOMKilled"), restarts=4),
    ]
    (folder / "pods.json").write_text(listed(items))
    (folder / "requests.csv").write_text("\n".join(requests))


def save_runpod_log(folder):
    path = folder / f"{WORKER}.log"
    path.write_text(text_of(worker_life(380), "docker -t"))
    return path
