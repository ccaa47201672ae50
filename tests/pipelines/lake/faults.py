"""Runs a command in a real process that is killed, or finds the disk full, at a chosen file operation."""

import contextlib
import errno
import io
import multiprocessing
import os
import resource
import signal
import sys
from functools import partial

from bronze.runpod import poller
from bronze.runpod.log_stream import LogWaits
from pipelines.cli import main

# Forking from a process that has only imported the code makes a hundred runs affordable.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "tests.pipelines.lake.warmed_up"])

KILLED = -signal.SIGKILL
NOBODY = 65534
QUICK = LogWaits(headers_s=0.25, quiet_s=0.02)


def start(
    arguments, *, kill_at=None, full_at=None, largest_file=None, environment=None, is_unprivileged=False
):
    """Returns a function that waits, and gives the exit code and what was printed."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    details = (
        [str(a) for a in arguments],
        kill_at,
        full_at,
        largest_file,
        os.environ | (environment or {}),
        is_unprivileged,
        sender,
    )
    process = PROCESSES.Process(target=_child, args=details)
    process.start()
    sender.close()

    def wait():
        try:
            output = receiver.recv()
        except EOFError:
            output = ""
        process.join()
        return process.exitcode, output

    return wait


def run(arguments, **faults):
    return start(arguments, **faults)()


def _child(arguments, kill_at, full_at, largest_file, environment, is_unprivileged, sender):
    if is_unprivileged and os.getuid() == 0:
        os.setuid(NOBODY)
    os.environ.clear()
    os.environ.update(environment)
    poller.poll = partial(poller.poll, waits=QUICK)
    lake, n_operations = arguments[arguments.index("--lake") + 1], 0

    def before(event, details):
        nonlocal n_operations
        needs_space = event == "os.link" or (event == "open" and details[2] & os.O_CREAT)
        if (needs_space or event in ("os.rename", "os.remove")) and str(details[0]).startswith(lake):
            n_operations += 1
            if n_operations == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
            if full_at and n_operations >= full_at and event != "os.remove":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(details[0]))

    sys.addaudithook(before)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            main(arguments)
    except Exception as error:
        output.write(f"Traceback: {error!r}")
        raise SystemExit(70) from None
    finally:
        sender.send(output.getvalue())
