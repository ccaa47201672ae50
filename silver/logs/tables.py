"""The tables that logs give."""

from collections.abc import Sequence

from bronze.observation import Kind, Landed
from silver.contract import INTEGER, NUMBER, TEXT, Column, Extract, Frames, Table
from silver.logs import columns


def _read(landed: Sequence[Landed]) -> Frames:
    return {}


_STEP = Extract((Kind.LOG, Kind.RUNPOD_LOGS), _read)

BOOTS = Table("silver.boots", "start of an engine or container", ("boot_id",), _STEP, columns.BOOT)
BOOT_STEPS = Table(
    "silver.boot_steps", "step of a boot", ("boot_id", "position"), _STEP, (columns.BOOT_ID, *columns.STEP)
)
BOOT_PHASES = Table(
    "silver.boot_phases",
    "boot and phase",
    ("boot_id", "phase"),
    _STEP,
    (
        columns.BOOT_ID,
        columns.PHASE,
        Column("position", INTEGER, "The phase's place among the nine, from 0."),
        Column("seconds", NUMBER, "The boot's time in this phase."),
    ),
)
CONTAINERS = Table(
    "silver.containers",
    "container start or attempt",
    ("container_id",),
    _STEP,
    (Column("container_id", TEXT, "Names the start."), columns.BOOT_ID, *columns.CONTAINER),
)
IMAGE_PULLS = Table("silver.image_pulls", "image fetched or loaded", (), _STEP, columns.IMAGE_PULL)
WORKER_LOGS = Table("silver.worker_logs", "worker with a log", ("worker_id",), _STEP, columns.WORKER_LOG)
