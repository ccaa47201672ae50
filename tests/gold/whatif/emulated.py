"""The emulator as a black box: what a client logs of one run, and the bill of another."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from pipelines.emulator import LEAN_IMAGE, Emulator

DAY_S = 86_400


@dataclass(frozen=True)
class Setup:
    image: str = LEAN_IMAGE
    flashboot: bool = False
    idle_timeout_s: int = 5
    max_workers: int = 1

    def run(self, arrivals_s, seed):
        emulator = Emulator(seed=seed)
        endpoint_id = emulator.add_endpoint(gpu="NVIDIA A40", **vars(self))
        emulator.add_traffic(endpoint_id, at_s=arrivals_s.tolist())
        emulator.clock.sleep(float(arrivals_s[-1]) + 7200)
        return emulator.truth


def steady(per_hour, days, seed):
    arrivals_s = np.cumsum(
        np.random.default_rng(seed).exponential(3600 / per_hour, int(per_hour * 24 * days))
    )
    return arrivals_s.round(3)


def bursts(per_hour, size, days, seed):
    """Bursts of about `size` requests within a minute."""
    random = np.random.default_rng(seed + 1)
    starts = steady(per_hour, days, seed)
    return np.sort(
        np.concatenate([s + random.uniform(0, 60, 1 + random.poisson(size)) for s in starts])
    ).round(3)


def office_hours(per_hour, days, seed):
    arrivals_s = steady(per_hour, days, seed)
    return arrivals_s[(arrivals_s % DAY_S > 9 * 3600) & (arrivals_s % DAY_S < 17 * 3600)]


def write_client_log(path, truth, setup, *, has_placement=True):
    started_at = {container.id: container.started_at for container in truth.containers}
    rows = [
        {
            "job_id": job.id,
            "submitted_at": datetime.fromtimestamp(job.submitted_at, UTC).isoformat(),
            "status": job.status,
            "delay_s": round(job.picked_up_at - job.submitted_at, 3),
            "execution_s": round(job.finished_at - job.picked_up_at, 3),
            "placement_s": round(max(0, started_at[job.container_id] - job.submitted_at), 3)
            if has_placement
            else "",
            "endpoint_id": job.endpoint_id,
            "worker_id": job.worker_id,
            "image": setup.image,
            "gpu": "A40",
            "flashboot": "on" if setup.flashboot else "off",
            "usd_per_hour": truth.billed[0].compute_usd_per_hour,
            "coldstart-simulated": True,
        }
        for job in truth.jobs
        if job.status == "COMPLETED"
    ]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def whatif_options(path, arrivals_s, setup):
    path.write_text("timestamp\n" + "".join(f"{1_800_000_000 + second:.3f}\n" for second in arrivals_s))
    policy = ["--idle-timeout", setup.idle_timeout_s, "--max-workers", setup.max_workers, "--min-workers", 0]
    return ["--arrivals", path, *policy, "--json"]
