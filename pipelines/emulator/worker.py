"""A worker's containers: booted, serving, held for FlashBoot, stopped, and billed meanwhile."""

from functools import partial

from pipelines.emulator.boot import Boot, Setup, sdk_line
from pipelines.emulator.engine import Engine
from pipelines.emulator.faults import Defect
from pipelines.emulator.hardware import version
from pipelines.emulator.lazy_boot import job_lines, plan_comfyui_boot, plan_handler_boot
from pipelines.emulator.lean_boot import plan_lean_boot
from pipelines.emulator.slot import Phase, Slot
from pipelines.emulator.truth import BilledInterval, Container, Job, StartKind
from pipelines.emulator.vllm_boot import plan_vllm_boot, wrapper_line
from pipelines.emulator.worker_owner import WorkerOwner

_DISK_USD_PER_GB_HOUR = 0.10 / 730
_LOAD_BALANCER_CONCURRENCY = 256
_CRASHES_UNTIL_UNHEALTHY = 3
_CRASHES_UNTIL_PAUSED = 150
_LONGEST_HOLD_S = 900
_PLANS = {
    "vllm": plan_vllm_boot,
    "lean": plan_lean_boot,
    "comfyui": plan_comfyui_boot,
    "handler": plan_handler_boot,
}


class Worker(Slot):
    engine: Engine

    def __init__(self, endpoint: WorkerOwner, *, is_spare: bool, not_before: float) -> None:
        super().__init__(endpoint, is_spare=is_spare, not_before=not_before)
        self.gpu_count: int = self.config["gpu"]["count"] if self.config["gpu"] else 0
        volumes = [mount["volumeId"] for mounts in self.config["mounts"].values() for mount in mounts]
        self.setup = Setup(
            self.image,
            self.config["env"],
            self.host.card.id,
            self.host.card.memory_gb * max(self.gpu_count, 1),
            self.world.volumes[volumes[0]] if volumes else None,
        )
        self.concurrency = self.setup.number("MAX_CONCURRENCY", self.image.concurrency)
        if endpoint.is_load_balancer:
            self.concurrency = _LOAD_BALANCER_CONCURRENCY
        self.container: Container | None = None
        self.jobs: list[Job] = []
        self._bill: BilledInterval | None = None
        self._defect: Defect | None = None
        self._n_crashes = 0
        self._can_resume = False
        self._woke_at = 0.0
        self._woke_by: StartKind = "boot"
        self._has_first_job = False

    @property
    def status(self) -> str:
        match self.phase:
            case Phase.THROTTLED:
                return "THROTTLED"
            case Phase.PULLING | Phase.CREATING:
                return "INITIALIZING"
            case Phase.CRASHED if self._n_crashes >= _CRASHES_UNTIL_UNHEALTHY:
                return "UNHEALTHY"
            case Phase.BOOTING | Phase.CRASHED | Phase.RESUMING:
                return "RUNNING"
        return "RUNNING" if self.jobs else "IDLE"

    @property
    def has_room(self) -> bool:
        return self.phase is Phase.UP and self.is_active and len(self.jobs) < self.concurrency

    @property
    def can_activate(self) -> bool:
        is_busy = self.phase in (Phase.CREATING, Phase.BOOTING, Phase.CRASHED, Phase.UP, Phase.RESUMING)
        return not (self.is_active or self.is_dismissed or is_busy)

    @property
    def readiness(self) -> tuple[bool, bool, float]:
        """Sorts first the worker that the autoscaler would wake first."""
        is_held = self.phase is Phase.HELD and self._can_resume
        return not is_held, self.phase is not Phase.STANDBY, self.available_at

    def activate(self) -> None:
        self.is_active = True
        self.started_at = self.timeline.now
        if self.phase is Phase.STANDBY:
            self._create_container()
        elif self.phase is Phase.HELD and self._can_resume:
            self._enter(Phase.RESUMING)
            self._open_bill()
            self._after(self.dice.uniform(0.5, 1.8), lambda: self._wake("resume"))
        elif self.phase is Phase.HELD:
            self._stop()

    def dismiss(self, after_s: float) -> None:
        """Take no more jobs, finish those in hand, and leave."""
        if not self.is_dismissed:
            self.is_dismissed, self.is_active = True, False
            self.timeline.after(after_s, self._leave)

    def _leave(self) -> None:
        if self.jobs:
            self.timeline.after(1, self._leave)
        elif self.phase in (Phase.THROTTLED, Phase.PULLING, Phase.CREATING):
            self._retire()
        elif self.phase is Phase.STANDBY:
            self._stand_by()
        elif self.phase not in (Phase.STOPPING, Phase.GONE):
            self._stop()

    def _create_container(self) -> None:
        until = self.world.faults.throttled_until(self.endpoint.id)
        if until > self.timeline.now:
            self._throttle(until)
            return
        self._enter(Phase.CREATING)
        self._after(self.dice.around(2.5, 0.5), self._announce_container)

    def _announce_container(self) -> None:
        name = self.config["image"]
        repository, _, tag = name.partition(":")
        self.log.system(f"create container {name}")
        if self.dice.chance(0.7):
            self.log.system(
                f"{tag or 'latest'} Pulling from {repository}",
                f"Digest: sha256:{self.world.dice(name).digest()}",
                f"Status: Image is up to date for {name}",
                "worker is ready",
            )
        self._after(self.dice.uniform(0.3, 1.8), partial(self._start_container, self.timeline.now))

    def _start_container(self, created_at: float) -> None:
        now, card = self.timeline.now, self.host.card
        self.container = container = Container(
            id=self.dice.digest(),
            endpoint_id=self.endpoint.id,
            worker_id=self.id,
            image=self.config["image"],
            gpu=card.id,
            gpu_pool=card.pool.id,
            data_center=self.host.data_center,
            flashboot=self.endpoint.config["flashboot"],
            is_spare=not (self.is_active or self.is_dismissed or self._n_crashes),
            created_at=created_at,
            started_at=now,
        )
        self.world.truth.containers.append(container)
        self._enter(Phase.BOOTING)
        self.log.system(f"start container for {container.image}: begin")
        if not container.is_spare or self.world.rules.spares_are_billed:
            self._open_bill()
        if self.is_active and not self._defect:
            self._defect = self.world.faults.defect_for(self.endpoint.id)
        if self._defect == "cuda" or version(self.host.cuda) < version(self.image.min_cuda):
            self.log.system(
                "error starting container: nvidia-container-cli: requirement error: unsatisfied condition: "
                f"cuda>={self.image.min_cuda}, please update your driver to a newer version"
            )
            self._after(1, lambda: self._crash(container, "cuda"))
        else:
            self._boot(container)

    def _boot(self, container: Container) -> None:
        boot = Boot(self.setup, self.dice, self.timeline.now)
        _PLANS[self.image.engine](boot, must_fail=self._defect == "engine")
        if self._defect == "stuck":
            container.failure = "stuck"
            del boot.lines[len(boot.lines) // 3 :]
        elif not boot.failure and not self.endpoint.is_load_balancer:
            boot.start_sdk(self.world.rules)
        for instant, text in boot.lines:
            self._at(instant, partial(self.log.container, text))
        if not container.failure:
            self._at(boot.now, lambda: self._end_boot(container, boot))

    def _end_boot(self, container: Container, boot: Boot) -> None:
        if boot.failure:
            self._crash(container, boot.failure)
            return
        container.serving_at, container.phases = self.timeline.now, boot.phases
        if self.setup.volume is not None:
            self.setup.volume.update(boot.files_written)
        self.engine = Engine(boot, self.host.card.pool.speed)
        self._wake("boot")

    def _crash(self, container: Container, cause: str) -> None:
        container.failure, container.stopped_at = cause, self.timeline.now
        self._n_crashes += 1
        self._enter(Phase.CRASHED)
        self._after(self.dice.uniform(16, 21), self._restart)

    def _restart(self) -> None:
        if self.is_active and self._n_crashes >= _CRASHES_UNTIL_PAUSED:
            self.endpoint.lower_max_workers(0)
        if self.is_active and (self.endpoint.queue or self.endpoint.config["workers"]["min"]):
            self._start_container(self.timeline.now)
        else:
            self.is_active = False
            self._stop()

    def _wake(self, kind: StartKind) -> None:
        self._woke_at, self._woke_by, self._has_first_job = self.timeline.now, kind, False
        self._go_idle()
        self.endpoint.dispatch()

    def take(self, job: Job) -> None:
        self.jobs.append(job)
        self._enter(Phase.UP)
        kind: StartKind = "warm" if job.submitted_at == self.timeline.now else "queued"
        if job.submitted_at < self._woke_at and not self._has_first_job:
            kind = self._woke_by
        elif job.submitted_at < self._woke_at:
            kind = "joined_boot" if self._woke_by == "boot" else "queued"
        self._has_first_job = True
        self.timeline.after(min(0.015 + self.dice.around(0.04, 0.6), 0.19), lambda: self._pick_up(job, kind))

    def _pick_up(self, job: Job, kind: StartKind) -> None:
        if job.is_finished or not self.container:
            return
        now = self.timeline.now
        job.status, job.picked_up_at, job.start_kind = "IN_PROGRESS", now, kind
        job.worker_id, job.container_id = self.id, self.container.id
        self._say("Jobs in queue: 1")
        if kind == "boot" or len(self.jobs) > 1:
            self._say(f"Jobs in progress: {len(self.jobs)}")
        if self.image.engine != "vllm":
            self._say("Started.", job.id)
        seconds = self.engine.begin(job, now, n_others=len(self.jobs) - 1)
        if self.image.job_s is not None and not job.error:
            seconds = self._load_and_run(self.container, seconds)
        status = "FAILED" if job.error else "COMPLETED"
        if seconds > job.timeout_s and self.endpoint.is_load_balancer:
            status, seconds = "TIMED_OUT", job.timeout_s
        elif seconds > job.timeout_s:
            status, job.error = "FAILED", "executionTimeout exceeded"
            seconds = job.timeout_s + self.dice.uniform(4, 7)
        self.timeline.after(seconds, lambda: self.endpoint.finish(job, status))

    def _load_and_run(self, container: Container, run_s: float) -> float:
        """A job's seconds, with the load of the weights if this container has not loaded them yet."""
        load_s = 0.0
        if not container.first_job_load_s:
            load_s = container.first_job_load_s = self.dice.around(self.image.first_job_load_s, 0.15)
        for offset_s, text in job_lines(self.image, load_s, load_s + run_s):
            self.timeline.after(offset_s, partial(self.log.container, text))
        return load_s + run_s

    def release(self, job: Job) -> None:
        self.jobs.remove(job)
        if job.status == "COMPLETED":
            if self.image.engine == "vllm":
                self._say("Finished running generator.", job.id)
            self._say("Finished.", job.id)
        if not self.jobs:
            self._go_idle()

    def _say(self, message: str, job_id: str | None = None) -> None:
        if not self.endpoint.is_load_balancer:
            self.log.container(sdk_line(self.world.rules, message, job_id))

    def _go_idle(self) -> None:
        self._enter(Phase.UP)
        self.start_idle_timer()

    def start_idle_timer(self) -> None:
        if self.phase is Phase.UP and not self.jobs and not self.is_dismissed:
            self._after(self.endpoint.config["workers"].get("idleTimeout", 5), self._scale_down)

    def _scale_down(self) -> None:
        is_needed = self.is_active and self.endpoint.n_active <= self.endpoint.config["workers"]["min"]
        if is_needed or self.is_dismissed:
            return
        flashboot = self.endpoint.config["flashboot"]
        self._can_resume = self.is_active and flashboot != "OFF"
        self.is_active = False
        self._enter(Phase.HELD)
        self.available_at = self.timeline.now
        if self._can_resume or not self.world.rules.wait_for_stop_is_billed:
            self._close_bill()
        # A resume succeeds as long as the container is held, so its chance falls with the idle gap.
        hold_s = self.dice.around(100 if flashboot == "FLASHBOOT" else 400, 1.2)
        self._after(
            min(hold_s, _LONGEST_HOLD_S) if self._can_resume else self.dice.uniform(18, 85), self._stop
        )

    def _stop(self) -> None:
        container = self.container
        assert container
        self._close_bill()
        self.log.system(f"stop container {container.id}")
        if container.stopped_at is None:
            container.stopped_at = self.timeline.now
        self._enter(Phase.STOPPING)
        if container.serving_at and self.image.engine == "vllm":
            message = wrapper_line(self.timeline.now + 0.8, "Received signal 15, shutting down vLLM")
            self._after(0.8, lambda: self.log.container(message))
        self._after(self.dice.uniform(1, 3), lambda: self._remove(container))

    def _remove(self, container: Container) -> None:
        container.removed_at = self.timeline.now
        self.container = None
        self.log.system("remove container")
        self.log.drop_container_lines()
        self._stand_by()

    def _open_bill(self) -> None:
        if self._bill:
            return
        price = self.host.card.pool.usd_per_hour * max(self.gpu_count, 1)
        if self.endpoint.config["flashboot"] == "PRIORITY_FLASHBOOT":
            price *= self.world.rules.priority_flashboot_price_factor
        disk = self.config["disk"] * _DISK_USD_PER_GB_HOUR
        self._bill = BilledInterval(self.endpoint.id, self.id, price, disk, self.timeline.now)
        self.world.truth.billed.append(self._bill)

    def _close_bill(self) -> None:
        if self._bill:
            self._bill.ended_at, self._bill = self.timeline.now, None
