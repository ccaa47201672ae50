"""`campaign stop`: cleans up the runs that are asked for, then checks the all-clear against the account."""

from collections.abc import Collection, Mapping

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.runpod.errors import RunpodError
from bronze.runpod.reader import Reader
from pipelines.campaign import open_runs, recovery
from pipelines.campaign.connection import Account, AlreadyRunningError, OnProgress, exclusively
from pipelines.campaign.journal import History, read_histories
from pipelines.campaign.leftovers import describe_billing, find_leftovers, steps_by_hand
from pipelines.campaign.salvage import SalvagedLake


def stop_runs(
    lake: Lake,
    account: Account,
    origins: Collection[str],
    on_progress: OnProgress | None = None,
    *,
    assume_deleted: bool = False,
) -> str:
    """Returns what the account then holds. Raises if something there may be billing or is not restored."""
    lake, faults = SalvagedLake(lake.storage), {}
    for origin, history in read_histories(lake).items():
        try:
            if origin in origins and history.is_open:
                recovery.stop(lake, account, origin, on_progress, assume_deleted=assume_deleted)
        except AlreadyRunningError as error:
            faults[origin] = f"{origin.replace('/', ' ')}: {error}"
        except (ColdstartError, OSError) as error:
            faults[origin] = f"{origin.replace('/', ' ')}: {error}\n{steps_by_hand(history)}"
    still_open = {origin: history for origin, history in read_histories(lake).items() if history.is_open}
    notes = []
    for origin, history in still_open.items():
        if origin in origins:
            continue
        if (history.open_probe or history.is_borrowing) and not is_running(lake, origin):
            faults[origin] = history.notice(origin)
        else:
            notes.append(history.notice(origin))
    known_ids = {
        history.endpoint_id or ""
        for origin, history in still_open.items()
        if origin in faults or origin not in origins
    }
    reader, problems = Reader(account.transport), list(faults.values())
    try:
        leftovers = find_leftovers(reader, known_ids)
    except RunpodError as error:
        problems.append(f"the account could not be checked: {error}")
        raise ColdstartError("\n".join(problems)) from None
    if leftovers:
        opening = (
            f"The account has more than the lake at {lake.storage.location} knows of. Unless those runs are "
            "under way, run `coldstart campaign stop --lake` with their lake, or use Runpod's console."
        )
        holder = problems if any(leftover.is_harmful for leftover in leftovers) else notes
        holder += [opening, *(leftover.description for leftover in leftovers)]
    if problems:
        raise ColdstartError("\n".join([*problems, *notes, describe_billing(reader)]))
    all_clear = "Checked against the account: no campaign or probe has anything left there."
    return "\n".join([*(notes or [all_clear]), describe_billing(reader)])


def refresh_index(lake: Lake, histories: Mapping[str, History]) -> None:
    """For a run that died between closing its journal and saying so, or that is older than the index."""
    for origin, history in histories.items():
        if not history.is_open and not is_running(lake, origin):
            open_runs.note(lake, origin, "")


def is_running(lake: Lake, origin: str) -> bool:
    try:
        with exclusively(lake, origin):
            return False
    except AlreadyRunningError:
        return True
    except (ColdstartError, OSError):
        return False
