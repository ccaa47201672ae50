"""Dagster's own storage: beside the lake's data, with telemetry off."""

from pathlib import Path

from bronze.lake import Lake

_FIRST_SETTINGS = """\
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
INSTANCE_SETTINGS = f"""{_FIRST_SETTINGS}\
concurrency:
  runs:
    # A campaign's slots wait in the queue, where they keep no other run from starting.
    tag_concurrency_limits:
      - key: coldstart/campaign
        value:
          applyLimitPerUniqueValue: true
        limit: 1
# The UI has every event of a run. At DEBUG, Materialize all would also print some 700 lines.
python_logs:
  python_log_level: INFO
# Dagster's own SQLite files, written faster.
instance_class:
  module: pipelines.orchestration.event_log
  class: Instance
"""


def instance_home(lake: Lake) -> Path:
    lake.create()
    home = lake.storage.local_folder("dagster")
    home.mkdir(parents=True, exist_ok=True)
    settings = home / "dagster.yaml"
    # An earlier release's file is replaced only if nobody has edited it.
    if not settings.exists() or settings.read_bytes().split() == _FIRST_SETTINGS.encode().split():
        settings.write_text(INSTANCE_SETTINGS)
    return home
