"""One pass of arrivals through a queue and its workers.

The queue is first come, first served, so requests can be settled in order with no calendar of events:
a worker is the times at which its slots fall free, and is found to have stopped when it is next needed.
"""

from bisect import bisect, insort
from dataclasses import dataclass, field
from heapq import heapreplace
from math import inf
from operator import attrgetter

from gold.whatif.policies import Policy
from gold.whatif.timings import Draws
from silver.providers import DEFAULT


@dataclass(frozen=True)
class Outcome:
    waits_s: list[float]
    n_boots: int
    n_resumes: int
    # Requests that arrived before the worker that served them had finished a full boot.
    n_cold: int
    # Of the workers that came and went. Those always on are billed until `ended_s`.
    scaled_billed_s: int
    ended_s: float
    # For each request that met a worker still loading, how long that held it up after its wait.
    loading_s: dict[int, float] = field(default_factory=dict)


class _Worker:
    """Begins as one that has always been on."""

    __slots__ = ("billed_from", "booted_at", "free_at", "loaded_at", "luck", "ready_at", "stops_at")

    def __init__(self, concurrency: int) -> None:
        self.billed_from = 0.0
        # `booted_at` is minus infinity for a worker that had no full boot.
        self.ready_at = self.booted_at = -inf
        self.stops_at = inf
        # Infinity from a boot until the first job, where that job does the loading.
        self.loaded_at = -inf
        self.luck = 1.0
        # A heap, with one time per slot.
        self.free_at = [-inf] * concurrency


class _Fleet:
    def __init__(self, policy: Policy, draws: Draws) -> None:
        self.draws = draws
        self.concurrency = policy.concurrency
        self.idle_s = policy.idle_timeout_s or 0.0
        self.workers = [_Worker(self.concurrency) for _ in range(policy.min_workers)]
        # In the order in which they stopped.
        self.stopped: list[_Worker] = []
        self.n_boots = self.n_resumes = self.billed_s = 0

    def start(self, now: float, request: int) -> _Worker:
        draws = self.draws
        held = self.take_held(now) if draws.hit_rates else None
        worker = held or (self.stopped.pop() if self.stopped else _Worker(self.concurrency))
        if draws.hit_rates:
            worker.luck = draws.luck[request]
        if held:
            self.n_resumes += 1
            worker.billed_from, worker.booted_at = now, -inf
            ready_at = now + draws.resume_s[request]
        else:
            self.n_boots += 1
            worker.billed_from = now + draws.placement_s[request]
            worker.booted_at = ready_at = worker.billed_from + draws.boot_s[request]
            if draws.first_job_excess_s:
                worker.loaded_at = inf
        worker.ready_at = ready_at
        worker.stops_at = ready_at + self.idle_s
        worker.free_at = [ready_at] * self.concurrency
        self.workers.append(worker)
        return worker

    def take_held(self, now: float) -> _Worker | None:
        """The last to stop of the workers that FlashBoot still holds."""
        rates, edges_s = self.draws.hit_rates, self.draws.stopped_edges_s
        for worker in reversed(self.stopped):
            if worker.luck < rates[bisect(edges_s, now - worker.stops_at)]:
                self.stopped.remove(worker)
                return worker
        return None

    def stop_idle_workers(self, now: float) -> None:
        for worker in self.workers[:]:
            if worker.stops_at < now:
                self.workers.remove(worker)
                self.billed_s += DEFAULT.billed_s(worker.stops_at - worker.billed_from)
                if self.stopped and self.stopped[-1].stops_at > worker.stops_at:
                    insort(self.stopped, worker, key=attrgetter("stops_at"))
                else:
                    self.stopped.append(worker)


def replay(arrivals_s: list[float], draws: Draws, policy: Policy) -> Outcome:
    """`arrivals_s` ascends. The loop is kept flat because it runs millions of times."""
    fleet = _Fleet(policy, draws)
    workers, idle_s, execution_s = fleet.workers, fleet.idle_s, draws.execution_s
    max_workers, concurrency, queue_delay_s = policy.max_workers, policy.concurrency, policy.queue_delay_s
    n_requests = len(arrivals_s)
    waits_s = [0.0] * n_requests
    loading_s = {}
    n_cold = 0
    ended_s = 0.0
    # The first request that has not yet had its chance to call for a worker.
    caller = 0

    for request, arrived in enumerate(arrivals_s):
        # The longest-running worker with a free slot takes the job, or else the first to have one.
        begins, has_stopped = inf, False
        for worker in workers:
            free_at = worker.free_at[0]
            if free_at > arrived:
                if free_at < begins:
                    begins, chosen = free_at, worker
            elif worker.stops_at >= arrived:
                begins, chosen = arrived, worker
                break
            else:
                has_stopped = True
        if has_stopped:
            fleet.stop_idle_workers(arrived)

        if begins > arrived:
            if not workers:
                chosen = fleet.start(arrived, request)
                begins, caller = chosen.ready_at, request + 1
            elif caller < request:
                caller = request
            # Whoever outwaits the queue delay behind this request may call a worker that serves it sooner.
            while len(workers) < max_workers and caller < n_requests:
                now = arrivals_s[caller] + queue_delay_s
                if now >= begins:
                    break
                n_starting = 0
                for worker in workers:
                    n_starting += worker.ready_at > now
                if caller - request >= n_starting * concurrency:
                    worker = fleet.start(now, caller)
                    if worker.ready_at < begins:
                        begins, chosen = worker.ready_at, worker
                caller += 1
            waits_s[request] = begins - arrived
            if arrived < chosen.booted_at:
                n_cold += 1

        if chosen.loaded_at > begins:
            if chosen.loaded_at == inf:
                chosen.loaded_at = begins + draws.first_job_excess_s
            loading_s[request] = chosen.loaded_at - begins
            begins = chosen.loaded_at
        ends = begins + execution_s[request]
        heapreplace(chosen.free_at, ends)
        if ends + idle_s > chosen.stops_at:
            chosen.stops_at = ends + idle_s
        if ends > ended_s:
            ended_s = ends

    fleet.stop_idle_workers(inf)
    return Outcome(waits_s, fleet.n_boots, fleet.n_resumes, n_cold, fleet.billed_s, ended_s, loading_s)
