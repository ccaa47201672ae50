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

    # These two take the instant in, so that one seed run on two days never repeats an id.
    def worker_id(self, instant: float) -> str:
        return Dice(f"{self.name()}/{instant}").name()

    def job_id(self, instant: float) -> str:
        bits = Dice(f"{self.getrandbits(128)}/{instant}").getrandbits(128)
        return f"{uuid.UUID(int=bits, version=4)}-{self.choice(['u1', 'e1'])}"
