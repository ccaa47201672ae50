import base64
import re
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from types import SimpleNamespace
from xml.etree import ElementTree

import dagster as dg
import pytest
from click.testing import CliRunner
from dagster._core.remote_representation.external import RemoteRepository
from dagster._core.remote_representation.external_data import RepositorySnap
from dagster._core.remote_representation.handle import RepositoryHandle

from bronze.lake import Lake
from pipelines.cli import main
from pipelines.cli.commands import ui
from pipelines.emulator import Emulator
from pipelines.lake.catalog import tables
from pipelines.lake.manifest import read_manifest
from pipelines.orchestration import automation, last_report
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.instance import INSTANCE_SETTINGS, instance_home
from pipelines.orchestration.resources import LakeResource
from pipelines.orchestration.runs import CAMPAIGN_TAG, SENSOR_TAG, cancel_runs
from pipelines.report import WrittenReport
from pipelines.settings import Settings
from tests.pipelines.orchestration.runpod import emulated
from tests.s3_server import free_ports
from tests.samples import write_samples

POOLS = dg.AssetKey(["gold", "coldstart_by_pool"])


@pytest.fixture
def emulator():
    with Emulator(seed=2) as emulator:
        emulator.add_traffic(emulator.add_endpoint(), at_s=[15])
        # A call that hangs would be waited out in real time.
        emulator.faults.hang_s = 0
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
    assert specs.keys() == {name.replace(".", "/") for name in tables()} | others | {
        "bronze/kubernetes",
        "monitoring/spending",
    }
    assert all(spec.description for spec in specs.values())
    groups = [specs[key].group_name for key in ("bronze/poll", "gold/cost_per_job", "silver/batches")]
    assert groups == ["bronze", "costs", "intermediate"]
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
    assert all(each.description.startswith("Spends nothing. ") for each in (*defs.schedules, *defs.sensors))


@pytest.fixture(scope="module")
def refreshed(tmp_path_factory, new_home):
    """A new lake in which one table was materialised alone, and then all."""
    folder = tmp_path_factory.mktemp("refreshed")
    (folder / "coldstart.toml").write_text('[[labels]]\nfile = "mistyped"\nset = { gpu = "A40" }')
    home = str(shutil.copytree(new_home, folder / "dagster"))
    with chdir(folder), dg.DagsterInstance.from_config(home) as instance:
        assert CliRunner().invoke(main, ["import", str(write_samples(folder / "in"))]).exit_code == 0
        job = defs_of(lake := Lake.at(folder / "lake")).resolve_job_def("refresh")
        alone = job.execute_in_process(instance=instance, asset_selection=[POOLS])
        whole = job.execute_in_process(instance=instance)
        skipped = tick(automation.refresh_on_new_data, lake, instance).skip_reason
    return SimpleNamespace(folder=folder, alone=alone, whole=whole, skipped=skipped)


def test_a_refresh_reports_rows_previews_charts_and_checks(refreshed):
    result = refreshed.whole
    metadata = metadata_of(result)
    assert metadata["silver/requests"]["dagster/row_count"] == 3
    delays = [record.data["delay_s"] for record in metadata["silver/requests"]["preview"].records]
    assert delays == sorted(delays, reverse=True)
    pool = metadata["gold/coldstart_by_pool"]["preview"].records[0].data
    assert pool["scope"] == "pool"
    assert metadata["gold/coldstart_by_pool"]["preview"].schema.columns[0].name == "delay_p50_s"
    assert all(value == round(value, 3) for value in pool.values() if isinstance(value, float))
    assert "coldstart show silver.requests" in metadata["silver/requests"]["all_rows"]
    assert "data:image/svg+xml;base64," in metadata["gold/coldstart_by_pool"]["chart"]
    assert metadata["dashboards/report"]["page"] == str(refreshed.folder / "lake/report/index.html")
    checks = result.get_asset_check_evaluations()
    assert len(checks) == sum(len(table.all_checks) for table in tables().values())
    failed = [(check.check_name, check.severity.value) for check in checks if not check.passed]
    assert failed == [("every_rule_matches", "WARN")]
    assert all(check.description and "finding" in check.metadata for check in checks if not check.passed)
    assert "Another run" in refreshed.skipped.skip_message


def test_one_table_can_be_materialised_alone_and_keeps_its_chart(refreshed):
    [(name, metadata)] = metadata_of(refreshed.alone).items()
    assert name == "gold/coldstart_by_pool"
    assert metadata["chart"] == metadata_of(refreshed.whole)[name]["chart"]
    chart = ElementTree.fromstring(base64.b64decode(re.search(r"base64,(.*?)\)", metadata["chart"])[1]))
    assert float(chart.get("width")) <= 900
    assert "GPU" in "".join(chart.itertext())


@pytest.mark.parametrize("change", [None, "file deleted", "page edited", "more landed", "built again"])
def test_the_report_is_drawn_again_only_after_a_change(refreshed, coldstart, lake, monkeypatch, change):
    shutil.copytree(refreshed.folder / "lake", "lake")
    manifest, drawn = read_manifest(lake.storage), WrittenReport("drawn again", (), (), False)
    monkeypatch.setattr(last_report, "write_report", lambda _: drawn)
    if change == "file deleted":
        Path("lake/report/tables/coldstart_by_pool.csv").unlink()
    elif change == "page edited":
        Path("lake/report/index.html").write_text("A report of one endpoint")
    elif change == "more landed":
        coldstart("import", "-", input="delay_ms,execution_ms\n100,200\n")
    elif change == "built again":
        manifest = replace(manifest, built_at="2030-01-01T00:00:00+00:00")
    page = last_report.current_report(lake, manifest).page
    assert page == (drawn.page if change else str(Path("lake/report/index.html").absolute()))


def test_an_open_page_hears_of_a_runs_events_and_dagsters_own_storage_reads_them(instance, tmp_path):
    run, heard = instance.add_run(dg.DagsterRun(job_name="refresh")), SimpleQueue()
    instance.report_engine_event("first", run)
    with dg.DagsterInstance.from_config(str(tmp_path / "dagster")) as webserver:
        cursor = webserver.get_records_for_run(run.run_id).cursor
        webserver.watch_event_logs(run.run_id, cursor, lambda event, _: heard.put(event.message))
        instance.report_engine_event("second", run)
        assert heard.get(timeout=60) == "second"
    (tmp_path / "dagster/dagster.yaml").write_text("")
    with dg.DagsterInstance.from_config(str(tmp_path / "dagster")) as plain:
        assert type(plain.event_log_storage) is not type(instance.event_log_storage)
        assert [event.message for event in plain.all_logs(run.run_id)] == ["first", "second"]


def materialize_all(defs, instance):
    """With one table for them all, which are one step."""
    names = ("bronze/poll", "bronze/watch", "bronze/kubernetes", "silver/log_events")
    keys = [dg.AssetKey(name.split("/")) for name in names]
    job = defs.resolve_implicit_global_asset_job_def()
    return metadata_of(job.execute_in_process(instance=instance, asset_selection=keys))


def test_materialize_all_polls_and_builds_and_does_not_wait_for_the_watcher(lake, emulator, instance):
    emulator.clock.sleep(60)
    made = materialize_all(defs_of(lake, emulator), instance)
    assert list(made) == ["bronze/poll", "silver/log_events"]
    assert made["silver/log_events"]["dagster/row_count"] > 0
    emulator.faults.fail_randomly(1)
    assert list(materialize_all(defs_of(lake, emulator), instance)) == ["silver/log_events"]
    [seen] = instance.fetch_observations(dg.AssetKey(["bronze", "poll"]), limit=1).records
    assert seen.asset_observation.metadata["not_polled"].value.startswith("The poll failed: ")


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


def test_new_files_and_a_first_poll_start_a_refresh_at_once_and_later_polls_after_a_while(
    coldstart, lake, instance, emulator, monkeypatch
):
    def poll():
        defs_of(lake, emulator).resolve_job_def("poll").execute_in_process(instance=instance)

    sensor = automation.refresh_on_new_data
    assert "Nothing has been landed" in tick(sensor, lake, instance).skip_message
    coldstart("import", "-", input="delay_ms,execution_ms,is_simulated\n300,200,true\n")
    cursor = tick(sensor, lake, instance).cursor
    poll()
    first_poll = tick(sensor, lake, instance, cursor)
    assert len(first_poll.run_requests) == 1
    cursor = first_poll.cursor
    assert "Nothing new" in tick(sensor, lake, instance, cursor).skip_message
    poll()
    assert "Only polls" in tick(sensor, lake, instance, cursor).skip_message
    with monkeypatch.context() as patch:
        patch.setattr(automation, "REFRESH_AFTER_POLLS_S", 0)
        cursor = tick(sensor, lake, instance, cursor).cursor
    coldstart("import", "-", input="delay_ms,execution_ms,is_simulated\n100,200,true\n")
    assert len(tick(sensor, lake, instance, cursor).run_requests) == 1


@pytest.mark.parametrize(("selected", "n_runs"), [("dashboards/report", 0), ("bronze/watch", 1)])
def test_the_sensor_starts_no_second_build_beside_materialize_all(
    coldstart, lake, instance, selected, n_runs
):
    coldstart("import", "-", input="delay_ms,execution_ms\n100,200\n")
    job, keys = defs_of(lake).resolve_implicit_global_asset_job_def(), {dg.AssetKey(selected.split("/"))}
    instance.add_run(dg.DagsterRun(job.name, status=dg.DagsterRunStatus.STARTED, asset_selection=keys))
    assert len(getattr(tick(automation.refresh_on_new_data, lake, instance), "run_requests", ())) == n_runs


def test_the_sensor_deletes_only_its_own_old_successes(coldstart, lake, instance, monkeypatch):
    coldstart("import", "-", input="delay_ms,execution_ms\n100,200\n")

    def add(status, tags):
        return instance.add_run(
            dg.DagsterRun(job_name="refresh", status=dg.DagsterRunStatus[status], tags=tags)
        ).run_id

    monkeypatch.setattr(automation, "REFRESHES_KEPT", 1)
    own = {"dagster/sensor_name": "refresh_on_new_data"}
    _old, *kept = add("SUCCESS", own), add("FAILURE", own), add("SUCCESS", {}), add("SUCCESS", own)
    tick(automation.refresh_on_new_data, lake, instance)
    assert set(instance.get_run_ids()) == set(kept)


def test_a_watcher_is_started_only_when_none_is_alive(lake, emulator, instance, monkeypatch):
    sensor = automation.watching_sensor(emulated(emulator))
    with lake.storage.lock("watch", 0):
        assert "is running" in tick(sensor, lake, instance).skip_message
    instance.add_run(dg.DagsterRun(job_name="watch", status=dg.DagsterRunStatus.STARTED))
    assert "is starting" in tick(sensor, lake, instance).skip_message
    # The run says that it is under way, but nobody holds the lock: it was killed.
    monkeypatch.setattr(automation, "LONGEST_START_S", 0)
    assert isinstance(tick(sensor, lake, instance), dg.RunRequest)


def test_with_no_key_the_watcher_and_the_polls_are_skipped_with_the_reason(lake, instance):
    assert "RUNPOD_API_KEY is not set" in tick(automation.keep_watching, lake, instance).skip_message
    skipped = automation.poll_every_five_minutes(dg.build_schedule_context(instance))
    assert "RUNPOD_API_KEY is not set" in skipped.skip_message


def test_a_watcher_that_was_refused_is_not_started_again_at_once(lake, emulator, instance, monkeypatch):
    emulator.faults.fail_randomly(1)
    defs = defs_of(lake, emulator)
    defs.resolve_job_def("watch").execute_in_process(instance=instance, raise_on_error=False)
    sensor = automation.watching_sensor(emulated(emulator))
    assert "The last watcher failed" in tick(sensor, lake, instance).skip_message
    monkeypatch.setattr(automation, "WATCH_RETRY_S", 0)
    assert isinstance(tick(sensor, lake, instance), dg.RunRequest)


def test_a_watcher_shows_progress_and_stops_when_its_sensor_is_switched_off(
    lake, emulator, instance, monkeypatch
):
    defs = defs_of(lake, emulator)
    repository = RemoteRepository(
        RepositorySnap.from_def(
            dg.Definitions(
                sensors=[dg.SensorDefinition("keep_watching", evaluation_fn=lambda: None)]
            ).get_repository_def()
        ),
        RepositoryHandle.for_test(),
        auto_materialize_use_sensors=False,
    )
    sensor, began_at, sleep = (
        repository.get_sensor("keep_watching"),
        emulator.clock.now(),
        emulator.clock.sleep,
    )

    def watched_s():
        return (emulator.clock.now() - began_at).total_seconds()

    def sleep_and_switch_off(seconds):
        sleep(seconds)
        if watched_s() > 95:
            instance.stop_sensor(sensor.get_remote_origin_id(), sensor.selector_id, sensor)

    monkeypatch.setattr(emulator.clock, "sleep", sleep_and_switch_off)
    instance.start_sensor(sensor)
    hour = {"ops": {"bronze__watch": {"config": {"duration_s": 3600}}}}
    job = defs.resolve_job_def("watch")
    result = job.execute_in_process(hour, instance=instance, tags={SENSOR_TAG: "keep_watching"})
    states = [e.materialization.metadata["state"].value for e in result.get_asset_materialization_events()]
    assert states == ["watching", "watching", "ended"]
    assert 95 < watched_s() < 130


def test_runs_left_by_a_crash_are_cancelled_so_that_none_spends_or_blocks_the_queue(instance):
    for status in ("NOT_STARTED", "STARTED", "SUCCESS"):
        instance.add_run(dg.DagsterRun(job_name="spend_on_x", status=dg.DagsterRunStatus[status]))
    cancel_runs(instance, "It was left.", are_alive=False)
    assert sorted(run.status.value for run in instance.get_runs()) == ["CANCELED", "CANCELED", "SUCCESS"]


@pytest.mark.parametrize(("edit", "gets_the_queue"), [("", True), ("# mine\n", False)])
def test_the_releases_instance_settings_gain_the_queue_unless_edited(lake, edit, gets_the_queue):
    settings = instance_home(lake) / "dagster.yaml"
    settings.write_text(INSTANCE_SETTINGS.partition("concurrency:")[0] + edit)
    instance_home(lake)
    assert (CAMPAIGN_TAG in settings.read_text()) == gets_the_queue


def test_the_ui_says_when_it_makes_a_new_lake(coldstart, lake, monkeypatch):
    lake.create()
    monkeypatch.setattr(ui, "_run_until_stopped", lambda *_: 0)
    port = ("--port", *free_ports(1))
    assert re.search("no lake at .*laek, .* beside it: lake", coldstart("ui", "--lake", "laek", *port).stderr)
    assert "no lake" not in coldstart("ui", *port).stderr
