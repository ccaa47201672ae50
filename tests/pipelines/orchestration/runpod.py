from contextlib import contextmanager
from dataclasses import replace

from bronze.runpod.log_stream import LogWaits
from pipelines.campaign.rehearsal import emulated_account
from pipelines.orchestration.resources import Runpod


def emulated(emulator):
    """Patient enough that a loaded machine's slow reply is not taken for an empty log."""

    @contextmanager
    def account():
        with emulated_account(emulator) as quick:
            yield replace(quick, log_waits=LogWaits(headers_s=1.0, quiet_s=0.05))

    return Runpod(account)
