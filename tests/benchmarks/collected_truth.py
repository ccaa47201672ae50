"""Hit rates and causes of waiting, through `collect`, against the emulator's truth.

Run it as `python -m tests.benchmarks.collected_truth`.
"""

import math
import tempfile
from collections import Counter

import click

from bronze.lake import Lake
from bronze.runpod.poller import poll
from bronze.runpod.watcher import watch
from pipelines.emulator import LEAN_IMAGE, Emulator
from pipelines.emulator.rules import Rules
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.benchmarks.watching import WAITS
from tests.bronze.runpod.emulated import reader_for
from tests.pipelines.collecting.running import collecting

# Each endpoint's settings, its jobs an hour and their length.
ENDPOINTS = {
    "chat": ({"flashboot": True, "max_workers": 2, "idle_timeout_s": 5}, 40, 4),
    "drafts": ({"image": LEAN_IMAGE, "flashboot": True, "idle_timeout_s": 20}, 30, 6),
    "speech": ({"image": LEAN_IMAGE, "idle_timeout_s": 60}, 80, 35),
    "summaries": ({"idle_timeout_s": 5}, 15, 4),
}
CAUSES = ("queue", "before_container", "boot")


def collected_traffic(lake, seed, names, duration_s, beside):
    """The truth, and each endpoint's id. `beside` the collector runs a `watch`, one `poll` or `nothing`."""
    with collecting(lake) as collector, Emulator(seed, rules=Rules(worker_quota=99)) as emulator:
        emulator.send_webhooks(collector.webhook)
        ids = {name: emulator.add_endpoint(name, **ENDPOINTS[name][0]) for name in names}
        if beside == "poll":
            poll(lake, reader_for(emulator), waits=WAITS)
        for name, endpoint_id in ids.items():
            _, per_hour, execution_s = ENDPOINTS[name]
            emulator.add_traffic(
                endpoint_id, per_hour=per_hour, duration_s=duration_s, execution_s=execution_s
            )
        if beside == "watch":
            watch(lake, reader_for(emulator), duration_s=duration_s + 600, waits=WAITS)
        emulator.clock.sleep(duration_s + 3600)
        return emulator.truth, ids


def true_hits(truth, endpoint_id, idle_timeout_s):
    """Of the jobs that found the endpoint idle past its timeout: how many, and how many needed no boot."""
    busy_until, kinds = math.inf, []
    for job in (job for job in truth.jobs if job.endpoint_id == endpoint_id):
        if job.submitted_at - busy_until > idle_timeout_s and job.status == "COMPLETED":
            kinds.append(job.start_kind)
        busy_until = max(job.finished_at, 0 if busy_until == math.inf else busy_until)
    return len(kinds), sum(kind in ("resume", "warm") for kind in kinds)


def true_causes(truth, endpoint_id):
    """Each job's wait, cut where its container was created, could take jobs, and had loaded its weights."""
    containers, seconds = {container.id: container for container in truth.containers}, Counter()
    loading_from = {}
    for job in (job for job in truth.jobs if job.endpoint_id == endpoint_id):
        container = containers[job.container_id]
        until_created, until_serving = (
            max(0, instant - job.submitted_at) for instant in (container.created_at, container.serving_at)
        )
        seconds["before_container"] += until_created
        seconds["boot"] += until_serving - until_created
        # Jobs are taken in order, so the first one listed is the one that loads.
        picked_up_at = job.submitted_at + job.delay_s
        is_first = container.id not in loading_from
        began_at = loading_from.setdefault(container.id, picked_up_at)
        loaded_at = began_at + container.first_job_load_s
        behind_loading_s = max(0, min(picked_up_at, loaded_at) - max(job.submitted_at, began_at))
        seconds["first_job"] += container.first_job_load_s if is_first else behind_loading_s
        rest_s = job.delay_s - until_serving - behind_loading_s
        seconds["boot" if job.start_kind == "resume" else "queue"] += rest_s
    return seconds


def found_causes(lake, endpoint_id):
    """The truth does not tell placement from the pull."""
    text = (
        f"select cause, seconds from gold.wait_causes where period = 'all' and endpoint_id = '{endpoint_id}'"
    )
    seconds = dict(query(lake, text).rows())
    return seconds | {"before_container": seconds.pop("placement") + seconds.pop("image_pull")}


@click.command()
@click.option("--seeds", default=3)
@click.option("--hours", default=2.0)
@click.option("--beside", multiple=True, default=("watch", "poll", "nothing"))
def main(seeds, hours, beside):
    click.echo("found / true")
    for method in beside:
        for seed in range(1, seeds + 1):
            with tempfile.TemporaryDirectory() as folder:
                lake = Lake.at(folder)
                truth, ids = collected_traffic(lake, seed, ENDPOINTS, hours * 3600, method)
                build(lake)
                summary = query(lake, "from gold.endpoint_summary where period = 'all'")
                for name, endpoint_id in ids.items():
                    [row] = summary.filter(endpoint_id=endpoint_id).to_dicts()
                    n_cold, n_hits = true_hits(truth, endpoint_id, ENDPOINTS[name][0]["idle_timeout_s"])
                    found, true = found_causes(lake, endpoint_id), true_causes(truth, endpoint_id)
                    causes = ", ".join(f"{c} {found[c]:.0f} / {true[c]:.0f} s" for c in CAUSES)
                    others = sum(found.values()) - sum(found[cause] for cause in CAUSES)
                    click.echo(
                        f"{method:<8}{seed} {name:<10} hits {row['n_fast']} of {row['n_cold']} / "
                        f"{n_hits} of {n_cold}; {causes}, others {others:.0f} s"
                    )


if __name__ == "__main__":
    main()
