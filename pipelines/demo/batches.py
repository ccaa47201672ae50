"""Batches of jobs through the emulator, landed as a client that scores many items would record them."""

import json
from datetime import timedelta

from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.emulator import Emulator
from pipelines.emulator.hardware import CARDS

GPU = "NVIDIA GeForce RTX 4090"
MODEL = "Qwen/Qwen3-8B"
N_ITEMS = 48
CONCURRENCIES = (1, 8, 24)
STEP_S = 0.1


def run_batches(lake: Lake, emulator: Emulator) -> None:
    endpoint_id = emulator.add_endpoint("batches", gpu=GPU, min_workers=1, env={"MODEL_NAME": MODEL})
    price = next(card.pool.usd_per_hour for card in CARDS if card.id == GPU)
    _run_together(emulator, endpoint_id, 1)
    rows = []
    for concurrency in CONCURRENCIES:
        began_at = emulator.clock.now()
        n_ok = sum(_run_together(emulator, endpoint_id, concurrency) for _ in range(N_ITEMS // concurrency))
        rows.append(
            {"batch_id": f"batch-{concurrency}", "recorded_at": emulator.clock.now().isoformat()}
            | {"backend": "emulator", "model": MODEL, "gpu": GPU, "concurrency": concurrency}
            | {
                "n_items": N_ITEMS,
                "n_ok": n_ok,
                "wall_s": (emulator.clock.now() - began_at) / timedelta(seconds=1),
            }
            | {"price_unit": "per_gpu_hour", "usd_per_hour": price, "is_simulated": True}
        )
    emulator.update_endpoint(endpoint_id, workers={"min": 0, "max": 0})
    content = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    observation = lake.store(Kind.BATCHES, content, origin="demo/batches", observed_at=emulator.clock.now())
    lake.commit([observation], is_simulated=True)


def _run_together(emulator: Emulator, endpoint_id: str, n_jobs: int) -> int:
    """Waits for them all, and returns how many completed."""
    n_before = len(emulator.truth.jobs)
    emulator.add_traffic(endpoint_id, at_s=[0] * n_jobs)
    while True:
        emulator.clock.sleep(STEP_S)
        jobs = [job for job in emulator.truth.jobs[n_before:] if job.endpoint_id == endpoint_id]
        if all(job.is_finished for job in jobs):
            return sum(job.status == "COMPLETED" for job in jobs)
