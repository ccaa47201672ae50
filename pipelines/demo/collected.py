"""Two days of production traffic, reported to the collector, with one endpoint mended half-way."""

import secrets
from datetime import datetime
from typing import Any

import aiohttp

from bronze.lake import Lake
from bronze.runpod.poller import poll
from bronze.runpod.reader import Reader
from bronze.simulated import SIMULATED_TIME_HEADER
from pipelines.campaign.rehearsal import emulated_account
from pipelines.collecting.routes import MOST_RESULTS
from pipelines.collecting.service import Options, collect
from pipelines.emulator import COMFYUI_IMAGE, HANDLER_IMAGE, Emulator, Image
from pipelines.emulator.job_status import describe_job
from pipelines.emulator.truth import Job

DAY_S = 86_400
GPU = "NVIDIA GeForce RTX 4090"
MENDED = "assistant"
MENDED_IDLE_TIMEOUT_S = 600
# Not one of the campaign's, so that its cells hold only probes.
ASSISTANT_IMAGE = "example/assistant:v1"
IMAGES = {ASSISTANT_IMAGE: Image("lean", "1.0.0", size_gb=4, cached_chance=0.9, concurrency=8)}
# Each endpoint's settings, its jobs an hour and their seconds.
ENDPOINTS: dict[str, tuple[dict[str, Any], float, float | None]] = {
    # Its worker stops between callers, so most of them wait for a boot.
    MENDED: ({"image": ASSISTANT_IMAGE, "idle_timeout_s": 5}, 12, 3),
    # One worker is too few, so callers queue.
    "speech": ({"image": HANDLER_IMAGE, "idle_timeout_s": 600}, 24, 90),
    # It is ready at once, and loads its model in its first job.
    "images": ({"image": COMFYUI_IMAGE, "idle_timeout_s": 240}, 8, None),
}


def collect_production(lake: Lake, emulator: Emulator) -> datetime:
    """Returns when the fix was made."""
    emulator.clock.sleep(-emulator.clock.now().timestamp() % 3600)
    ids = {
        name: emulator.add_endpoint(name, gpu=GPU, **settings) for name, (settings, _, _) in ENDPOINTS.items()
    }
    for name, (_, per_hour, execution_s) in ENDPOINTS.items():
        emulator.add_traffic(ids[name], per_hour=per_hour, duration_s=2 * DAY_S, execution_s=execution_s)
    _poll_and_pass_a_day(lake, emulator)
    fixed_at = emulator.clock.now()
    emulator.update_endpoint(ids[MENDED], workers={"idleTimeout": MENDED_IDLE_TIMEOUT_S})
    _poll_and_pass_a_day(lake, emulator)
    jobs = [job for job in emulator.truth.jobs if job.endpoint_id in ids.values()]
    while not all(job.is_finished for job in jobs):
        emulator.clock.sleep(60)
    _report(lake, jobs, emulator.clock.now())
    return fixed_at


def _poll_and_pass_a_day(lake: Lake, emulator: Emulator) -> None:
    began_at = emulator.clock.now()
    with emulated_account(emulator) as account:
        poll(lake, Reader(account.transport), waits=account.log_waits)
    emulator.clock.sleep(DAY_S - (emulator.clock.now() - began_at).total_seconds())


def _report(lake: Lake, jobs: list[Job], now: datetime) -> None:
    """As an application would, but many at once: a sync of the disk for each would slow the demo."""
    token = secrets.token_hex(16)
    results = [
        describe_job(job) | {"endpoint_id": job.endpoint_id, "submitted_at": job.submitted_at} for job in jobs
    ]

    async def send(url: str) -> None:
        headers = {"Authorization": f"Bearer {token}", SIMULATED_TIME_HEADER: str(now.timestamp())}
        async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as session:
            for start in range(0, len(results), MOST_RESULTS):
                await session.post("/results", json=results[start : start + MOST_RESULTS])

    collect(lake, token, Options("127.0.0.1", 0, keep={}, max_body_mb=25, land_every_s=DAY_S), send)
