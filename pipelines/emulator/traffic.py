"""Jobs from the account's other users."""

from collections.abc import Iterator

from pipelines.emulator.dice import Dice
from pipelines.emulator.endpoint import Endpoint
from pipelines.emulator.problem import Json


def poisson_arrivals(per_hour: float, duration_s: float, dice: Dice) -> Iterator[float]:
    offset_s = 0.0
    while (offset_s := offset_s + dice.expovariate(per_hour / 3600)) < duration_s:
        yield offset_s


def send_traffic(endpoint: Endpoint, offsets_s: Iterator[float], given: Json) -> None:
    """Submit a job at each offset from now. One that meets a paused endpoint is lost."""
    origin = endpoint.timeline.now

    def schedule_next() -> None:
        if not endpoint.is_deleted and (offset_s := next(offsets_s, None)) is not None:
            endpoint.timeline.at(origin + offset_s, arrive)

    def arrive() -> None:
        if not endpoint.is_paused:
            endpoint.submit(given, "traffic")
        schedule_next()

    schedule_next()
