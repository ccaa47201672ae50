from dataclasses import replace

import pytest

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.runpod.control import Control
from bronze.runpod.errors import ForbiddenError
from bronze.runpod.transport import Transport
from pipelines.campaign.journal import read_history
from pipelines.campaign.recovery import stop
from pipelines.campaign.runner import run_campaign, run_slot
from pipelines.emulator import Emulator
from tests.pipelines.campaign.rig import ORIGIN
from tests.pipelines.campaign.test_running import kill_while_booting


def with_new_key(account, emulator, **scope):
    key = emulator.add_key(**scope)
    transport = Transport(emulator.api_url, emulator.jobs_url, key, emulator.clock, is_direct=True)
    return replace(account, transport=transport)


@pytest.mark.parametrize("kind", ["created", "borrowed"])
def test_another_accounts_key_closes_nothing_and_a_new_key_to_the_same_account_does(rig, kind):
    kill_while_booting(rig, plan := rig.campaign(kind))
    before = read_history(rig.lake, ORIGIN)
    with Emulator(2) as other, rig.account() as account:
        stranger = with_new_key(account, other)
        with pytest.raises(ColdstartError, match="taken with another key"):
            stop(rig.lake, stranger, ORIGIN)
        with pytest.raises(ColdstartError, match="taken with another key"):
            run_campaign(plan, rig.lake, stranger)
        assert read_history(rig.lake, ORIGIN) == before
        assert {call.method for call in other.truth.calls} == {"GET"}
        stop(rig.lake, with_new_key(account, rig.emulator), ORIGIN)
    rig.assert_safe(plan)


def test_an_endpoint_deleted_by_hand_is_closed_on_the_users_word_at_no_more_than_its_worst_case(
    rig, coldstart
):
    kill_while_booting(rig, plan := rig.campaign())
    with rig.account() as account:
        Control(account.transport).delete_endpoint(rig.truth.jobs[0].endpoint_id)
    rig.emulator.clock.sleep(2 * 86_400)
    env = rig.emulator.environment | {"RUNPOD_API_KEY": rig.emulator.add_key()}
    command = ["campaign", "stop", "--lake", rig.lake.storage.location]
    assert "--assume-deleted" in coldstart(*command, env=env, exit_code=1).stderr
    coldstart(*command, "--assume-deleted", env=env)
    assert read_history(rig.lake, ORIGIN).spent_usd < 0.44
    rig.assert_safe(plan)


def test_a_read_only_key_is_told_so_and_leaves_nothing_to_restore(rig):
    plan = rig.campaign("borrowed")
    with rig.account() as account, pytest.raises(ForbiddenError, match="permissions"):
        run_campaign(plan, rig.lake, with_new_key(account, rig.emulator, read_only=True))
    rig.assert_safe(plan)


def test_a_late_recovery_leaves_the_owners_jobs_in_the_queue(rig):
    kill_while_booting(rig, rig.campaign("borrowed"))
    rig.emulator.clock.sleep(86_400)
    rig.emulator.add_traffic(rig.owned, at_s=[0])
    rig.emulator.clock.sleep(0.1)
    rig.stop()
    rig.emulator.clock.sleep(3600)
    assert rig.truth.jobs[-1].status == "COMPLETED"


def test_a_scheduled_run_that_has_lost_its_lake_does_not_spend_the_budget_again(rig, tmp_path):
    plan = rig.campaign(cold_starts_per_cell=2, schedule={"slots_per_day": 2})
    rig.run(plan, run_slot, 1)
    rig.lake = Lake.at(tmp_path / "new")
    with pytest.raises(ColdstartError, match="does not know"):
        rig.run(plan, run_slot, 1)
    assert len(rig.truth.jobs) == 2
