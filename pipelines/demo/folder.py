"""The demo's lake, which each run replaces. No other lake is ever deleted."""

import shutil
from pathlib import Path

from bronze.errors import MisuseError
from bronze.lake import DERIVED_FOLDERS, FORMAT_KEY, Lake
from bronze.ledger import MANIFEST
from bronze.storage import STAGING, LocalStorage
from pipelines.ui_lock import sole_use_of_dagster

CAMPAIGN = Path(__file__).with_name("campaign.toml")
MARKER = "SIMULATED.txt"
NOTICE = "All of this lake is simulated. `coldstart demo` made it, and deletes it when run again.\n"
# Anything else in the folder was put there by someone, and stays.
OWN_NAMES = (
    MANIFEST,
    *DERIVED_FOLDERS,
    "alerts",
    "bronze",
    "dagster",
    "open-runs",
    "spool",
    STAGING,
    FORMAT_KEY,
)


def is_demo_lake(lake: Lake) -> bool:
    return "://" not in lake.storage.location and lake.storage.exists(MARKER)


def fresh_demo_lake(location: str) -> Lake:
    if "://" in location:
        raise MisuseError("the demo replaces its lake each time, so it takes only a folder")
    folder = Path(location).expanduser()
    if (folder / MARKER).is_file() and Lake.at(folder).ledger.is_simulated() is not False:
        # The marker stays until the end, so that a run killed here is still recognised.
        with sole_use_of_dagster(Lake.at(folder)):
            for path in (folder / name for name in OWN_NAMES):
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise MisuseError(f"{folder} holds something that the demo did not make: name another with --lake")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text(NOTICE)
    return Lake(LocalStorage(folder, is_durable=False))
