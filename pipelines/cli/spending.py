"""What the commands that spend money share: asking first, showing progress, and stopping cleanly."""

import itertools
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.terminal import say

if TYPE_CHECKING:
    from pipelines.campaign.connection import Account, Progress
    from pipelines.settings import Settings

REHEARSALS = "rehearsals"

yes_option = click.option("--yes", is_flag=True, help="Spend without asking first.")
blind_option = click.option(
    "--blind", is_flag=True, help="Go on even if the key cannot read logs. A hung worker then costs more."
)


def new_rehearsal_folder(name: str) -> str:
    numbered = (Path(REHEARSALS, f"{name}-{n}") for n in itertools.count(1))
    return str(next(path for path in numbered if not path.exists()))


def confirm(proposal: str) -> None:
    say(proposal)
    try:
        is_wanted = click.confirm("Go ahead?", err=True)
    except click.Abort:
        raise MisuseError("no answer came, so nothing was spent. To run unattended, add --yes") from None
    if not is_wanted:
        raise ColdstartError("declined, so nothing was spent")


def say_progress(progress: "Progress") -> None:
    count = f"[{progress.n_finished}/{progress.n_probes}, ${progress.spent_usd:.2f}] "
    # A terminal that has gone must not keep a clean-up from finishing.
    with suppress(OSError):
        say((count if progress.n_probes else "") + progress.message)


@contextmanager
def real_account(settings: "Settings") -> Iterator["Account"]:
    """Inside it, SIGTERM and SIGHUP act as Ctrl-C does, so that the run cleans up."""
    from pipelines.account import connect
    from pipelines.campaign.connection import Account

    # Windows has no SIGHUP. `nohup` ignores it, and means it.
    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    endings = [s for s in known if signal.getsignal(s) is not signal.SIG_IGN]
    with closing(connect(settings)) as transport:
        previous = {number: signal.signal(number, signal.default_int_handler) for number in endings}
        try:
            yield Account(transport, settings.runpod.load_balancer_url)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
