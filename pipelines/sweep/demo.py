"""Sweeps of an emulated account, for the demo."""

from contextlib import closing

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.runpod.transport import Transport
from pipelines.emulator import DOWNLOADING_IMAGE, Emulator
from pipelines.settings import RunpodSettings
from pipelines.sweep.endpoint import Endpoint
from pipelines.sweep.plan import Plan, Rate
from pipelines.sweep.runner import Sweep
from pipelines.sweep.target import endpoint_target
from silver.sweeps.runs import Row

# The client's real delays are multiplied by this too, so a faster clock would drown the latencies.
SPEED = 6
RATES: tuple[Rate, ...] = (5, 10, 20, 40)
_LONGEST_BOOT_S = 3 * 3600


def sweep_emulator(lake: Lake, emulator: Emulator, *, n_requests: int = 24) -> list[Row]:
    """Add a queue endpoint and a load-balancer endpoint, sweep each over HTTP, and leave them paused.

    The emulator must be serving, with one worker of its quota free. Returns the runs that were landed.
    """
    speed_before = emulator.clock.speed
    try:
        return [
            run
            for name, is_load_balancer in (("queue", False), ("load-balancer", True))
            for run in _sweep(lake, emulator, _plan(name, n_requests), is_load_balancer)
        ]
    finally:
        emulator.clock.set_speed(speed_before)


def _plan(name: str, n_requests: int) -> Plan:
    return Plan(RATES, n_requests, prompt_tokens=512, max_tokens=24, name=name, labels={"engine": "vllm"})


def _sweep(lake: Lake, emulator: Emulator, plan: Plan, is_load_balancer: bool) -> list[Row]:
    emulator.clock.set_speed(None)
    endpoint_id = emulator.add_endpoint(
        f"sweep-{plan.name}", image=DOWNLOADING_IMAGE, min_workers=1, load_balancer=is_load_balancer
    )
    runpod = RunpodSettings(
        api_url=emulator.api_url, jobs_url=emulator.jobs_url, load_balancer_url=emulator.load_balancer_url
    )
    try:
        with closing(
            Transport(runpod.api_url, runpod.jobs_url, emulator.api_key, emulator.clock)
        ) as transport:
            endpoint = Endpoint(transport, endpoint_id)
            # The boot passes on the stepped clock. Requests overlap only on a running one.
            _wait_for_boot(emulator, endpoint_id)
            emulator.clock.set_speed(SPEED)
            target = endpoint_target(runpod, endpoint_id, endpoint.type, emulator.api_key)
            return Sweep(lake, target, plan, endpoint, speed=SPEED).run().runs
    finally:
        emulator.update_endpoint(endpoint_id, workers={"min": 0, "max": 0})


def _wait_for_boot(emulator: Emulator, endpoint_id: str) -> None:
    for _ in range(_LONGEST_BOOT_S):
        if any(
            c.endpoint_id == endpoint_id and c.serving_at and not c.is_spare
            for c in emulator.truth.containers
        ):
            return
        emulator.clock.sleep(1)
    raise ColdstartError(f"the emulated endpoint {endpoint_id} got no worker: clear the emulator's faults")
