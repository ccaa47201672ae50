"""The time and memory of a real process."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import json, os, subprocess, sys, time
started_at = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
while child.stdout.read(1 << 20):
    pass
_, status, used = os.wait4(child.pid, 0)
peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - started_at, used.ru_utime + used.ru_stime, peak_bytes / 1e6]))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float

    def then(self, other):
        return Cost(self.wall_s + other.wall_s, self.cpu_s + other.cpu_s, max(self.peak_mb, other.peak_mb))


def cost_of(*command):
    # An installed program starts from compiled modules, and the developer's own settings play no part.
    unwanted = ("PYTHONDONTWRITEBYTECODE", "COLDSTART_", "RIPGREP_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
        capture_output=True,
        text=True,
        env=environment,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(*json.loads(done.stdout))


def coldstart(*arguments):
    return cost_of(sys.executable, "-m", "pipelines", *arguments)


def median(costs):
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]
