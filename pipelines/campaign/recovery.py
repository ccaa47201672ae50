"""Clean-up: leaving the account as it was found, whatever ended the run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bronze.errors import ColdstartError
from bronze.lake import Lake
from pipelines.campaign import lease
from pipelines.campaign.connection import Account, Connection, OnProgress, connected
from pipelines.campaign.leftovers import describe_billing, steps_by_hand
from pipelines.campaign.prober import finish_interrupted
from pipelines.campaign.salvage import SalvagedLake


def clean_up(connection: Connection) -> None:
    """Stop the open probe, and restore or delete the endpoint, even if the lake has failed."""
    journal = connection.journal
    journal.is_cleaning_up = True
    try:
        finish_interrupted(connection)
    finally:
        # An endpoint with a job of ours still queued must stay paused. Deleting one ends everything.
        history = connection.journal.history
        if not (history.open_probe and history.is_borrowing):
            lease.release(connection, is_hurried=True)
    if journal.fault:
        connection.say(
            f"The account is cleaned up, but that could not be recorded: {journal.fault}. "
            f"The reckoned spend was ${journal.history.spent_usd:.2f}."
        )


def recover(connection: Connection) -> None:
    """Before anything else, deal with what an earlier run left. A paused endpoint of our own is kept."""
    lease.refuse_other_account(connection)
    history = connection.journal.history
    if history.open_probe or history.is_borrowing:
        connection.say("An earlier run was cut short. Cleaning up after it.")
        try:
            finish_interrupted(connection)
        except (ColdstartError, OSError):
            clean_up(connection)
            raise
        if history.is_borrowing:
            lease.release(connection, is_hurried=True)


@contextmanager
def cleaning_up_on_error(connection: Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.journal.reload()
        history = connection.journal.history
        if history.is_open:
            with suppress(Exception):
                connection.say("Cleaning up. If this is cut short, run `coldstart campaign stop`.")
            try:
                clean_up(connection)
            except (ColdstartError, OSError) as error:
                raise ColdstartError(
                    f"the run stopped and could not clean up, so a worker may still be billed: "
                    f"run `coldstart campaign stop`. The cause: {error}\n"
                    f"{steps_by_hand(connection.journal.history)}"
                ) from error
            connection.say(describe_billing(connection.reader))
        raise


def stop(
    lake: Lake,
    account: Account,
    origin: str,
    on_progress: OnProgress | None = None,
    *,
    assume_deleted: bool = False,
) -> None:
    """Undo what a campaign or a probe left in the account. It needs its own journal records, and no file."""
    with connected(SalvagedLake(lake.storage), account, origin, on_progress) as connection:
        if not assume_deleted:
            lease.refuse_other_account(connection)
        clean_up(connection)
