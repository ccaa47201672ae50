"""The interface that a worker needs of its endpoint, so that imports run from endpoint to worker only."""

from collections import deque
from collections.abc import Collection
from typing import Protocol

from pipelines.emulator.dice import Dice
from pipelines.emulator.problem import Json
from pipelines.emulator.truth import Job
from pipelines.emulator.world import World


class WorkerOwner(Protocol):
    id: str
    world: World
    dice: Dice
    config: Json
    built_images: Collection[str]
    queue: deque[Job]

    @property
    def version(self) -> int: ...

    @property
    def is_load_balancer(self) -> bool: ...

    @property
    def n_active(self) -> int: ...

    def dispatch(self) -> None: ...

    def finish(self, job: Job, status: str) -> None: ...

    def lower_max_workers(self, most: int) -> None: ...

    def note_worker_states(self) -> None: ...

    def remove_worker(self, worker: object) -> None: ...
