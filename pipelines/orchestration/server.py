"""`dagster dev`, which stops with all its runs when standard input closes. `coldstart ui` starts it.

By itself Dagster leaves runs going when it stops, and a slot would go on spending.
"""

import os
import signal
import sys
import threading
from _thread import interrupt_main

import dagster as dg
from dagster._cli import main

from pipelines.orchestration.campaign_files import read_outlines
from pipelines.orchestration.runs import cancel_runs, switched_on
from pipelines.settings import read_settings


def spending_notices(instance: dg.DagsterInstance) -> list[str]:
    """Whoever starts the UI may not be who switched a schedule on."""
    outlines = {outline.schedule_name: outline for outline in read_outlines(read_settings().campaign_files())}
    return [
        f"The schedule {state.instigator_name} is on, and SPENDS MONEY: up to "
        f"${outlines[state.instigator_name].budget_usd:.2f} in all. The job stop_spending stops it."
        for state in switched_on(instance, outlines)
    ]


def _stop_when_input_closes(instance: dg.DagsterInstance) -> None:
    os.read(0, 1)
    try:
        cancel_runs(instance, "`coldstart ui` was stopped.", are_alive=True)
    finally:
        if sys.platform == "win32":
            interrupt_main()
        else:
            # What Ctrl-C does. `coldstart ui` gave us a process group of our own.
            os.killpg(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    # A shell's background job inherits SIGINT as ignored, and would pass that on to each run.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with dg.DagsterInstance.get() as _instance:
        cancel_runs(_instance, "It was unfinished when `coldstart ui` last ended.", are_alive=False)
        sys.stderr.writelines(f"{notice}\n" for notice in spending_notices(_instance))
        threading.Thread(target=_stop_when_input_closes, args=(_instance,), daemon=True).start()
        main()  # type: ignore[no-untyped-call]
