import contextlib
import re

import pytest

from bronze.errors import ColdstartError
from bronze.runpod.control import Control
from bronze.runpod.errors import EndpointPausedError
from pipelines.campaign.attempt import submitted_at
from pipelines.campaign.lease import QuotaError
from pipelines.campaign.runner import run_campaign
from tests.pipelines.campaign.rig import Fuse, Killed, campaign_steps, rigged, run_fused

KINDS = ["created", "borrowed"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["429", "500", "503", "html", "timeout", "drop"])
def test_a_fifth_of_all_calls_failing_does_no_harm(rig, kind, fault):
    plan = rig.campaign(kind, cold_starts_per_cell=2, budget_usd=0.6)
    rig.emulator.faults.fail_randomly(0.2, [fault])
    assert rig.run(plan).n_finished == 2
    assert any(call.fault for call in rig.truth.calls)
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("after_effect", [False, True])
def test_a_submit_of_unknown_fate_is_kept_and_never_sent_again(rig, kind, after_effect):
    plan = rig.campaign(kind)

    # The first submits meet the 409 that follows a pause, so let that pass.
    class AtFirstJob(Fuse):
        def step(self, name):
            if name.startswith("before POST") and name.endswith("/run") and not self.steps:
                self.steps.append(name)
                rig.emulator.clock.sleep(30)
                rig.emulator.faults.fail("html", "/run$", after_effect=after_effect)

    run_fused(rig, AtFirstJob(), lambda lake, account: run_campaign(plan, lake, account))
    assert len(rig.truth.jobs) == after_effect
    [row] = rig.requests()
    assert row["error"].startswith("fate_unknown") and "status" not in row
    rig.assert_safe(plan)


def test_a_create_whose_reply_is_lost_is_found_by_name(rig):
    rig.emulator.faults.fail("drop", "POST /v2/serverless$", after_effect=True)
    rig.run(plan := rig.campaign())
    assert sum((call.method, call.path) == ("POST", "/v2/serverless") for call in rig.truth.calls) == 1
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("defect", "cause"), [("cuda", "crash_loop: .*cuda>=12.8"), ("engine", "crash_loop: .*OutOfMemory")]
)
def test_a_crash_loop_is_stopped_and_its_cell_given_up(rig, kind, defect, cause):
    rig.emulator.faults.break_workers(defect, times=99)
    outcome = rig.run(plan := rig.campaign(kind, cold_starts_per_cell=5))
    assert (outcome.n_failed, outcome.n_skipped) == (2, 3)
    assert [bool(re.match(cause, row["error"])) for row in rig.requests()] == [True, True]
    assert rig.truth.n_boots() <= 2 * 5
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
def test_a_silent_boot_is_stopped_long_before_the_wait_is_up(rig, kind):
    rig.emulator.faults.break_workers("stuck")
    rig.run(plan := rig.campaign(kind, limits={"silence_s": 120, "wait_s": 3000}))
    [row] = rig.requests()
    assert (row["status"], row["error"][:6]) == ("FAILED", "stuck:")
    assert rig.truth.bill_usd() < 1000 * 1.22 / 3600
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
def test_a_throttled_job_is_abandoned_and_kept(rig, kind):
    rig.emulator.faults.throttle(10_000)
    rig.run(plan := rig.campaign(kind, limits={"wait_s": 300}))
    [row] = rig.requests()
    assert row["status"] == "IN_QUEUE" and 300 <= row["abandoned_after_s"] < 370
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_that_goes_for_good_is_reported_and_mended_by_stop(rig, kind):
    plan = rig.campaign(kind, budget_usd=5)
    rig.emulator.faults.fail("drop", "/status/", notify=lambda: rig.emulator.faults.fail_randomly(1, ["503"]))
    with pytest.raises(ColdstartError, match=r"could not clean up.*campaign stop"):
        rig.run(plan)
    rig.emulator.faults.clear()
    rig.stop()
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_cleans_up_by_itself(tmp_path, kind):
    for index in range(3, len(campaign_steps(tmp_path / "whole", kind)), 7):
        with rigged(tmp_path / str(index)) as rig:
            plan = rig.campaign(kind)
            with pytest.raises(KeyboardInterrupt):
                run_fused(rig, Fuse(index, KeyboardInterrupt), lambda *given: run_campaign(plan, *given))  # noqa: B023
            rig.assert_safe(plan)


def test_recovery_may_itself_be_killed_again_and_again(rig):
    plan = rig.campaign("borrowed")
    for blow_at in (40, *range(1, 26, 2)):
        with contextlib.suppress(Killed):
            run_fused(rig, Fuse(blow_at), lambda lake, account: run_campaign(plan, lake, account))
    rig.run(plan)
    rig.assert_safe(plan)


@pytest.mark.parametrize("kind", KINDS)
def test_the_unconfirmed_rules_at_their_dearest_stay_within_the_reckoning(tmp_path, kind):
    rules = {"spares_are_billed": True, "spare_boot_chance": 1, "wait_for_stop_is_billed": True}
    with rigged(tmp_path, status_conflicts_when_paused=True, workers_outlive_pause_s=30, **rules) as rig:
        rig.run(plan := rig.campaign(kind, cold_starts_per_cell=2, budget_usd=0.6))
        rig.assert_safe(plan)


def test_a_full_worker_quota_stops_the_run_and_costs_no_probe(tmp_path):
    with rigged(tmp_path, worker_quota=3) as rig:
        with pytest.raises(QuotaError, match="Lower another endpoint's max workers"):
            rig.run(plan := rig.campaign())
        rig.assert_safe(plan)
        rig.emulator.update_endpoint(rig.owned, workers={"max": 1})
        assert rig.run(plan).n_failed == 0 and len(rig.requests()) == 2


def test_a_queue_that_cannot_be_purged_is_waited_out_before_restoring(rig, monkeypatch):
    def refuse(*_):
        raise EndpointPausedError("paused", 409)

    monkeypatch.setattr(Control, "cancel", refuse)
    monkeypatch.setattr(Control, "purge_queue", refuse)
    rig.emulator.faults.break_workers("cuda")
    rig.run(plan := rig.campaign("borrowed"))
    assert [job.status for job in rig.truth.jobs] == ["TIMED_OUT"]
    rig.assert_safe(plan)


def test_a_job_whose_status_never_came_is_not_recorded_as_a_long_wait(rig):
    rig.emulator.faults.fail("503", "/status/", times=10_000)
    rig.run(plan := rig.campaign(limits={"wait_s": 300}))
    [row], [job] = rig.requests(), rig.truth.jobs
    assert job.status == "COMPLETED" and not row.keys() & {"status", "abandoned_after_s"}
    rig.assert_safe(plan)


def test_a_job_is_dated_by_its_sending_whether_that_or_the_reply_was_late(rig, monkeypatch):
    def slowly_answered(control, *given, **options):
        rig.emulator.faults.fail("429", "/run$")
        job = run(control, *given, **options)
        rig.emulator.clock.sleep(2)
        return job

    run = Control.run
    monkeypatch.setattr(Control, "run", slowly_answered)
    rig.run(rig.campaign())
    assert [submitted_at(row).timestamp() for row in rig.requests()] == pytest.approx(
        [job.submitted_at for job in rig.truth.jobs], abs=0.01, rel=0
    )
