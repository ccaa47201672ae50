"""An index of the campaigns and probes that still have something in the account.

Every command reads it, so it is a small file for each run, and imports little. The journal is the truth.
"""

from contextlib import suppress

from bronze.errors import ColdstartError
from bronze.lake import Lake

FOLDER = "open-runs"
# A run that has a lock and no index file is older than the index. Its journal is read if that is quick.
MOST_ENTRIES_READ = 2000


def note(lake: Lake, origin: str, notice: str) -> None:
    """An empty notice says that the run is closed."""
    with suppress(ColdstartError, OSError):
        lake.storage.put(f"{FOLDER}/{origin.replace('/', '-')}", notice.encode())


def notices(lake: Lake) -> list[str]:
    storage = lake.storage
    indexed = storage.list(FOLDER)
    found = [(storage.get(f"{FOLDER}/{name}") or b"").decode(errors="replace") for name in indexed]
    locks = {name.removesuffix(".lock") for name in storage.list("locks")}
    older = {name for name in locks if name.startswith(("campaign-", "probe-"))} - set(indexed)
    if older and len(lake.ledger) <= MOST_ENTRIES_READ:
        from pipelines.campaign.journal import read_histories
        from pipelines.campaign.salvage import SalvagedLake

        histories = read_histories(SalvagedLake(storage))
        found += [h.notice(origin) for origin, h in histories.items() if origin.replace("/", "-") in older]
    return [notice for notice in found if notice]
