"""What people do to a run, with real processes and signals. `test_mishap_kinds` has the variations."""

import os
import signal

import pytest

from bronze.lake import Lake
from bronze.ledger import entry_key
from pipelines.campaign.journal import read_history
from pipelines.emulator import DOWNLOADING_IMAGE
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.pipelines.campaign.process import during_boot, signalled, started
from tests.pipelines.campaign.rig import ORIGIN, campaign, write_campaign

RUN = ("campaign", "run", "campaign.toml", "--yes")
# 1,265 s with the default limits, at an A40's $1.22 an hour and 10 or 50 GB of disk.
WORST_USD = 0.432


@pytest.fixture
def command(coldstart, rig, monkeypatch):
    """The command line in this process, with the account's key and its stepped clock."""
    monkeypatch.setattr("pipelines.account.SystemClock", lambda: rig.emulator.clock)
    return lambda *args, **options: coldstart(*args, env=rig.emulator.environment, **options)


@pytest.mark.parametrize(("ending", "is_borrowed"), [(signal.SIGHUP, False), (signal.SIGTERM, True)])
def test_a_signal_during_a_boot_leaves_nothing_running(coldstart, rig, tmp_path, ending, is_borrowed):
    write_campaign(tmp_path, rig.owned if is_borrowed else None)
    rig.emulator.faults.break_workers("stuck")
    assert "nothing is billing" in signalled(rig, tmp_path, ending, *RUN)
    rig.assert_safe(campaign(budget_usd=5))
    status = coldstart("campaign", "status", "trial")
    assert "interrupted" in status.stdout and "is open" not in status.stderr


def test_a_key_that_cannot_read_logs_is_told_its_grant_before_anything_is_spent(rig, tmp_path):
    write_campaign(tmp_path)
    rig.emulator.faults.break_workers("cuda", times=99)
    with started(rig, tmp_path, *RUN, key=rig.emulator.key("scoped")) as process:
        output, _ = process.communicate(timeout=300)
    assert process.returncode == 1 and "GraphQL Read" in output and "--blind" in output
    assert rig.truth.bill_usd() == 0
    rig.assert_left_as_found()


def test_after_a_kill_no_rename_or_other_folder_hides_the_worker(command, coldstart, rig, tmp_path):
    write_campaign(tmp_path, rig.owned)
    rig.emulator.faults.break_workers("stuck")
    signalled(rig, tmp_path, signal.SIGKILL, *RUN)
    rig.emulator.clock.sleep(3600)

    for args in (["campaign", "init"], ["campaign", "status"], ["verify"]):
        result = coldstart(*args)
        assert "Campaign trial is open" in result.stderr and "trial is open" not in result.stdout
        assert "may be billing" in result.stderr and "may be out of service" in result.stderr
    write_campaign(tmp_path, rig.owned, name="renamed")
    refusal = command("campaign", "stop", "campaign.toml", exit_code=1).stderr
    assert "`coldstart campaign stop trial`" in refusal and "still billing $1.22 an hour" in refusal

    left, n_calls = rig.emulator.endpoints(), len(rig.truth.calls)
    for args in (RUN, ["probe", rig.owned, "--yes"], ["sweep", rig.owned, "--yes"], ["campaign", "stop"]):
        assert "[borrowed by coldstart trial" in command(*args, "--lake", "elsewhere", exit_code=1).stderr
    assert rig.emulator.endpoints() == left and {call.method for call in rig.truth.calls[n_calls:]} == {"GET"}

    assert "nothing is billing" in command("campaign", "stop", "trial").stdout
    rig.assert_safe(campaign(budget_usd=5))
    # The worker hung for that hour, and it is booked.
    assert read_history(rig.lake, ORIGIN).spent_usd > 1.22
    assert coldstart("campaign", "init").stderr == ""


def test_a_second_run_with_another_lake_is_refused_while_the_first_lives(command, rig, tmp_path):
    write_campaign(tmp_path, rig.owned)
    with started(rig, tmp_path, *RUN) as first:
        during_boot(rig, lambda: first.send_signal(signal.SIGSTOP))
        assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
        borrowed = rig.emulator.endpoints()
        assert "[borrowed by coldstart trial" in command(*RUN, "--lake", "elsewhere", exit_code=1).stderr
        assert rig.emulator.endpoints() == borrowed != rig.before
        first.send_signal(signal.SIGCONT)
        output, _ = first.communicate(timeout=300)
    assert "1 of 1 probes finished, 0 of them failed" in output
    rig.assert_safe(campaign(budget_usd=5))


def test_stop_gets_past_typos_and_a_damaged_ledger_or_gives_the_steps(command, coldstart, rig, tmp_path):
    write_campaign(tmp_path)
    for _ in range(2):
        rig.lake.commit([], is_simulated=True)
    rig.emulator.faults.break_workers("stuck")
    signalled(rig, tmp_path, signal.SIGKILL, *RUN)
    by_hand = f"delete endpoint {rig.truth.jobs[0].endpoint_id}"
    write_campaign(tmp_path, more="limits = { wait_s = ")
    rig.lake.storage.put(entry_key(0), b'{"numb')
    rig.lake.storage.delete([entry_key(1)])

    assert by_hand in coldstart("campaign", "stop", exit_code=1).stderr
    (tmp_path / "coldstart.toml").write_text("[thresholds\n")
    assert by_hand in command("campaign", "stop", exit_code=2).stderr
    assert rig.emulator.running_workers()

    (tmp_path / "coldstart.toml").write_text("[treshold]\n")
    result = command("campaign", "stop", "campaign.toml")
    assert entry_key(0) in result.stderr and "nothing is billing" in result.stdout
    rig.assert_left_as_found()


def test_ctrl_c_after_the_lake_was_moved_restores_from_memory(command, rig, tmp_path):
    rig.emulator.faults.break_workers("stuck")
    output = signalled(
        rig, tmp_path, signal.SIGINT, "probe", rig.owned, "--force-cold", "--yes",
        first=lambda: (tmp_path / "lake").rename(tmp_path / "moved"),
    )  # fmt: skip
    assert "Restored endpoint" in output and "moved or deleted" in output
    rig.assert_left_as_found()
    assert not (tmp_path / "lake").exists()

    n_calls = len(rig.truth.calls)
    command("campaign", "stop", "--lake", "moved")
    assert "PATCH" not in {call.method for call in rig.truth.calls[n_calls:]}
    assert not read_history(Lake.at(tmp_path / "moved"), f"probe/{rig.owned}").is_open


def test_a_late_stop_leaves_the_owners_new_image_and_traffic_alone(command, rig, tmp_path):
    write_campaign(tmp_path, rig.owned)
    signalled(rig, tmp_path, signal.SIGKILL, *RUN)
    rig.emulator.clock.sleep(600)
    rig.emulator.update_endpoint(rig.owned, image="owner/new:v2", workers={"max": 3})
    rig.emulator.clock.sleep(14 * 3600)
    rig.emulator.add_traffic(rig.owned, per_hour=600, duration_s=1800, execution_s=10)
    rig.emulator.clock.sleep(1200)
    n_calls = len(rig.truth.calls)

    said = command("campaign", "stop").stderr
    assert 'Left image alone: someone has changed it to "owner/new:v2"' in said and "was not paused" in said
    before = rig.before[rig.owned]
    assert rig.emulator.endpoints()[rig.owned] == before | {
        "image": "owner/new:v2",
        "workers": before["workers"] | {"max": 3},
    }
    assert not [c for c in rig.truth.calls[n_calls:] if b'"max"' in c.body or "purge" in c.path]
    rig.emulator.clock.sleep(7200)
    assert {job.status for job in rig.truth.jobs} == {"COMPLETED"}
    assert read_history(rig.lake, ORIGIN).spent_usd <= WORST_USD


def test_a_probe_slept_through_is_set_aside_at_what_it_can_have_cost(rig, tmp_path):
    write_campaign(tmp_path, rig.owned)
    with started(rig, tmp_path, *RUN) as process:
        during_boot(rig, lambda: process.send_signal(signal.SIGSTOP))
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        rig.emulator.clock.sleep(8 * 3600)
        process.send_signal(signal.SIGCONT)
        output, _ = process.communicate(timeout=300)
    assert process.returncode == 0 and "set_aside: the run was asleep or cut off for 480 minutes" in output
    rig.assert_safe(campaign(budget_usd=WORST_USD))
    build(rig.lake)
    assert query(rig.lake, "select outcome, abandoned_after_s from gold.cold_starts").rows() == [(None, None)]
    assert query(rig.lake, "select max(n_failed) from gold.coldstart_by_pool").item() == 0
    assert query(rig.lake, "select distinct endpoint_name from silver.endpoint_configs").item() == "owned"


def test_a_silent_download_is_not_a_hang(rig, tmp_path):
    more = 'env.MODEL_NAME = "example/large-18B"\nlimits.silence_s = 20'
    write_campaign(tmp_path, image=DOWNLOADING_IMAGE, more=more)
    with started(rig, tmp_path, *RUN) as process:
        output, _ = process.communicate(timeout=300)
    assert "1 of 1 probes finished, 0 of them failed" in output and "nothing is billing" in output
    assert max(container.phases.get("weights_download", 0) for container in rig.truth.containers) > 30
