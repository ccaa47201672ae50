"""What a probe may cost, and has cost, by our own clock. Bills lag by hours, so they cannot keep a budget."""

from collections.abc import Sequence
from datetime import datetime

from bronze.clock import Clock
from pipelines.campaign.file import Limits
from pipelines.campaign.schedule import Step

DISK_USD_PER_GB_HOUR = 0.10 / 730
# An endpoint goes on refusing jobs for some time after it is unpaused.
LONGEST_UNPAUSE_S = 90.0
# To notice that a limit has passed, pause the endpoint and see its workers go.
STOPPING_S = 90.0
# A warm job that waits for longer has met a boot, which its probe did not come to pay for.
LONGEST_WARM_WAIT_S = 60.0
# A load balancer holds a call this long while it looks for a worker, and cannot be asked to let go.
LOAD_BALANCER_HOLD_S = 120.0
# For the expected cost only. vLLM with 7-8B weights has been seen to take 95-310 s.
TYPICAL_COLD_START_S = 240.0
TYPICAL_JOB_S = 5.0


def hourly_usd(gpu_usd_per_hour: float, gpu_count: int, disk_gb: float) -> float:
    return gpu_usd_per_hour * gpu_count + disk_gb * DISK_USD_PER_GB_HOUR


def longest_wait_s(step: Step, limits: Limits) -> float:
    return min(limits.wait_s, LONGEST_WARM_WAIT_S) if step.intent == "warm" else limits.wait_s


def worst_s(steps: Sequence[Step], limits: Limits, idle_timeout_s: float, *, is_load_balancer: bool) -> float:
    """Every limit reached, with a worker billed throughout."""
    each_s = limits.execution_s + LOAD_BALANCER_HOLD_S * is_load_balancer
    jobs_s = sum(step.idle_gap_s + longest_wait_s(step, limits) + each_s for step in steps)
    return LONGEST_UNPAUSE_S + jobs_s + idle_timeout_s + STOPPING_S


def expected_s(steps: Sequence[Step], limits: Limits) -> float:
    """Half of a ladder's jobs are taken to miss FlashBoot."""
    n_boots = sum({"forced": 1, "idled": 0.5}.get(step.cold_method or "", 0) for step in steps)
    idle_s = sum(step.idle_gap_s for step in steps)
    return n_boots * min(TYPICAL_COLD_START_S, limits.wait_s) + idle_s + len(steps) * TYPICAL_JOB_S


class Meter:
    """Counts one worker all the time, placement and pulls included, and more while more are seen running."""

    def __init__(
        self, clock: Clock, usd_per_hour: float, since: datetime, usd: float = 0, *, is_shared: bool = False
    ) -> None:
        # On an endpoint that stays in service, further workers are its own traffic's.
        self._is_shared = is_shared
        self._clock, self._usd_per_s = clock, usd_per_hour / 3600
        self._since, self._usd = since, usd
        self._n_workers = 1

    def usd(self, after_s: float = 0) -> float:
        seconds = max((self._clock.now() - self._since).total_seconds(), 0) + after_s
        return self._usd + seconds * self._n_workers * self._usd_per_s

    def see(self, n_workers: int) -> None:
        if self._is_shared:
            return
        # A worker that is new may have started just after the last look.
        self._n_workers = max(self._n_workers, n_workers)
        self._usd, self._since = self.usd(), self._clock.now()
        self._n_workers = max(n_workers, 1)
