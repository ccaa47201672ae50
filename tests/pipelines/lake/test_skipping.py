"""A step that the build skips for want of input would have given no rows, and so would a check."""

from pipelines.lake import catalog, derive
from pipelines.lake.build import build
from pipelines.lake.reader import Snapshot


def test_only_tables_with_defaults_have_rows_when_every_step_is_run_on_an_empty_lake(lake, monkeypatch):
    monkeypatch.setattr(derive, "has_no_rows", lambda step, inputs: False)
    manifest = build(lake)
    with_defaults = {name for name, table in catalog.tables().items() if table.has_defaults}
    assert {name for name in catalog.tables() if manifest.n_rows(name)} == with_defaults
    snapshot = Snapshot(lake, manifest)
    checks = [check for table in catalog.tables().values() for check in table.all_checks]
    assert [check.name for check in checks if snapshot.query(check.offenders).height] == []
