"""Dagster's own storage: beside the lake's data, with telemetry off."""

from pathlib import Path

from bronze.lake import Lake

INSTANCE_SETTINGS = """\
# Written once by coldstart. Edit it freely.
telemetry:
  enabled: false
nux:
  enabled: false
retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days: 7
"""


def instance_home(lake: Lake) -> Path:
    lake.create()
    home = lake.storage.local_folder("dagster")
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        (home / "dagster.yaml").write_text(INSTANCE_SETTINGS)
    return home
