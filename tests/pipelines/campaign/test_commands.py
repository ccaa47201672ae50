import json
import os
import signal
import subprocess
import sys
import time

import pytest

from bronze.lake import Lake
from pipelines.lake.reader import query
from tests.pipelines.campaign.rig import QUICK_IMAGE, campaign, rigged


def write_campaign(folder, endpoint_id=None):
    (folder / "campaign.toml").write_text(
        f'name = "trial"\nbudget_usd = 50\ngpus = "A40"\nimages = "{QUICK_IMAGE}"\ncold_starts_per_cell = 1\n'
        'min_cuda_version = "13.0"\nlimits = { wait_s = 80000, silence_s = 80000 }\n'
        + (f"endpoint.id = {json.dumps(endpoint_id)}\n" if endpoint_id else "")
    )


def test_the_template_is_planned_and_rehearsed_as_it_is_with_no_key(coldstart, tmp_path):
    (tmp_path / "campaign.toml").write_text(coldstart("campaign", "init").stdout, encoding="utf-8-sig")
    plan = coldstart("campaign", "plan", "campaign.toml").stdout
    assert "20 probes to run" in plan and "list prices of 2 November 2026" in plan
    result = coldstart("campaign", "run", "campaign.toml", "--rehearse")
    assert "delay_p50_s" in result.stdout and "20 of 20 probes finished" in result.stdout
    assert "simulated" in result.stdout and not (tmp_path / "lake").exists()
    location = tmp_path / "rehearsals" / "first-campaign-1"
    boots = query(
        Lake.at(location),
        """select evidence, start_kind, workers.gpu from silver.requests
        left join silver.workers as workers using (worker_id)
        where cold_method = 'forced' and status = 'COMPLETED'""",
    )
    assert set(boots.rows()) == {("logs", "boot", "NVIDIA A40"), ("logs", "boot", "NVIDIA GeForce RTX 4090")}
    assert "20 of 20" in coldstart("campaign", "status", "campaign.toml", "--lake", location).stdout
    assert (
        "did you mean"
        in coldstart("campaign", "status", "first-campain", "--lake", location, exit_code=2).stderr
    )


@pytest.mark.parametrize(("answer", "exit_code"), [("n\n", 1), ("", 2)])
def test_nothing_is_spent_without_a_yes(coldstart, rig, tmp_path, answer, exit_code):
    write_campaign(tmp_path)
    for command in (["campaign", "run", "campaign.toml"], ["probe", rig.owned, "--force-cold"]):
        result = coldstart(*command, input=answer, env=rig.emulator.environment, exit_code=exit_code)
        assert "nothing was spent" in result.stderr
    assert {call.method for call in rig.truth.calls} == {"GET"}


def test_a_probe_that_could_pass_its_budget_is_refused(coldstart, rig):
    result = coldstart(
        "probe", rig.owned, "--yes", "--budget-usd", 0.1, env=rig.emulator.environment, exit_code=2
    )
    assert "raise --budget-usd" in result.stderr and not rig.truth.jobs


def test_a_probe_prints_both_jobs(coldstart, rig, monkeypatch):
    # The stepped clock, so that a busy machine cannot let the worker go cold again.
    monkeypatch.setattr("pipelines.cli.commands.probe.real_account", lambda _: rig.account())
    result = coldstart("probe", rig.owned, "--yes")
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["cold", "warm"]
    assert "simulated" in result.stderr and len(rig.requests()) == 2


@pytest.mark.parametrize(
    ("ending", "is_borrowed"),
    [(signal.SIGINT, False), (signal.SIGTERM, True), (signal.SIGKILL, False), (signal.SIGKILL, True)],
)
def test_a_signal_during_a_boot_leaves_nothing_running(coldstart, tmp_path, ending, is_borrowed):
    with rigged(tmp_path / "lake", speed=40) as rig:
        write_campaign(tmp_path, rig.owned if is_borrowed else None)
        rig.emulator.faults.break_workers("stuck")
        process = subprocess.Popen(
            [sys.executable, "-m", "pipelines", "campaign", "run", "campaign.toml", "--slot", "--yes"],
            cwd=tmp_path,
            env=os.environ | rig.emulator.environment,
            # A test run in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            while not any(container.failure for container in rig.truth.containers):
                assert process.poll() is None
                time.sleep(0.02)
            process.send_signal(ending)
            assert process.wait(timeout=120) != 0
        finally:
            process.kill()
        if ending == signal.SIGKILL:
            assert rig.emulator.running_workers()
            assert "may have a worker running" in coldstart("campaign", "status").stdout
            coldstart("campaign", "stop", env=rig.emulator.environment)
        rig.assert_safe(campaign(budget_usd=50))
        assert "interrupted" in coldstart("campaign", "status", "trial").stdout
