"""A whole sweep: warm up, then send and land one run for each rate."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from bronze.clock import Clock, SystemClock
from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.sweep import warm_up
from pipelines.sweep.client import Client
from pipelines.sweep.endpoint import Endpoint
from pipelines.sweep.findings import findings
from pipelines.sweep.load import Run, send_load
from pipelines.sweep.plan import Plan, describe_rate
from pipelines.sweep.prompts import prompts
from pipelines.sweep.stopwatch import Stopwatch
from pipelines.sweep.target import Target
from silver.sweeps.runs import Row, read_run

_AWAKE_TIMEOUT_S = 60


@dataclass
class Outcome:
    # Rows of silver.measured_sweep_runs.
    runs: list[Row] = field(default_factory=list)
    # `interrupt`, `time_limit` or `failures`.
    stopped_by: str | None = None
    is_simulated: bool = False


class Sweep:
    """`endpoint` is the target's, if that is on Runpod. `speed` is that of a simulation's running clock."""

    def __init__(
        self,
        lake: Lake,
        target: Target,
        plan: Plan,
        endpoint: Endpoint | None = None,
        *,
        say: Callable[[str], None] = lambda _: None,
        speed: float = 1,
    ) -> None:
        self._lake, self._target, self._plan, self._endpoint = lake, target, plan, endpoint
        self._say, self._speed = say, speed
        self._clock: Clock = endpoint.clock if endpoint else SystemClock()
        self._prompts = prompts(plan.prompt_tokens)
        self._outcome = Outcome()

    def run(self) -> Outcome:
        """Ctrl-C lands what was measured, and returns."""
        if self._endpoint:
            self._lake.ledger.refuse_mixing(self._endpoint.is_simulated)
        # A lake that cannot be written should fail before money is spent.
        with self._lake.storage.staged() as scratch:
            scratch.touch()
        _allow_many_sockets()
        try:
            self._say("Warming up.")
            if self._endpoint and self._endpoint.type == "queue":
                self._endpoint.wake_queue(self._plan.warm_up_timeout_s)
            asyncio.run(self._measure())
        except KeyboardInterrupt:
            self._outcome.stopped_by = "interrupt"
        finally:
            # A warm-up request that failed can leave its job too, for a day.
            self._warn_of_queued_jobs()
        return self._outcome

    def _warn_of_queued_jobs(self) -> None:
        if n := self._n_queued():
            self._say(
                f"Warning: {n:,} jobs are still in the queue, and will be run and billed. They were left "
                "because some may not be this sweep's: purge the queue in Runpod's console if they all are."
            )

    async def _measure(self) -> None:
        client = Client(self._target, self._endpoint.is_simulated if self._endpoint else None)
        try:
            await self._warm_up(client)
            watch = Stopwatch(self._speed)
            for rate in self._plan.rates:
                await self._measure_run(client, Run(rate), self._plan.time_limit_s - watch.read())
                if self._outcome.stopped_by:
                    break
        finally:
            await client.close()

    async def _warm_up(self, client: Client) -> None:
        plan, watch = self._plan, Stopwatch(self._speed)
        is_awake = self._target.endpoint_type == "queue"
        timeout_s = _AWAKE_TIMEOUT_S if is_awake else plan.warm_up_timeout_s
        listing = await warm_up.wait_for_models(client, timeout_s, watch)
        self._refuse_mixing(client)
        self._plan = replace(
            plan,
            model=warm_up.choose_model(client, listing, plan.model),
            name=plan.name or f"sweep-{self._clock.now():%Y%m%dT%H%M%SZ}",
        )
        await warm_up.send_first_requests(client, self._plan, self._prompts, watch)
        self._refuse_mixing(client)

    def _refuse_mixing(self, client: Client) -> None:
        if client.is_simulated is not None:
            self._lake.ledger.refuse_mixing(client.is_simulated)
            self._outcome.is_simulated = client.is_simulated

    async def _measure_run(self, client: Client, run: Run, limit_s: float) -> None:
        self._say(f"Sending {self._plan.n_requests:,} requests, {describe_rate(run.rate)}.")
        started_at, watch = self._clock.now(), Stopwatch(self._speed)
        try:
            await send_load(run, client, self._plan, self._prompts, watch, limit_s)
        except asyncio.CancelledError:
            run.stopped_by = "interrupt"
        self._outcome.stopped_by = run.stopped_by
        if not run.replies:
            return
        # Inside the loop, where a Ctrl-C waits for the next `await` and so cannot cut the landing short.
        row = self._land(run, started_at)
        self._outcome.runs.append(row)
        for finding in findings(row, run.replies, client.showable):
            self._say(f"  {finding}")
        # Jobs that a failed request left in the queue would slow the next run.
        if row["n_failed"] and not self._outcome.stopped_by and (not row["n_completed"] or self._n_queued()):
            self._outcome.stopped_by = "failures"

    def _n_queued(self) -> int:
        return self._endpoint.n_queued() if self._endpoint and self._endpoint.type == "queue" else 0

    def _gpu(self) -> str | None:
        try:
            return self._endpoint.gpu() if self._endpoint else None
        except KeyboardInterrupt:
            # A second Ctrl-C gives up on a slow call, and not on the run.
            self._outcome.stopped_by = "interrupt"
            return None

    def _land(self, run: Run, started_at: datetime) -> Row:
        plan, target, index = self._plan, self._target, len(self._outcome.runs)
        records = [reply.record for reply in run.replies]
        heading = {
            "sweep": plan.name,
            "run_index": index,
            "started_at": started_at.isoformat(),
            "duration_s": max(record.ended_s or 0 for record in records),
            "url": target.url,
            "endpoint_id": target.endpoint_id,
            "endpoint_type": target.endpoint_type,
            "gpu": self._gpu(),
            "model": plan.model,
            "api": plan.api,
            "request_rate_per_s": run.rate,
            "max_concurrency": plan.max_concurrency,
            "seed": plan.seed,
            "max_tokens": plan.max_tokens,
            "allows_early_stop": plan.allows_early_stop,
            "timeout_s": plan.timeout_s,
            "n_planned": plan.n_requests,
            "stopped_by": run.stopped_by,
            "stalled_s": run.stalled_s,
        }
        observation = self._lake.store(
            Kind.MEASURED_SWEEP,
            "".join(json.dumps(line) + "\n" for line in (heading, *map(asdict, records))).encode(),
            origin=f"sweep/{plan.name}/{index}",
            observed_at=self._clock.now(),
            labels=plan.labels,
        )
        self._lake.commit([observation], is_simulated=self._outcome.is_simulated)
        return read_run(self._lake.read(observation))[0]


def _allow_many_sockets() -> None:
    """Each request in flight holds one, and the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
