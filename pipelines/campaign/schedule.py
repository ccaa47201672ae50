"""From a campaign file to its probes, and the slots that they are dealt into."""

import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Literal, TypeVar

from pipelines.campaign.file import Campaign, Image

DAY = timedelta(days=1)
Item = TypeVar("Item")


@dataclass(frozen=True)
class Cell:
    gpu: str
    # None leaves a borrowed endpoint its own.
    image: Image | None
    flashboot: str
    variant: str | None

    def __str__(self) -> str:
        parts = (self.gpu, self.image and self.image.name, f"FlashBoot {self.flashboot}", self.variant)
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Step:
    """One job of a probe."""

    intent: Literal["cold", "warm"] | None
    cold_method: Literal["forced", "idled"] | None = None
    idle_gap_s: float = 0


FORCED, WARM = Step("cold", "forced"), Step("warm")


@dataclass(frozen=True)
class Probe:
    id: str
    cell: Cell
    steps: tuple[Step, ...]

    @property
    def is_ladder(self) -> bool:
        return self.steps[-1].idle_gap_s > 0


@dataclass(frozen=True)
class Slot:
    """What a slot leaves undone is made up in the same hours of a later day."""

    number: int
    starts_at: datetime
    ends_at: datetime
    probes: tuple[Probe, ...]

    def next_window(self, now: datetime) -> tuple[datetime, datetime]:
        """The one that is open, or else the next."""
        days_late = max(0, (now - self.ends_at) // DAY + 1)
        return self.starts_at + days_late * DAY, self.ends_at + days_late * DAY


def first_instant(campaign: Campaign, now: datetime) -> datetime:
    """Where the schedule begins, for a campaign that is first run now."""
    midnight = datetime.combine(campaign.schedule.start or now.astimezone(UTC).date(), time(), UTC)
    length = DAY / campaign.schedule.slots_per_day
    return midnight if campaign.schedule.start else midnight + (now - midnight) // length * length


def slots_from(campaign: Campaign, start: datetime) -> list[Slot]:
    """Numbered from 1. Neither a cell's count nor the total differs between two slots by more than one."""
    n_slots = campaign.schedule.days * campaign.schedule.slots_per_day
    length = DAY / campaign.schedule.slots_per_day
    dealt = list(_probes(campaign))
    slots, numbers = [], itertools.count(1)
    for index in range(n_slots):
        hand = _shuffled(dealt[index::n_slots], campaign.seed, index)
        if campaign.stop_when_clear:
            hand = _in_pairs(campaign, dealt)
        probes = tuple(Probe(f"{campaign.name}/{next(numbers):04d}", cell, steps) for cell, steps in hand)
        slots.append(Slot(index + 1, start + index * length, start + (index + 1) * length, probes))
    return slots


def _in_pairs(campaign: Campaign, dealt: list[Item]) -> list[Item]:
    """One of each variant in turn, so that a drift meets both alike and any stop leaves them even."""
    half = len(dealt) // 2
    pairs = enumerate(zip(dealt[:half], dealt[half:], strict=True))
    return [item for number, pair in pairs for item in _shuffled(pair, campaign.seed, campaign.name, number)]


def _probes(campaign: Campaign) -> Iterable[tuple[Cell, tuple[Step, ...]]]:
    for cell in _shuffled(_cells(campaign, campaign.flashboot), campaign.seed):
        for _ in range(campaign.cold_starts_per_cell):
            yield cell, (FORCED, *[WARM] * campaign.job.warm_jobs)
    if not (ladder := campaign.idle_ladder):
        return
    for cell in _shuffled(_cells(campaign, ["on"]), campaign.seed):
        has_image = not ladder.images or (cell.image and cell.image.name in ladder.images)
        if has_image and cell.gpu in (ladder.gpus or campaign.gpus):
            for repeat in range(ladder.repeats):
                # Shuffled, so that a long gap does not always meet an old worker.
                gaps_s = _shuffled(ladder.gaps_s, campaign.seed, cell, repeat)
                timeout_s = campaign.idle_timeout_s(cell.variant)
                yield cell, (FORCED, *(_after_gap(gap_s, timeout_s) for gap_s in gaps_s))


def _after_gap(gap_s: float, idle_timeout_s: float) -> Step:
    """A worker that a variant's timeout kept up is not cold, and must not count as a FlashBoot hit."""
    return Step("cold", "idled", gap_s) if gap_s > idle_timeout_s else Step(None, None, gap_s)


def _cells(campaign: Campaign, flashboots: Iterable[str]) -> list[Cell]:
    images: list[Image | None] = [*campaign.images] or [None]
    variants: list[str | None] = [*sorted(campaign.variants)] or [None]
    return [Cell(*parts) for parts in itertools.product(campaign.gpus, images, flashboots, variants)]


def _shuffled(items: Iterable[Item], *seed: object) -> list[Item]:
    """By hash: the journal names probes by position, and `random` may change between Python versions."""
    salt = "/".join(map(str, seed))
    ranked = sorted(enumerate(items), key=lambda pair: hashlib.sha256(f"{salt}/{pair[0]}".encode()).digest())
    return [item for _, item in ranked]
