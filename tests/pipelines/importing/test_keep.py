import json
from datetime import UTC, datetime, timedelta

import pytest

import coldstart
from bronze.errors import MisuseError
from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.collecting.records import kept_record
from pipelines.importing.keeping import checked_keep
from silver.imports.options import ReadOptions
from silver.imports.reading import read_text

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
TABLE = """job_id,endpoint_id,submitted_at,delay_s,execution_s,Customer,Plan name
a1,chat,2026-03-14T09:00:00Z,1,1,acme,gold
a2,chat,2026-03-14T09:10:00Z,unreadable,1,nobody,none
a3,chat,2026-03-14T09:20:00Z,3,1,acme,
a4,chat,2026-03-14T09:30:00Z,5,1,"O'Neil ""Café"" \\",free
a5,chat,2026-03-14T09:40:00Z,7,1,,
"""


def collected(job_id, late_s, **fields):
    result = {"id": job_id, "endpoint_id": "chat", "delayTime": 1000, "executionTime": 1000, **fields}
    return json.dumps(kept_record(result, {"app": "app"}, NOON + timedelta(seconds=late_s))) + "\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """An imported table, and two collected batches that repeat each other and one of its rows."""
    folder = tmp_path_factory.mktemp("keep")
    (folder / "jobs.csv").write_text(TABLE, encoding="utf-8")
    lake = coldstart.Lake(folder / "lake")
    lake.import_files(folder / "jobs.csv", keep=["customer", "withdrawn=Customer"])
    lake.import_files(folder / "jobs.csv", keep=["plan=Plan name", "withdrawn="])
    stored = Lake.at(lake.location)
    for lines in (
        collected("retried", 10) + collected("retried", 20) + collected("a1", 0, app="web"),
        collected("retried", 0) + collected("7", 60) + collected("7", 90, delayTime=4321),
    ):
        batch = stored.store(Kind.REQUESTS, lines.encode(), origin="collect", observed_at=NOON)
        stored.commit([batch], is_simulated=False)
    return lake, lake.build()


def test_a_label_is_a_column_to_filter_and_group_by(built):
    lake, _ = built
    text = (
        "select customer, sum(delay_s) from silver.requests where job_id like 'a%' group by all order by all"
    )
    assert lake.query(text).rows() == [('O\'Neil "Café" \\', 5), ("acme", 4), (None, 7)]
    assert lake.query("select job_id from silver.requests where plan = 'free'").rows() == [("a4",)]
    assert "withdrawn" not in lake.query("from silver.requests").columns


def test_records_of_one_request_pool_their_labels_and_its_stated_time_wins(built):
    text = "select customer, plan, app, hour(submitted_at), is_time_inferred from silver.requests"
    assert built[0].query(f"{text} where job_id = 'a1'").rows() == [("acme", "gold", "web", 9, False)]


def test_a_retry_counts_once_and_is_dated_by_its_first_arrival(built):
    lake, result = built
    text = "select submitted_at, n_records from silver.requests where job_id = 'retried'"
    assert lake.query(text).rows() == [(NOON - timedelta(seconds=2), 3)]
    assert lake.query("select count(*) from silver.requests where job_id = '7'").item() == 2
    assert any("dated by their arrival: 3." in warning for warning in result.warnings)


def test_an_export_keeps_its_labels(built):
    exported = built[0].query("from silver.requests where job_id = 'a4'")
    for text in (exported.write_csv(), exported.write_ndjson()):
        [labels] = read_text(Kind.REQUESTS, text, ReadOptions()).rows["kept_labels"]
        assert json.loads(labels) == {"customer": 'O\'Neil "Café" \\', "plan": "free"}


def test_json_may_spell_the_column_in_any_way_and_a_missing_one_is_noted():
    text = '{"delay_s": 1, "customerId": 7}\n{"delay_s": 1}\n{"delay_s": 1, "customer_id": "x"}\n'
    reading = read_text(Kind.REQUESTS, text, ReadOptions(keep=checked_keep(["Customer ID", "plan"])))
    assert reading.rows["kept_labels"].to_list() == ['{"customer_id":"7"}', None, '{"customer_id":"x"}']
    assert "it has no column plan, so --keep plan did nothing" in reading.notes
    assert reading.unread == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prompt", "never kept"),
        ("who=api_key", "never kept"),
        ("status", "my_status"),
        ("a,b", "Repeat --keep"),
    ],
)
def test_what_cannot_be_a_label_is_refused(text, words):
    with pytest.raises(MisuseError, match=words):
        checked_keep([text])
