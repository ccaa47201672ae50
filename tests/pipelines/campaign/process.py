"""The command line in a process of its own, on the emulator's stepped clock."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial


@contextmanager
def started(rig, folder, *args, key=None):
    env = os.environ | rig.emulator.environment | ({"RUNPOD_API_KEY": key} if key else {})
    command = [sys.executable, __file__, rig.emulator.clock_url, *args]
    with subprocess.Popen(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def during_boot(rig, action):
    """Calls it at the first status call that finds a container started, while the caller waits."""

    def look():
        if any(not container.is_spare for container in rig.truth.containers):
            action()
        else:
            during_boot(rig, action)

    rig.emulator.faults.fail("503", "/status/", skip=3, notify=look)


def signalled(rig, folder, ending, *args, first=lambda: None):
    """Runs a command, sends it a signal during the boot, and returns its output."""
    with started(rig, folder, *args) as process:
        during_boot(rig, lambda: (first(), process.send_signal(ending)))
        output, _ = process.communicate(timeout=300)
    assert process.returncode == (-ending if ending == signal.SIGKILL else 1), output
    return output


if __name__ == "__main__":
    from bronze.runpod.log_stream import LogWaits
    from pipelines import account
    from pipelines.campaign import connection
    from pipelines.cli import main
    from pipelines.emulator.remote_clock import RemoteClock

    class SteppedClock(RemoteClock):
        """Asks for the time only when it can have moved: after a sleep, or after being stopped."""

        def __init__(self):
            super().__init__(sys.argv[1])
            self.now = cache(self.now)
            signal.signal(signal.SIGCONT, lambda *_: self.now.cache_clear())

        def sleep(self, seconds):
            super().sleep(seconds)
            self.now.cache_clear()

    # A test run in the background inherits ignored signals.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    account.SystemClock = SteppedClock
    connection.Account = partial(connection.Account, log_waits=LogWaits(headers_s=0.3, quiet_s=0.01))
    main(sys.argv[2:], prog_name="coldstart")
