import dagster as dg
import pytest

from pipelines.emulator import Emulator
from pipelines.lake.catalog import tables
from pipelines.orchestration import automation
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.resources import LakeResource
from pipelines.settings import Settings
from tests.pipelines.orchestration.runpod import emulated
from tests.samples import write_samples


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def emulator():
    with Emulator(seed=2) as emulator:
        emulator.add_traffic(emulator.add_endpoint(), at_s=[15])
        yield emulator


def defs_of(lake, emulator=None):
    runpod = emulated(emulator) if emulator else None
    return definitions(Settings(lake=lake.storage.location, campaigns=()), runpod)


def metadata_of(result):
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {e.asset_key.to_user_string(): {k: v.value for k, v in e.metadata.items()} for e in events}


def test_every_table_is_an_asset_of_its_layer_with_its_grain_columns_and_inputs(lake):
    defs = defs_of(lake)
    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    others = {"bronze/poll", "bronze/watch", "bronze/files", "dashboards/report", "monitoring/alerts"}
    assert specs.keys() == {name.replace(".", "/") for name in tables()} | others
    assert all(spec.description and spec.group_name == key.partition("/")[0] for key, spec in specs.items())
    headline = specs["gold/coldstart_by_pool"]
    assert headline.description.startswith("One row per ")
    assert "delay_p50_s" in [column.name for column in headline.metadata["dagster/column_schema"].columns]
    assert headline.freshness_policy is not None
    assert dg.AssetKey(["bronze", "poll"]) in {dep.asset_key for dep in specs["silver/log_events"].deps}


def test_whatever_calls_runpod_is_stopped_until_the_user_starts_it(lake):
    defs = defs_of(lake)
    running = [
        each.name for each in (*defs.schedules, *defs.sensors) if each.default_status.value == "RUNNING"
    ]
    assert running == ["refresh_on_new_data"]


def test_a_refresh_reports_rows_previews_charts_and_checks(coldstart, lake, instance, tmp_path):
    coldstart("import", write_samples(tmp_path / "in"))
    (tmp_path / "coldstart.toml").write_text('[[labels]]\nfile = "mistyped"\nset = { gpu = "A40" }')
    result = defs_of(lake).resolve_job_def("refresh").execute_in_process(instance=instance)
    metadata = metadata_of(result)
    assert metadata["silver/requests"]["dagster/row_count"] == 3
    assert metadata["silver/requests"]["preview"].records[0].data["job_id"] == "job-1"
    assert "data:image/png;base64," in metadata["gold/coldstart_by_pool"]["chart"]
    assert metadata["dashboards/report"]["page"] == str(tmp_path / "lake/report/index.html")
    checks = result.get_asset_check_evaluations()
    assert len(checks) == sum(len(table.all_checks) for table in tables().values())
    failed = [(check.check_name, check.severity.value) for check in checks if not check.passed]
    assert failed == [("every_rule_matches", "WARN")]


def test_one_table_can_be_materialised_alone(lake, instance):
    job = defs_of(lake).resolve_job_def("refresh")
    result = job.execute_in_process(
        instance=instance, asset_selection=[dg.AssetKey(["gold", "cost_per_job"])]
    )
    assert list(metadata_of(result)) == ["gold/cost_per_job"]


def test_polling_and_watching_land_the_account(lake, emulator, instance):
    defs, minutes = defs_of(lake, emulator), {"ops": {"bronze__watch": {"config": {"duration_s": 600}}}}
    watched = defs.resolve_job_def("watch").execute_in_process(minutes, instance=instance)
    assert metadata_of(watched)["bronze/watch"]["n_boots_caught"] == emulator.truth.n_boots() > 0
    n_entries = len(lake.ledger)
    polled = defs.resolve_job_def("poll").execute_in_process(instance=instance)
    assert metadata_of(polled)["bronze/poll"]["is_simulated"]
    assert len(lake.ledger) == n_entries + 1


def test_a_missing_key_fails_the_run_with_its_message(lake, instance):
    result = defs_of(lake).resolve_job_def("poll").execute_in_process(instance=instance, raise_on_error=False)
    [failure] = result.get_step_failure_events()
    assert "RUNPOD_API_KEY is not set" in failure.event_specific_data.error.message
    assert not lake.exists()


def tick(sensor, lake, instance, cursor=None):
    resources = {"lake": LakeResource(location=lake.storage.location)}
    with dg.build_sensor_context(instance=instance, cursor=cursor, resources=resources) as context:
        return sensor(context)


def test_new_files_start_a_refresh_at_once_and_polls_after_a_while(
    coldstart, lake, instance, emulator, monkeypatch
):
    def poll():
        defs_of(lake, emulator).resolve_job_def("poll").execute_in_process(instance=instance)

    sensor = automation.refresh_on_new_data
    poll()
    cursor = tick(sensor, lake, instance).cursor
    assert "Nothing new" in tick(sensor, lake, instance, cursor).skip_message
    poll()
    assert "Only polls" in tick(sensor, lake, instance, cursor).skip_message
    with monkeypatch.context() as patch:
        patch.setattr(automation, "REFRESH_AFTER_POLLS_S", 0)
        cursor = tick(sensor, lake, instance, cursor).cursor
    coldstart("import", "-", input="delay_ms,execution_ms,is_simulated\n100,200,true\n")
    assert len(tick(sensor, lake, instance, cursor).run_requests) == 1


def test_the_sensor_deletes_only_its_own_old_successes(lake, instance, monkeypatch):
    def add(status, tags):
        return instance.add_run(
            dg.DagsterRun(job_name="refresh", status=dg.DagsterRunStatus[status], tags=tags)
        ).run_id

    monkeypatch.setattr(automation, "REFRESHES_KEPT", 1)
    own = {"dagster/sensor_name": "refresh_on_new_data"}
    _old, *kept = add("SUCCESS", own), add("FAILURE", own), add("SUCCESS", {}), add("SUCCESS", own)
    tick(automation.refresh_on_new_data, lake, instance)
    assert set(instance.get_run_ids()) == set(kept)


def test_a_watcher_is_started_only_when_none_is_alive(lake, instance, monkeypatch):
    sensor = automation.keep_watching
    with lake.storage.lock("watch", 0):
        assert "is running" in tick(sensor, lake, instance).skip_message
    instance.add_run(dg.DagsterRun(job_name="watch", status=dg.DagsterRunStatus.STARTED))
    assert "is starting" in tick(sensor, lake, instance).skip_message
    # The run says that it is under way, but nobody holds the lock: it was killed.
    monkeypatch.setattr(automation, "LONGEST_START_S", 0)
    assert isinstance(tick(sensor, lake, instance), dg.RunRequest)
