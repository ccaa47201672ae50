"""An endpoint: its queue, its releases, and the autoscaler that matches workers to jobs."""

import math
from collections import Counter, deque
from collections.abc import Collection
from functools import partial
from typing import Any

from pipelines.emulator.endpoint_config import release_diff
from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.slot import Phase
from pipelines.emulator.timeline import rfc3339
from pipelines.emulator.truth import Job, Route
from pipelines.emulator.worker import Worker
from pipelines.emulator.world import World

DAY_S = 86_400
_MAX_WORKERS_AFTER_QUIET_DAYS = {3: 2, 7: 0}


class Endpoint:
    def __init__(self, world: World, ordinal: int, config: Json, built_images: Collection[str]) -> None:
        self.world = world
        self.timeline = world.timeline
        self.dice = world.dice(f"endpoint/{ordinal}")
        self.id = self.dice.name()
        self.config = config
        self.built_images = built_images
        self.created_at = self.timeline.now
        self.is_deleted = False
        self.releases: list[Json] = []
        self.workers: list[Worker] = []
        self.worker_states: list[tuple[float, Counter[str]]] = []
        self.jobs: dict[str, Job] = {}
        self.queue: deque[Job] = deque()
        self.n_finished: Counter[str] = Counter()
        self._accepts_from = self.timeline.now
        self._last_used_at = self.timeline.now
        self._add_release([])
        self._check_for_disuse()
        self.dispatch()

    @property
    def version(self) -> int:
        return len(self.releases)

    @property
    def is_load_balancer(self) -> bool:
        return bool(self.config["type"] == "LOAD_BALANCER")

    @property
    def is_paused(self) -> bool:
        return self.config["workers"]["max"] == 0 or self.timeline.now < self._accepts_from

    @property
    def n_active(self) -> int:
        return sum(worker.is_active for worker in self.workers)

    def refuse_if_paused(self) -> None:
        if self.is_paused:
            detail = "Endpoint is paused (max_workers=0). Set max_workers > 0 to accept work."
            raise Problem(409, detail, code="ENDPOINT_PAUSED")

    def submit(self, given: Any, route: Route, ttl_s: float = DAY_S, timeout_s: float | None = None) -> Job:
        self.refuse_if_paused()
        now = self._last_used_at = self.timeline.now
        job_id = ("sync-" if route in ("runsync", "openai") else "") + self.dice.job_id(now)
        timeout_s = timeout_s or max(self.config["timeout"], 0) / 1000 or math.inf
        job = self.jobs[job_id] = Job(job_id, self.id, route, given, now, now + ttl_s, timeout_s)
        self.world.truth.jobs.append(job)
        self.queue.append(job)
        self.timeline.at(job.expires_at, lambda: self.finish(job, "TIMED_OUT"))
        self.dispatch()
        if self.queue and "queueDelay" in self.config["scaling"]:
            self.timeline.at(now + self.config["scaling"]["queueDelay"], self.dispatch)
        return job

    def finish(self, job: Job, status: str) -> None:
        if job.is_finished:
            return
        job.status, job.finished_at = status, self.timeline.now
        self.world.webhooks.announce(job)
        if not self.is_load_balancer:
            self.n_finished[status] += 1
            self.n_finished["retried"] += job.retries
        if worker := next((worker for worker in self.workers if job in worker.jobs), None):
            worker.release(job)
        else:
            self.queue.remove(job)
        self.dispatch()

    def purge(self) -> int:
        queued = list(self.queue)
        for job in queued:
            self.finish(job, "CANCELLED")
        return len(queued)

    def reconfigure(self, config: Json) -> None:
        before, self.config = self.config, config
        self._last_used_at = self.timeline.now
        if diff := release_diff(before, config, self.world.rules.release_fields):
            self._add_release(diff)
            self._roll_out()
        if config["workers"]["max"] == 0:
            self._pause()
        elif before["workers"]["max"] == 0:
            self._accepts_from = self.timeline.now + self.dice.uniform(5, 24)
            self.timeline.at(self._accepts_from, self.dispatch)
        active = [worker for worker in self.workers if worker.is_active]
        for worker in active[config["workers"]["max"] :]:
            worker.dismiss(self.dice.uniform(1, 4))
        if config["workers"]["min"] < before["workers"]["min"]:
            for worker in active:
                worker.start_idle_timer()
        self.dispatch()

    def lower_max_workers(self, most: int) -> None:
        workers = self.config["workers"]
        if workers["max"] > most:
            last_used_at = self._last_used_at
            self.reconfigure(
                self.config | {"workers": workers | {"max": most, "min": min(workers["min"], most)}}
            )
            self._last_used_at = last_used_at

    def delete(self) -> None:
        self.is_deleted = True
        for worker in self.workers:
            worker.dismiss(0)
        self.lower_max_workers(0)
        for job in list(self.jobs.values()):
            self.finish(job, "CANCELLED")

    def dispatch(self) -> None:
        """Hand queued jobs to workers with room, then scale to what is left."""
        while self.queue and (worker := next((w for w in self.workers if w.has_room), None)):
            worker.take(self.queue.popleft())
        if self.is_paused:
            return
        limits = self.config["workers"]
        while self.n_active < limits["max"] and (self.n_active < limits["min"] or self._needs_worker()):
            self._activate_worker()
        if not self.queue:
            for worker in reversed(self.workers):
                is_waiting = worker.phase in (Phase.THROTTLED, Phase.PULLING, Phase.STOPPING)
                if worker.is_active and is_waiting and self.n_active > limits["min"]:
                    worker.is_active = False

    def remove_worker(self, worker: object) -> None:
        assert isinstance(worker, Worker)
        self.workers.remove(worker)

    def note_worker_states(self) -> None:
        counts = Counter(worker.status for worker in self.workers)
        if self.worker_states and self.worker_states[-1][0] == self.timeline.now:
            self.worker_states.pop()
        if not self.worker_states or self.worker_states[-1][1] != counts:
            self.worker_states.append((self.timeline.now, counts))

    def _needs_worker(self) -> bool:
        if not self.queue:
            return False
        active = [worker for worker in self.workers if worker.is_active]
        scaling = self.config["scaling"]
        if not active:
            return True
        if scaling["type"] == "REQUEST_COUNT":
            n_jobs = len(self.queue) + sum(len(worker.jobs) for worker in active)
            return bool(n_jobs > len(active) * scaling["requestCount"])
        # The first job that the starting workers will have no room for.
        first = sum(worker.concurrency for worker in active if worker.phase is not Phase.UP)
        return (
            first < len(self.queue)
            and self.queue[first].submitted_at + scaling["queueDelay"] <= self.timeline.now
        )

    def _activate_worker(self) -> None:
        most = self.config["workers"]["max"]
        roster = [
            worker for worker in self.workers if not worker.is_dismissed and worker.version == self.version
        ]
        while len(roster) < most + (3 if most == 2 else 2) or not any(w.can_activate for w in roster):
            is_spare = len(roster) >= most
            # Spares are placed after the others, so that they do not cut the long tail of waits short.
            not_before = (
                max((w.available_at for w in roster[:most] if w.is_placed), default=0) if is_spare else 0
            )
            roster.append(Worker(self, is_spare=is_spare, not_before=not_before))
            self.workers.append(roster[-1])
        self.note_worker_states()
        min((worker for worker in roster if worker.can_activate), key=lambda w: w.readiness).activate()

    def _add_release(self, diff: list[Json]) -> None:
        self.releases.append(
            {
                "id": self.dice.name()[:8],
                "version": self.version + 1,
                "source": "MANUAL",
                "buildId": None,
                "createdAt": rfc3339(self.timeline.now, "milliseconds"),
                "diff": diff,
            }
        )

    def _roll_out(self) -> None:
        def replace(worker: Worker) -> None:
            worker.dismiss(0)
            self.dispatch()

        for worker in self.workers:
            if worker.is_active and worker.phase is Phase.UP:
                # It goes on serving the old release for a while.
                self.timeline.after(self.dice.uniform(10, 60), partial(replace, worker))
            else:
                worker.dismiss(self.dice.uniform(1, 4))

    def _pause(self) -> None:
        rules = self.world.rules
        for worker in self.workers:
            worker.dismiss(self.dice.uniform(1, 4) + rules.workers_outlive_pause_s)
        if rules.pause_cancels_queued_jobs:
            self.purge()
        if rules.pause_fails_running_jobs:
            for job in [job for worker in self.workers for job in worker.jobs]:
                job.error = "worker was stopped"
                self.finish(job, "FAILED")

    def _check_for_disuse(self) -> None:
        for days, most in _MAX_WORKERS_AFTER_QUIET_DAYS.items():
            if self.timeline.now - self._last_used_at >= days * DAY_S:
                self.lower_max_workers(most)
        if not self.is_deleted:
            self.timeline.after(DAY_S / 4, self._check_for_disuse)
