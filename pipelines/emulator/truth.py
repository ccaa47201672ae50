"""What really happened, for tests to hold the pipeline's answers against. Instants are Unix seconds."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from pipelines.emulator.timeline import Timeline

StartKind = Literal["boot", "joined_boot", "resume", "queued", "warm"]
Route = Literal["run", "runsync", "openai", "load_balancer", "traffic"]


@dataclass(eq=False)
class Job:
    id: str
    endpoint_id: str
    route: Route
    input: Any
    submitted_at: float
    expires_at: float
    timeout_s: float
    status: str = "IN_QUEUE"
    start_kind: StartKind | None = None
    worker_id: str | None = None
    container_id: str | None = None
    picked_up_at: float | None = None
    first_token_at: float | None = None
    token_interval_s: float = 0
    finished_at: float | None = None
    output: Any = None
    error: str | None = None
    retries: int = 0
    is_purged: bool = False
    webhook: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.finished_at is not None

    @property
    def delay_s(self) -> float | None:
        return None if self.picked_up_at is None else self.picked_up_at - self.submitted_at

    @property
    def execution_s(self) -> float | None:
        if self.picked_up_at is None or self.finished_at is None:
            return None
        return self.finished_at - self.picked_up_at


@dataclass(eq=False)
class Container:
    id: str
    endpoint_id: str
    worker_id: str
    image: str
    gpu: str
    gpu_pool: str
    data_center: str
    flashboot: str
    is_spare: bool
    created_at: float
    started_at: float
    # Set once the container can take jobs. The phases add up to the engine's start to ready.
    serving_at: float | None = None
    phases: dict[str, float] = field(default_factory=dict)
    failure: str | None = None
    stopped_at: float | None = None
    removed_at: float | None = None
    first_job_load_s: float = 0


@dataclass(eq=False)
class BilledInterval:
    endpoint_id: str
    worker_id: str
    compute_usd_per_hour: float
    disk_usd_per_hour: float
    started_at: float
    ended_at: float | None = None

    def seconds(self, until: float, since: float = -math.inf) -> float:
        """The billed seconds that fall in a period. A closed interval is rounded up to whole seconds."""
        if self.ended_at is not None:
            until = min(until, self.started_at + math.ceil(round(self.ended_at - self.started_at, 4)))
        return max(0, until - max(since, self.started_at))


@dataclass(eq=False)
class Call:
    """An HTTP request. `status` is that of the route's own reply, which a `fault` may have replaced."""

    at: float
    service: str
    method: str
    path: str
    query: str
    body: bytes
    user_agent: str | None
    status: int | None = None
    fault: str | None = None


@dataclass(eq=False)
class Delivery:
    """One attempt at a webhook. `status` is None where no reply came."""

    at: float
    job_id: str
    status: int | None


class Truth:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.jobs: list[Job] = []
        self.containers: list[Container] = []
        self.billed: list[BilledInterval] = []
        self.calls: list[Call] = []
        self.deliveries: list[Delivery] = []

    def bill_usd(self, endpoint_id: str | None = None) -> float:
        """What has been spent so far, whether or not the billing route shows it yet."""
        return sum(
            interval.seconds(self._timeline.now if interval.ended_at is None else math.inf)
            * (interval.compute_usd_per_hour + interval.disk_usd_per_hour)
            / 3600
            for interval in self.billed
            if endpoint_id in (None, interval.endpoint_id)
        )

    def n_boots(self, endpoint_id: str | None = None) -> int:
        """Containers started, other than on spare workers."""
        return sum(not c.is_spare and endpoint_id in (None, c.endpoint_id) for c in self.containers)

    def submissions(self) -> Counter[str]:
        """How many jobs clients made of each input, which is written as JSON with sorted keys."""
        return Counter(json.dumps(job.input, sort_keys=True) for job in self.jobs if job.route != "traffic")
