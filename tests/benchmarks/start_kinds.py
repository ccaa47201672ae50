"""Start kinds and modelled costs against the emulator's truth: `python -m tests.benchmarks.start_kinds`."""

import json
import math
import tempfile
from collections import Counter

import click

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.runpod.watcher import watch
from pipelines.emulator import LEAN_IMAGE, Emulator
from pipelines.emulator.rules import Rules
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.benchmarks.watching import WAITS
from tests.bronze.runpod.emulated import reader_for

COLD_S = 5
ENDPOINTS = {
    "one at a time": {"image": LEAN_IMAGE},
    "one at a time, FlashBoot": {"image": LEAN_IMAGE, "flashboot": True},
    "thirty at once": {},
    "thirty at once, FlashBoot": {"flashboot": True},
    "cuda": {"image": LEAN_IMAGE},
    "engine": {},
}
# The log sources that are kept, and how the request table is written.
CASES = {
    "all logs": (("system", "container"), {}),
    "all logs, whole seconds": (("system", "container"), {"has_whole_seconds": True}),
    "container lines lost": (("system",), {}),
    "no logs": ((), {}),
    "no logs or worker ids": ((), {"has_workers": False}),
}


def watched_traffic(lake, seed, names, duration_s):
    """Random jobs and bursts on three workers. An endpoint named for a defect has a crash loop."""
    with Emulator(seed, rules=Rules(worker_quota=99)) as emulator:
        for name in names:
            endpoint_id = emulator.add_endpoint(name, max_workers=3, **ENDPOINTS[name])
            bursts = [at + 0.7 * n for at in range(100, duration_s - 300, 1000) for n in range(20)]
            emulator.add_traffic(endpoint_id, per_hour=60, duration_s=duration_s - 200, execution_s=8)
            emulator.add_traffic(endpoint_id, at_s=bursts, execution_s=8)
            if name in ("cuda", "engine"):
                emulator.faults.break_workers(name, endpoint_id)
        watch(lake, reader_for(emulator), duration_s=duration_s, waits=WAITS)
        return emulator.truth, emulator.clock.now()


def land_jobs(lake, truth, now, *, has_whole_seconds=False, has_workers=True):
    rows = [
        {
            "job_id": job.id,
            "endpoint_id": job.endpoint_id,
            "worker_id": job.worker_id if has_workers else None,
            "submitted_at": math.floor(job.submitted_at) if has_whole_seconds else job.submitted_at,
            "delay_ms": round(job.delay_s * 1000),
            "execution_ms": round(job.execution_s * 1000),
        }
        for job in truth.jobs
        if job.execution_s is not None
    ]
    content = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    lake.commit([lake.store(Kind.REQUESTS, content, origin="jobs.jsonl", observed_at=now)], is_simulated=True)


def true_kinds(truth):
    """The truth knows no threshold, and gives a boot to the first job taken, not the first sent."""
    kinds, owners = {}, {}
    for job in sorted(truth.jobs, key=lambda job: job.submitted_at):
        if job.execution_s is None:
            continue
        if job.start_kind in ("boot", "joined_boot"):
            kinds[job.id] = "boot" if owners.setdefault(job.container_id, job) is job else "joined_boot"
        elif job.delay_s > COLD_S:
            kinds[job.id] = "queued"
        else:
            kinds[job.id] = "resume" if job.start_kind == "resume" else "warm"
    return kinds


def billed_usd(truth, endpoint_id):
    return sum(
        interval.seconds(truth.calls[-1].at) * interval.compute_usd_per_hour / 3600
        for interval in truth.billed
        if interval.endpoint_id == endpoint_id
    )


def _copy(watched, lake, sources):
    copies = []
    for seen in watched.observations([Kind.RUNPOD_POLL, Kind.RUNPOD_LOGS]):
        lines = watched.read(seen).text().splitlines(keepends=True)
        if seen.kind == Kind.RUNPOD_LOGS:
            lines = [line for line in lines if json.loads(line)["source"] in sources]
        content = "".join(lines).encode()
        copies.append(lake.store(Kind(seen.kind), content, origin=seen.origin, observed_at=seen.observed_at))
    lake.commit(copies, is_simulated=True)


@click.command()
@click.option("--seed", default=3)
def main(seed):
    with tempfile.TemporaryDirectory() as folder:
        watched = Lake.at(f"{folder}/watched")
        truth, now = watched_traffic(watched, seed, ENDPOINTS, 3600)
        kinds = true_kinds(truth)
        click.echo(f"truth: {dict(Counter(kinds.values()))}")
        for case, (sources, form) in CASES.items():
            lake = Lake.at(f"{folder}/{case}")
            _copy(watched, lake, sources)
            land_jobs(lake, truth, now, **form)
            build(lake)
            found = query(lake, "select job_id, start_kind from silver.requests").rows()
            wrong = Counter(f"{kinds[job]} as {kind}" for job, kind in found if kind != kinds[job])
            costs = query(
                lake, "select endpoint_id, sum(billable_cost_usd) from gold.endpoint_hourly group by 1"
            )
            ratios = sorted(
                round(usd / billed_usd(truth, endpoint), 2) for endpoint, usd in costs.drop_nulls().rows()
            )
            click.echo(
                f"{case}: {len(found) - wrong.total()} of {len(found)} agree; "
                f"{sum(kind == 'boot' for _, kind in found)} boots; {dict(wrong)}; model over bill {ratios}"
            )


if __name__ == "__main__":
    main()
