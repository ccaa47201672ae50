"""The clock's route, which Runpod does not have."""

from pipelines.emulator.problem import Json, invalid
from pipelines.emulator.timeline import rfc3339
from pipelines.emulator.web.site import Incoming, route

_LONGEST_SLEEP_S = 10 * 366 * 86_400


def read_clock(incoming: Incoming) -> Json:
    return {"now": rfc3339(incoming.site.timeline.now, "microseconds"), "speed": incoming.site.clock.speed}


async def sleep(incoming: Incoming) -> Json:
    match incoming.json():
        case {"seconds": int(seconds) | float(seconds)} if 0 <= seconds <= _LONGEST_SLEEP_S:
            await incoming.site.wait(incoming.site.timeline.now + seconds)
            return read_clock(incoming)
    raise invalid(f"seconds: Should be a number from 0 to {_LONGEST_SLEEP_S}")


ROUTES = [route("GET", "/control/clock", read_clock), route("POST", "/control/clock", sleep)]
