"""Checks of an emulated account, whose faults are known."""

from datetime import timedelta

import dagster as dg
import pytest

from bronze.lake import Lake
from bronze.runpod.reader import Reader
from bronze.runpod.watcher import watch
from pipelines.campaign.rehearsal import emulated_account
from pipelines.emulator import Emulator
from pipelines.monitoring.check import check
from pipelines.objective_settings import CheckSettings
from pipelines.orchestration.assembly import definitions
from pipelines.settings import Settings


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    lake = Lake.at(tmp_path_factory.mktemp("watched") / "lake")
    with Emulator(seed=3) as emulator, emulated_account(emulator) as account:
        ids = {name: emulator.add_endpoint(name) for name in ("well", "crashing", "stuck")}
        emulator.faults.break_workers("cuda", ids["crashing"])
        emulator.faults.break_workers("stuck", ids["stuck"])
        for endpoint_id in ids.values():
            emulator.add_traffic(endpoint_id, at_s=[15])
        watch(lake, Reader(account.transport), waits=account.log_waits, duration_s=1680)
        return lake, ids, emulator.clock.now()


def failing(found):
    return {(each.kind, each.endpoint_id) for each in found.findings if each.state != "met"}


def test_the_broken_endpoints_are_found_and_then_the_stopped_watcher(watched, webhook):
    lake, ids, now = watched
    faults = {("crash_loop", ids["crashing"]), ("idle_worker", ids["stuck"])}
    assert failing(check(lake, Settings(), now=now + timedelta(minutes=10))) == faults
    later = now + timedelta(minutes=16)
    assert failing(check(lake, Settings(check=CheckSettings(expect_watcher=False)), now=later)) == faults
    assert failing(check(lake, Settings(), now=later)) == {*faults, ("watcher", None)}
    assert [text.startswith("[SIMULATED] Breach: ") for text in webhook.texts] == [True] * 3


def test_dagster_has_a_check_for_each_kind(watched, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coldstart.toml").write_text("[check]\nmax_age_s = 1e10")
    defs = definitions(Settings(lake=watched[0].storage.location, campaigns=()))
    with dg.DagsterInstance.ephemeral() as instance:
        result = defs.resolve_job_def("check").execute_in_process(instance=instance)
    checks = {each.check_name: each for each in result.get_asset_check_evaluations()}
    assert {name for name, each in checks.items() if each.passed} == {"objectives_are_met", "data_is_recent"}
    assert "crashing" in checks["no_crash_loop"].metadata["findings"].value
    assert "has stopped" in checks["watcher_is_running"].metadata["findings"].value
