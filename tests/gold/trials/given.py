"""The two sides of a trial, with round figures."""

import json
from itertools import count

from gold.trials.applied import BOOT_COLUMNS
from gold.trials.judging import Side

# The emulator's medians: 6 + 16 + 4 s to compile, and 1.2 s to load what was compiled.
TRUE_CACHE_SAVING_S = 24.8

_numbers = count(1)


def probe(seconds=None, *, cause=None, **facts):
    """A worker-vllm boot that answered `seconds` after its container started, or a probe given up."""
    return {
        **dict.fromkeys((*BOOT_COLUMNS, "ladder_s", "warm_s", "env", "data_center")),
        "probe_id": f"trial/{next(_numbers)}",
        "cause": cause,
        "failure": cause and f"{cause}: its detail",
        "is_completed_boot": cause is None,
        "container_s": seconds,
        "whole_s": seconds and seconds + 30,
        "gpu": "NVIDIA A40",
        "n_volumes": 0,
        "engine": "vllm",
        "wrapper": "worker-vllm",
    } | facts


def probes(seconds, **facts):
    return [probe(each, **facts) for each in seconds]


def side(rows, env=(), **settings):
    unset = dict.fromkeys(("network_volume", "data_centers", "idle_timeout_s"))
    return Side(unset | {"env": json.dumps(dict(env)), "is_sequential": True} | settings, rows)
