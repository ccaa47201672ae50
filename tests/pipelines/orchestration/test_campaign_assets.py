from datetime import UTC, datetime

import dagster as dg
import pytest

from pipelines.campaign import lease
from pipelines.campaign.journal import campaign_origin
from pipelines.emulator import Emulator
from pipelines.lake.reader import query
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.resources import LakeResource
from pipelines.settings import read_settings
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
def deployment(file, lake):
    with Emulator(seed=1) as emulator, dg.instance_for_test() as instance:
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
