"""The time and memory of a real process."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import glob, json, os, subprocess, sys, threading, time
started_at = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
peaks = {}

# Where there is a /proc, the peaks of the process and of its helpers are added up.
def note_peaks():
    while True:
        try:
            lists = glob.glob(f"/proc/{child.pid}/task/*/children")
            helpers = " ".join(open(name).read() for name in lists).split()
            for pid in (child.pid, *helpers):
                peaks[pid] = 1024 * int(open(f"/proc/{pid}/status").read().split("VmHWM:")[1].split()[0])
        except (OSError, IndexError):
            pass
        time.sleep(0.1)

threading.Thread(target=note_peaks, daemon=True).start()
while child.stdout.read(1 << 20):
    pass
_, status, used = os.wait4(child.pid, 0)
peak_bytes = max(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024), sum(list(peaks.values())))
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
