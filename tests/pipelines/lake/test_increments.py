"""A build that redoes only what changed gives what a build from nothing gives."""

import json
import random
import shutil
from pathlib import Path

from polars.testing import assert_frame_equal

from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.lake import catalog, pieces
from pipelines.lake.build import build
from pipelines.lake.reader import read_tables
from silver.contract import Sql
from tests.tables import at

HOUR = 3600


def poll(lake, hour, replaces=()):
    """Workers come and go, settings change and change back, and the last two days' figures are revised."""
    dice, now = random.Random(hour), at(hour * HOUR)
    past = [at((hour - back) * HOUR).isoformat() for back in (0, 8, 48)]
    workers = [{"id": id_, "gpuTypeId": dice.choice(["A40", None])} for id_ in "ab" if dice.random() < 0.7]
    bodies = {
        "endpoint": {"id": "ep", "image": dice.choice("aab")},
        "workers": {"workers": workers, "endpointVersion": 1},
        "health": {"jobs": {"completed": hour % 50}},
        "catalog": {"gpus": [{"id": "A40", "price": {"serverless": dice.choice([1.2, 1.2, 1.4])}}]},
        "metrics/requests": {"interval": "1h", "records": [{"time": t, "requests": hour} for t in past]},
        "billing": {"records": [{"serverlessId": "ep", "startTime": t, "totalAmount": hour} for t in past]},
    }
    shared = {"observed_at": now.isoformat(), "sequence": 0, "endpoint_id": "ep"}
    text = "".join(
        json.dumps({**shared, "route": route, "body": body}) + "\n" for route, body in bodies.items()
    )
    return lake.store(Kind.RUNPOD_POLL, text.encode(), origin="poll", observed_at=now, replaces=replaces)


def test_polls_that_are_new_late_or_replaced_give_what_a_full_build_gives(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "OPEN_PIECE_ENTRIES", 1)
    by_day = [name for name, table in catalog.tables().items() if getattr(table.step, "by_day", None)]
    lake.commit([poll(lake, hour) for hour in range(0, 96, 8)], is_simulated=False)
    withdrawn = poll(lake, 100)
    lake.commit([withdrawn], is_simulated=False)
    build(lake)
    # The day of the first has a reading already. The second is late, and the third takes one away.
    for number, (hour, replaces) in enumerate([(104, ()), (76, ()), (200, (withdrawn.id,))]):
        lake.commit([poll(lake, hour, replaces)], is_simulated=False)
        build(lake)
        fresh = Lake.at(tmp_path / f"fresh{number}")
        shutil.copytree(Path(lake.storage.location, "bronze"), Path(fresh.storage.location, "bronze"))
        build(fresh)
        kept, made = (read_tables(each, catalog.tables()) for each in (lake, fresh))
        for name in catalog.tables():
            assert_frame_equal(kept[name], made[name], check_row_order=False)
        assert by_day
        assert all(made[name].height for name in by_day)


def test_a_query_by_day_names_a_time_in_each_of_its_tables():
    for table in catalog.tables().values():
        if isinstance(table.step, Sql) and table.step.by_day:
            assert table.step.by_day.keys() == {table.name, *table.inputs}
            assert {catalog.tables()[name].column(time).unit for name, time in table.step.by_day.items()} == {
                "UTC"
            }
