"""What every part of the simulation shares."""

from collections import defaultdict
from collections.abc import Mapping

from pipelines.emulator.dice import Dice
from pipelines.emulator.faults import Faults
from pipelines.emulator.images import Image
from pipelines.emulator.rules import Rules
from pipelines.emulator.timeline import Timeline
from pipelines.emulator.truth import Truth
from pipelines.emulator.webhooks import Webhooks


class World:
    def __init__(self, seed: int, start: float, rules: Rules, images: Mapping[str, Image]) -> None:
        self._seed = seed
        self.rules = rules
        self.images = images
        self.timeline = Timeline(start)
        self.truth = Truth(self.timeline)
        self.webhooks = Webhooks(self.timeline, self.truth)
        self.faults = Faults(self.timeline, self.dice("faults"))
        self.volumes: defaultdict[str, set[str]] = defaultdict(set)

    def dice(self, purpose: str) -> Dice:
        """Draws of their own for each purpose, so that one endpoint's history cannot change another's."""
        return Dice(f"{self._seed}/{purpose}")
