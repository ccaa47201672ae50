from datetime import timedelta

from bronze.runpod.boot_tally import BootTally
from bronze.runpod.log_stream import LogLine
from tests.bronze.runpod.scripted import START, ts


def start(second, worker_id="w"):
    return LogLine("ep", worker_id, "system", ts(second), "start container for image: begin", 0)


def speech(second):
    return LogLine("ep", "w", "container", ts(second), "start container is only mentioned here", 0)


def test_a_start_is_caught_by_a_line_of_its_own_container_in_any_order_of_arrival():
    tally = BootTally(since=START)
    tally.add([speech(200.5), start(-50), speech(-40), start(10), start(200), start(190, "other")])
    assert tally.outcomes() == [False, True, False]
    tally.settle(START + timedelta(seconds=3600 + 195))
    assert sorted(tally.outcomes()) == [False, False, True]
