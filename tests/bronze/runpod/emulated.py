"""Connecting to the emulator, and holding a lake against its truth."""

from bisect import bisect_left
from collections import defaultdict
from datetime import datetime

from bronze.observation import Kind
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Transport
from tests.bronze.runpod.scripted import landed


def reader_for(emulator, key=None):
    return Reader(Transport(emulator.api_url, emulator.jobs_url, key or emulator.api_key, emulator.clock))


def boots_caught(lake, containers):
    """How many containers have a line in the lake, and how many have one from the end of their boot."""
    spoken = defaultdict(list)
    for row in landed(lake, Kind.RUNPOD_LOGS):
        if row["source"] == "container":
            spoken[row["worker_id"]].append(datetime.fromisoformat(row["ts"]).timestamp())

    def n_with_a_line_after(start):
        return sum(
            any(start(each) <= at <= (each.removed_at or at) for at in spoken[each.worker_id])
            for each in containers
        )

    return n_with_a_line_after(lambda c: c.started_at), n_with_a_line_after(lambda c: c.serving_at - 2)


def management_calls(emulator):
    return [call for call in emulator.truth.calls if call.service == "api"]


def most_calls_within(calls, seconds):
    times = [call.at for call in calls]
    return max(bisect_left(times, at + seconds) - index for index, at in enumerate(times))
