import os
import re
from contextlib import ExitStack
from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.remote_representation.external import RemoteRepository
from dagster._core.remote_representation.external_data import RepositorySnap
from dagster._core.remote_representation.handle import RepositoryHandle

from bronze.observation import Kind
from pipelines.campaign import lease, recovery
from pipelines.campaign.journal import campaign_origin
from pipelines.emulator import Emulator
from pipelines.lake.reader import query
from pipelines.orchestration import slots
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.campaign_files import outlines_as_loaded
from pipelines.orchestration.resources import LakeResource
from pipelines.orchestration.runs import CAMPAIGN_TAG
from pipelines.orchestration.server import spending_notices
from pipelines.orchestration.spending import SPENDING
from pipelines.settings import read_settings
from tests.pipelines.campaign.rig import landed
from tests.pipelines.orchestration.runpod import emulated

CAMPAIGN = """
name = "two-slots"
budget_usd = 5
gpus = ["NVIDIA GeForce RTX 4090"]
images = ["example/lean-engine:v1"]
cold_starts_per_cell = 2
min_cuda_version = "12.8"

[schedule]
start = 2026-10-19
slots_per_day = 2
"""
KEY = dg.AssetKey(["bronze", "campaign_two_slots"])


class Deployment:
    def __init__(self, lake, emulator, instance):
        self.lake, self.emulator, self.instance = lake, emulator, instance
        self.defs = definitions(read_settings(), emulated(emulator))
        self.schedule = self.defs.resolve_schedule_def("campaign_two_slots_slots")

    def tick(self, hour):
        context = dg.build_schedule_context(
            self.instance,
            datetime(2026, 10, 19, hour, tzinfo=UTC),
            resources={"lake": LakeResource(location=self.lake.storage.location)},
            repository_def=self.defs.get_repository_def(),
        )
        with context:
            return self.schedule(context)

    def spend(self, partition, **options):
        job = self.defs.resolve_job_def("spend_on_two_slots")
        return job.execute_in_process(partition_key=partition, instance=self.instance, **options)

    def launch(self, name, **options):
        return self.defs.resolve_job_def(name).execute_in_process(instance=self.instance, **options)

    def shown(self, key=KEY):
        [record] = self.instance.fetch_materializations(key, limit=1).records
        return {name: value.value for name, value in record.asset_materialization.metadata.items()}

    def run(self, request, **options):
        job = self.defs.resolve_job_def("campaign_two_slots")
        return job.execute_in_process(
            request.run_config, partition_key=request.partition_key, instance=self.instance, **options
        )


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "campaign.toml").write_text(CAMPAIGN)
    return tmp_path / "campaign.toml"


@pytest.fixture
def deployment(file, lake, instance):
    with Emulator(seed=1) as emulator:
        yield Deployment(lake, emulator, instance)


def test_each_slot_is_a_run_in_its_own_hours_and_refreshes_gold(deployment, lake):
    assert deployment.schedule.default_status == dg.DefaultScheduleStatus.STOPPED
    assert deployment.tick(0).partition_key == "slot-0001"
    selected = deployment.defs.resolve_job_def("campaign_two_slots").asset_layer.executable_asset_keys
    assert dg.AssetKey(["dashboards", "report"]) in selected
    deployment.run(deployment.tick(0), asset_selection=[KEY, dg.AssetKey(["silver", "request_records"])])
    assert query(lake, "select n_boots from gold.coldstart_by_pool where scope = 'pool'").item() == 1
    assert "No probe is due" in deployment.tick(1).skip_message
    with lake.storage.lock(campaign_origin("two-slots").replace("/", "-"), 0):
        assert "is running" in deployment.tick(12).skip_message
    deployment.run(deployment.tick(12), asset_selection=[KEY])
    assert "finished" in deployment.tick(13).skip_message
    assert deployment.instance.get_materialized_partitions(KEY) == {"slot-0001", "slot-0002"}
    assert (len(deployment.emulator.truth.jobs), deployment.emulator.endpoints()) == (4, {})


def test_what_a_killed_run_left_is_cleaned_up_at_the_next_tick(deployment, monkeypatch):
    deployment.run(deployment.tick(0), asset_selection=[KEY])
    with monkeypatch.context() as patch:
        patch.setattr(lease, "release", lambda *args, **options: None)
        deployment.run(deployment.tick(12), asset_selection=[KEY])
    assert deployment.emulator.endpoints()
    deployment.run(deployment.tick(13), asset_selection=[KEY])
    assert (len(deployment.emulator.truth.jobs), deployment.emulator.endpoints()) == (4, {})
    assert deployment.shown()["dagster/row_count"] == 1


@pytest.mark.filterwarnings("ignore:Property `ScheduleDefinition.environment_vars`")
def test_what_spends_is_named_and_one_job_stops_it_all(deployment, monkeypatch):
    instance, emulator = deployment.instance, deployment.emulator
    job = dg.JobDefinition(graph_def=dg.GraphDefinition("any"))
    schedule = dg.ScheduleDefinition(deployment.schedule.name, cron_schedule="0 * * * *", job=job)
    snapshot = RepositorySnap.from_def(dg.Definitions(schedules=[schedule]).get_repository_def())
    repository = RemoteRepository(snapshot, RepositoryHandle.for_test(), auto_materialize_use_sensors=False)
    instance.start_schedule(repository.get_schedule(schedule.name))
    assert "campaign_two_slots_slots is on, and SPENDS MONEY: up to $5.00" in spending_notices(instance)[0]

    def die(seconds):
        if emulator.running_workers():
            raise SystemError("killed")
        sleep(seconds)

    with monkeypatch.context() as patch:
        sleep = emulator.clock.sleep
        patch.setattr(emulator.clock, "sleep", die)
        patch.setattr(recovery, "clean_up", lambda connection: None)
        deployment.spend("slot-0001", raise_on_error=False)
    [endpoint_id] = emulator.endpoints()
    paying, other = (
        instance.add_run(dg.DagsterRun("any", status=dg.DagsterRunStatus.STARTED, tags=tags)).run_id
        for tags in ({CAMPAIGN_TAG: "two_slots"}, {})
    )
    [check] = deployment.launch("is_anything_spending").get_asset_check_evaluations()
    assert not check.passed
    assert f"a worker may be billing on endpoint {endpoint_id}. Launch the job stop_" in check.description
    shown = deployment.shown(SPENDING)
    assert "campaign_two_slots_slots is on" in shown["answer"]
    assert "under way or queued: 1." in shown["answer"]
    assert "is still billing $" in shown["account"]

    deployment.launch("stop_spending")
    assert (emulator.endpoints(), spending_notices(instance)) == ({}, [])
    assert [instance.get_run_by_id(run).status.value for run in (paying, other)] == ["CANCELED", "STARTED"]
    assert deployment.shown(SPENDING)["answer"].startswith("No: ")
    assert instance.get_latest_asset_check_evaluation_record(check.asset_check_key).evaluation.passed


def test_a_launch_with_no_slot_picked_says_so_and_sends_nothing(deployment):
    [failure] = deployment.launch("spend_on_two_slots", raise_on_error=False).get_step_failure_events()
    assert "pick a slot under Partition" in failure.step_failure_data.error.message
    assert deployment.emulator.truth.calls == []


def test_a_lowered_budget_counts_at_once_and_fails_the_run(deployment, file):
    file.write_text(CAMPAIGN.replace("budget_usd = 5", "budget_usd = 0.001"))
    result = deployment.run(deployment.tick(0), asset_selection=[KEY], raise_on_error=False)
    assert "raise budget_usd" in result.get_step_failure_events()[0].step_failure_data.error.message
    assert deployment.emulator.truth.jobs == []


def test_a_mistake_in_a_campaign_file_is_shown_and_stops_nothing_else(file):
    file.write_text(CAMPAIGN.replace("gpus", "gpu"))
    specs = {spec.key.path[-1]: spec for spec in definitions(read_settings()).resolve_all_asset_specs()}
    assert "did you mean 'gpus'" in specs["campaign_campaign_unreadable"].metadata["fault"].value
    assert "poll" in specs


def test_no_asset_that_can_be_materialised_spends_and_what_does_says_so(deployment):
    repository = deployment.defs.get_repository_def()
    assert KEY in repository.asset_graph.external_asset_keys
    assert (
        KEY not in deployment.defs.resolve_implicit_global_asset_job_def().asset_layer.executable_asset_keys
    )
    for each in (deployment.schedule, *map(repository.get_job, ["spend_on_two_slots", "campaign_two_slots"])):
        assert "SPENDS MONEY: up to $5.00" in each.description


def test_a_slot_of_crash_loops_fails_a_check_that_names_the_cause(deployment):
    deployment.emulator.faults.break_workers("engine", times=1000)
    [check] = deployment.spend("slot-0001").get_asset_check_evaluations()
    assert (check.passed, check.severity.value) == (False, "ERROR")
    assert check.description.startswith(
        "slot-0001: 1 of 1 probes failed (1 crash_loop), such as with crash_loop: "
    )


def test_the_figures_are_those_of_status_however_a_run_ends(deployment, file, coldstart):
    def status():
        return re.search(r"\$[\d.]+ of \$[\d.]+", coldstart("campaign", "status").stdout)[0]

    file.write_text(CAMPAIGN.replace("per_cell = 2", "per_cell = 4"))
    deployment.spend("slot-0001")
    first = deployment.shown()
    assert first["campaign"].startswith(status())
    # Enough for the worst case of one more probe, and not of two.
    worst_usd = max(record.get("worst_usd", 0) for record in landed(deployment.lake, Kind.CAMPAIGN_JOURNAL))
    budget = f"budget_usd = {first['spent_usd'] + worst_usd + 0.001}"
    file.write_text(file.read_text().replace("budget_usd = 5", budget))
    assert not deployment.spend("slot-0002", raise_on_error=False).success
    second = deployment.shown()
    assert second["campaign"].startswith(status())
    assert (first["state"], second["state"]) == ("ended", "stopped by the budget")
    assert (first["dagster/row_count"], second["dagster/row_count"]) == (2, 1)
    assert first["spent_usd"] + second["spent_usd"] == pytest.approx(second["campaign_spent_usd"], abs=0.001)
    assert deployment.instance.get_materialized_partitions(KEY) == {"slot-0001"}
    deployment.spend("slot-0001")
    again = deployment.shown()
    assert (again["dagster/row_count"], again["spent_usd"]) == (2, first["spent_usd"])


def test_a_slot_waits_for_a_run_that_has_the_campaign(deployment, lake, monkeypatch):
    with ExitStack() as other_run:
        other_run.enter_context(lake.storage.lock("campaign-two-slots", 0))
        monkeypatch.setattr(slots, "sleep", lambda _: other_run.close())
        result = deployment.spend("slot-0001")
    assert any("Waiting for another" in e.user_message for e in deployment.instance.all_logs(result.run_id))
    assert len(deployment.emulator.truth.jobs) == 2


def test_names_that_dagster_cannot_tell_apart_stop_only_the_second(file):
    file.with_name("other.toml").write_text(CAMPAIGN.replace("two-slots", "two_slots"))
    file.with_name("coldstart.toml").write_text(
        'campaigns = ["campaign.toml", "other.toml", "gone/other.toml"]'
    )
    graph = definitions(read_settings()).resolve_asset_graph()
    fault = graph.get(dg.AssetKey(["bronze", "campaign_other_unreadable"])).metadata["fault"].value
    assert "cannot tell two_slots" in fault
    assert graph.get(KEY).is_partitioned


def test_a_run_of_a_renamed_campaign_says_so(file, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    outlines_as_loaded(read_settings())
    file.write_text(CAMPAIGN.replace("two-slots", "renamed"))
    with Emulator() as emulator:
        defs = definitions(read_settings(), emulated(emulator), outlines_as_loaded(read_settings()))
        job = defs.resolve_job_def("spend_on_two_slots")
        result = job.execute_in_process(partition_key="slot-0001", raise_on_error=False)
    message = result.get_step_failure_events()[0].step_failure_data.error.message
    assert "now names the campaign renamed, not two-slots: press 'Reload definitions'" in message
    assert emulator.truth.calls == []
