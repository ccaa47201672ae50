"""Seeded draws."""

import random
import string
import uuid


class Dice(random.Random):
    def around(self, median: float, spread: float = 0.12) -> float:
        """A log-normal draw, with `spread` as the standard deviation of its logarithm."""
        return median * self.lognormvariate(0, spread)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def name(self) -> str:
        return "".join(self.choices(string.ascii_lowercase + string.digits, k=14))

    def digest(self) -> str:
        return f"{self.getrandbits(256):064x}"

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.getrandbits(128), version=4))
