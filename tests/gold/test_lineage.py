"""Every gold table leads back to landed files, and every check can fail."""

import polars as pl
import pytest

from pipelines.lake.catalog import tables
from pipelines.lake.tracing import source_queries
from tests.gold.given import broken_promises, connected, dated, in_silver, phases, refused, request, start
from tests.tables import at, frames_of

GOLD = [name for name, table in tables().items() if table.layer == "gold"]


@pytest.fixture(scope="module")
def frames():
    """A little of everything, with nulls in the keys."""
    on_e1 = {"endpoint_id": "e1"}
    unplaced = {"gpu_pool": None, "gpu": "T4", "image": None}
    landed = dated(record_index=0)
    objectives, landed_at = (
        '{"objectives": [{"n_failed_starts": 0}, {"endpoint": "x", "cost_usd": 1}]}',
        at(0),
    )
    given = in_silver(
        requests=[
            request(60.0, request_id="a", start_id="s1", before_container_s=10.0, evidence="logs"),
            request(70.0, request_id="b", flashboot="off", host_state="new_worker"),
            request(80.0, request_id="c", submitted_at=9000, **unplaced),
            request(0.1, "warm", request_id="d", intent="warm"),
            refused(request_id="e"),
        ],
        request_phases=[{"request_id": "a", "position": 5, "phase": "engine_boot", "seconds": 60.0}],
        starts=[
            start("s1", 10, 60, boot_id="b1", owner_request_id="a"),
            start("s2", 3590, stopped_at=3610, has_failed=True, **unplaced),
        ],
        boots=[dated(boot_id="b1", outcome="ready", observed_s=50.0)],
        boot_phases=phases("b1", compile=50.0),
        billing=[dated(hour=0, billed_usd=1.0, **on_e1), dated(hour=90_000, billed_usd=2.0, **on_e1)],
        sweep_runs=[landed | {"n_completed": 1, "n_failed": 1}],
        batches=[landed],
        startup_benchmarks=[landed],
        settings_versions=[
            {
                "landed_at": landed_at,
                "document": objectives,
                "source_file": "/data/file",
                "source_sha256": "ab",
            }
        ],
    )
    linked = {link.table for name in GOLD for link in tables()[name].lineage}
    return frames_of(sorted({*GOLD, *linked, *given, "silver.starts"}), given)


@pytest.fixture(scope="module")
def connection(frames):
    return connected(frames)


def behind(connection, name, rows, column="source_file", only=None):
    """The column's values in all the tables that stand behind the rows, or in `only` one."""
    queries = source_queries(tables()[name], rows)
    parts = (f"select {column} from ({queries[table]})" for table in ([only] if only else queries))
    return [value for (value,) in connection.execute(" union all ".join(parts)).fetchall()]


@pytest.mark.parametrize("name", GOLD)
def test_each_row_of_a_gold_table_leads_to_a_landed_file(name, frames, connection):
    assert tables()[name].lineage, f"declare the lineage of {name}"
    assert source_queries(tables()[name], f"select * from {name}")
    assert set(behind(connection, name, f"select * from {name}")) <= {"/data/file"}
    for number in range(frames[name].height):
        sources = behind(connection, name, f"select * from {name} where rowid = {number}")
        assert set(sources) == {"/data/file"}


@pytest.mark.parametrize(
    ("name", "where", "request_ids"),
    [
        ("coldstart_by_pool", "scope = 'pool' and gpu is null and flashboot = 'on'", "ae"),
        ("coldstart_by_pool", "scope = 'pool' and gpu = 'T4'", "c"),
        ("flashboot_hit_rate", "scope = 'gpu' and flashboot = 'off'", "b"),
        ("cost_per_job", "start_kind = 'warm'", "d"),
        ("engine_comparison", "is_pooled and gpu = '4090'", "abe"),
        ("engine_comparison", "host_state = 'new_worker'", "b"),
        ("flashboot_effect", "true", "abe"),
        ("flashboot_by_idle_gap", "flashboot = 'on'", "ace"),
        ("placement_split", "true", "a"),
        ("delay_split", "true", "a"),
        ("endpoint_hourly", "n_known_requests = 1", "c"),
    ],
)
def test_a_row_leads_to_its_own_requests_and_no_others(connection, name, where, request_ids):
    rows = f"select * from gold.{name} where {where}"
    assert sorted(behind(connection, f"gold.{name}", rows, "request_id", "silver.requests")) == list(
        request_ids
    )


def test_a_request_leads_on_to_the_log_of_its_boot(connection):
    rows = "select * from gold.cold_starts"
    assert behind(connection, "gold.cold_starts", rows, "start_id", "silver.starts") == ["s1"]


@pytest.mark.parametrize(
    ("name", "damage", "promise"),
    [
        ("coldstart_by_pool", {"n_boots": pl.col("scope") == "pool"}, "gpus_add_up_to_their_pool"),
        ("cost_per_job", {"n_jobs": pl.col("scope") == "pool"}, "gpus_add_up_to_their_pool"),
        ("flashboot_hit_rate", {"hit_rate_high": 1.5}, "rates_are_within_0_and_1"),
        ("engine_comparison", {"n_boots": pl.col("is_pooled")}, "cohorts_add_up_to_the_pooled_n"),
        ("boot_anatomy", {"seconds": 49.0}, "phases_add_up"),
        ("delay_split", {"phase_mean_s": 59.0}, "phases_add_up"),
        ("request_costs", {"billed_shared_usd": 0.5}, "shares_stay_within_the_bill"),
    ],
)
def test_a_damaged_table_breaks_its_promise(frames, name, damage, promise):
    name = f"gold.{name}"
    damaged = frames[name].with_columns(**damage).cast(frames[name].schema)
    assert broken_promises(name, {name: damaged, "silver.billing": frames["silver.billing"]}) == [promise]
