"""A worker before and between containers: a place on a host, which has to be found and can be lost."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto

from pipelines.emulator.hardware import CPU, Host, pick_host, wait_for_capacity, wait_when_full
from pipelines.emulator.images import profile_of
from pipelines.emulator.timeline import Action
from pipelines.emulator.worker_log import WorkerLog
from pipelines.emulator.worker_owner import WorkerOwner

_HUB_REGISTRY = "registry.runpod.net/"
_PULL_GB_PER_S = 0.22


class Phase(Enum):
    THROTTLED = auto()
    PULLING = auto()
    STANDBY = auto()  # The image is there, and no container.
    CREATING = auto()
    BOOTING = auto()
    CRASHED = auto()
    UP = auto()
    HELD = auto()  # Scaled down, with the container not yet stopped.
    RESUMING = auto()
    STOPPING = auto()
    GONE = auto()


class Slot(ABC):
    def __init__(self, endpoint: WorkerOwner, *, is_spare: bool, not_before: float) -> None:
        self.endpoint = endpoint
        self.world = endpoint.world
        self.timeline = self.world.timeline
        self.dice = endpoint.dice
        self.id = self.dice.worker_id(self.timeline.now)
        self.config = endpoint.config
        self.version = endpoint.version
        self.image = profile_of(self.config["image"], self.world.images)
        self.log = WorkerLog(self.timeline)
        self.is_spare = is_spare
        self.is_active = False  # Wanted by the autoscaler, so counted against `workers.max`.
        self.is_dismissed = False
        self.started_at = self.timeline.now
        self.phase = Phase.THROTTLED
        self._turn = 0

        host = pick_host(self.config, self.dice, exclusions_hold=self.world.rules.exclusions_hold)
        self.is_placed = host is not None
        self.host = host or Host(CPU, "", "")
        self.available_at = math.inf
        if host:
            self._find_capacity(not_before)

    @abstractmethod
    def _create_container(self) -> None: ...

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._turn += 1
        self.endpoint.note_worker_states()

    def _at(self, instant: float, action: Action) -> None:
        """Act then, unless the worker has entered a phase in the meantime."""
        turn = self._turn
        self.timeline.at(instant, lambda: turn == self._turn and action())

    def _after(self, seconds: float, action: Action) -> None:
        self._at(self.timeline.now + seconds, action)

    def _repeat(self, every_s: float, action: Callable[[], None]) -> None:
        action()
        self._after(every_s, lambda: self._repeat(every_s, action))

    def _find_capacity(self, not_before: float) -> None:
        now = self.timeline.now
        placed_at = max(now, not_before) + wait_for_capacity(self.host.card.pool, now, self.dice)
        is_cached = self.dice.chance(self.image.cached_chance)
        pull_s = (
            self.dice.around(2, 0.5)
            if is_cached
            else self.dice.around(self.image.size_gb / _PULL_GB_PER_S, 0.6)
        )
        self.available_at = placed_at + pull_s
        self._at(placed_at, lambda: self._pull(is_cached))

    def _pull(self, is_cached: bool) -> None:
        self._enter(Phase.PULLING)
        name = self.config["image"]
        if name.startswith(_HUB_REGISTRY) and name not in self.endpoint.built_images:
            self._repeat(60, lambda: self.log.system("error pulling image: Failed to get Hub registry auth"))
            return

        def finish() -> None:
            self.log.system(*([] if is_cached else [f"Loaded image: {name}"]), "worker is ready")
            self._stand_by()
            if self.is_spare and not self.is_active and self.dice.chance(self.world.rules.spare_boot_chance):
                self._create_container()

        if not is_cached:
            self._repeat(50, lambda: self.log.system(f"image pull: {name}: pending"))
            loading_at = (self.timeline.now + self.available_at) / 2
            self._at(loading_at, lambda: self.log.system("loading container image from cache"))
        self._at(self.available_at, finish)

    def _stand_by(self) -> None:
        self._enter(Phase.STANDBY)
        self.available_at = self.timeline.now
        if self.is_dismissed:
            self._after(self.dice.uniform(20, 120), self._retire)
        elif self.is_active:
            self._create_container()
        else:
            self._after(300 + self.dice.around(900, 0.8), self._lose_host)

    def _lose_host(self) -> None:
        if self.dice.chance(0.35):
            self._retire()
        else:
            now = self.timeline.now
            self._throttle(now + wait_when_full(self.host.card.pool, now, self.dice))

    def _throttle(self, until: float) -> None:
        self._enter(Phase.THROTTLED)
        self.available_at = until
        self._at(until, self._stand_by)

    def _retire(self) -> None:
        self.endpoint.remove_worker(self)
        self._enter(Phase.GONE)
