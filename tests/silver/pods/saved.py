"""The files of a small made-up cluster, and of a Runpod worker with the same model on the same card."""

from tests.silver.logs.given import WORKER, at, text_of, worker_life
from tests.silver.pods.given import (
    PROBE,
    container,
    ended,
    event,
    listed,
    pod,
    running,
    scale_from_zero,
    waiting,
)

SETTINGS = '[[prices]]\ngpu = "L4"\nprovider = "kubernetes"\nusd_per_hour = 3.6\n'
NAMES = [f"chat-7d9c5b6f8-x2x4{letter}" for letter in "bcdfgh"]


def rollout():
    """Two revisions of 15 pods. Every third waits 100 s for a node, and its pull goes from 40 s to 300.

    The last pod is killed once by its probe, after a pull. Another namespace has a service of that name.
    """
    items = []
    for n in range(30):
        revision, is_new_node, is_killed = 1 + n // 15, n % 3 == 2, n == 29
        name, t = f"talk-predictor-{revision}-b{n % 15}", 600 * n
        placed = t + 100 * is_new_node
        pulled = placed + is_new_node * (40 if revision == 1 else 300)
        started = pulled + 130 * is_killed
        labels = {
            "serving.kserve.io/inferenceservice": "talk",
            "serving.knative.dev/configurationGeneration": str(revision),
        }
        said = f'Successfully pulled image "x" in {pulled - placed}s' if is_new_node else "already present"
        items += [
            pod(
                name,
                created=t,
                scheduled=placed,
                ready=started + 50,
                state=running(started),
                last=is_killed and ended(pulled, pulled + 120, 137),
                restarts=int(is_killed),
                metadata={"labels": labels},
                spec={"containers": [container(image=f"acme/talk:{revision}", startupProbe=PROBE)]},
            ),
            event(pulled, "Pulled", said, name=name),
        ]
    other = {"namespace": "test", "labels": labels}
    return [
        *items,
        event(pulled + 90, "Killing", "Container server failed startup probe, will be restarted", name=name),
        pod("talk-predictor-9-b0", scheduled=0, state=running(5), ready=20, metadata=other),
    ]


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
    items += rollout()
    # The second pod was gone before the listing.
    requests[0] += ",endpoint"
    requests[1:] = [f"{line}," for line in requests[1:]]
    for worker in ("talk-predictor-2-b11", "talk-predictor-2-gone"):
        requests.append(f"{at(19000).isoformat()},1,2,{worker},COMPLETED,talk")
    requests.append(f"{at(19998).isoformat()},0,2,talk-predictor-9-b0,COMPLETED,")
    looping = waiting("CrashLoopBackOff")
    items += [
        pod("draw-5c6d7f8b9-b2b2b", created=9000, scheduled=9000, state=waiting("ImagePullBackOff")),
        pod("draw-5c6d7f8b9-c2c2c", state=looping, last=ended(7700, 7710, 137, "OOMKilled"), restarts=4),
    ]
    (folder / "pods.json").write_text(listed(items))
    (folder / "requests.csv").write_text("\n".join(requests))


def save_runpod_log(folder):
    path = folder / f"{WORKER}.log"
    path.write_text(text_of(worker_life(380), "docker -t"))
    return path
