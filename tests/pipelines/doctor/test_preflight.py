import pytest

from bronze.errors import ColdstartError
from bronze.runpod.errors import ForbiddenError, UnauthorizedError
from pipelines.doctor.preflight import check_before_spending
from tests.bronze.runpod.emulated import reader_for


def check(emulator, key=None, *args, **options):
    return check_before_spending(reader_for(emulator, key).transport, *args, **options)


def test_a_full_key_passes_with_a_warning_only_for_a_budget_above_the_balance(emulator):
    assert check(emulator, budget_usd=5) == []
    [warning] = check(emulator, budget_usd=600)
    assert "below the budget of $600.00" in warning
    assert {call.method for call in emulator.truth.calls} == {"GET"}


@pytest.mark.parametrize("has_worker", [True, False])
def test_a_key_that_cannot_read_logs_is_refused_unless_they_are_not_needed(emulator, has_worker):
    key, endpoint_id = emulator.key("scoped"), None if has_worker else emulator.paused_id
    with pytest.raises(ForbiddenError) as refusal:
        check(emulator, key, endpoint_id)
    assert refusal.value.grant == "GraphQL Read"
    [warning] = check(emulator, key, endpoint_id, needs_logs=False)
    assert "Account Read" in warning


def test_an_expired_key_is_refused(emulator):
    with pytest.raises(UnauthorizedError):
        check(emulator, emulator.key("expired"))


def test_only_a_change_that_defeats_the_guards_stops_a_campaign(emulator):
    emulator.faults.change_replies("health", lambda reply: reply["jobs"].pop("retried"))
    assert check(emulator) == ["health: The reply differs: jobs.retried is missing."]
    emulator.faults.change_replies("health", lambda reply: reply["jobs"].pop("inQueue"))
    with pytest.raises(ColdstartError, match=r"jobs\.inQueue is missing"):
        check(emulator)


def test_a_key_limited_to_named_endpoints_may_borrow_only_those(emulator):
    key = emulator.add_key(job_endpoints=[emulator.chat_id])
    assert check(emulator, key, emulator.chat_id) == []
    with pytest.raises(ForbiddenError, match="Read on the job host"):
        check(emulator, key, emulator.paused_id)


def test_an_outage_is_only_a_warning(emulator):
    emulator.faults.fail("503", "catalog", times=4)
    assert ["503" in warning for warning in check(emulator)] == [True]
