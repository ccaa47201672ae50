import json
import socket
from collections import Counter

import pytest

from bronze.ledger import entry_key
from bronze.observation import Kind
from bronze.runpod import transport
from pipelines.campaign.journal import Journal
from pipelines.lake.build import build
from tests.bronze.runpod.scripted import START, SteppedClock


@pytest.fixture
def doctor(coldstart, emulator):
    def run(*args, key="emulated", exit_code=0, **variables):
        env = emulator.environment | {"RUNPOD_API_KEY": key, **variables}
        return coldstart("doctor", *args, env=env, exit_code=exit_code)

    return run


def troubles(result):
    checks = json.loads(result.stdout)["checks"]
    return {check["check"]: check["status"] for check in checks if check["status"] != "ok"}


def land(lake, is_simulated=True):
    stored = lake.store(Kind.RUNPOD_POLL, b"", origin="poll", observed_at=START)
    lake.commit([stored], is_simulated=is_simulated)


def test_a_full_key_is_ready_and_each_route_is_read_once(doctor, emulator, tmp_path):
    before = emulator.endpoints()
    result = doctor("--json")
    found = json.loads(result.stdout)
    assert troubles(result) == {}
    assert (found["is_ok"], found["is_simulated"], found["endpoint_id"]) == (True, True, emulator.chat_id)
    account = found["account"]
    assert account["balance_usd"] == pytest.approx(500 - emulator.truth.bill_usd())
    assert account["spend_usd_per_hour"] == pytest.approx(1.22, abs=0.01)
    assert (account["n_max_workers"], account["worker_quota"], account["always_on"]) == (3, 10, ["acmechat"])
    assert account["call_quota"]["minute"] == {"n_remaining": 180 - 12, "limit": 180}
    calls = Counter((call.method, call.path) for call in emulator.truth.calls)
    assert len(calls) == calls.total() == 13 and {method for method, _ in calls} == {"GET"}
    assert emulator.endpoints() == before and list(tmp_path.iterdir()) == []


def test_the_text_says_what_bills_and_that_it_is_simulated(doctor, emulator):
    text = doctor(key=emulator.key("read-only")).stdout
    assert "$1.22 an hour across the account" in text and "min workers above 0): acmechat" in text
    assert "Account (simulated)" in text and "\nReady (" in text


def test_a_scoped_key_is_told_its_missing_grants(doctor, emulator):
    text = doctor(key=emulator.key("scoped"), exit_code=1).stdout
    assert "give the key: GraphQL Read, Account Read." in text
    assert "Nothing is billing" not in text and "The spend rate is unknown" in text


@pytest.mark.parametrize(
    ("scope", "grant", "failed"),
    [
        ("serverless:read", "Serverless Read", "endpoints"),
        ("catalog:read", "Catalog Read", "catalog"),
        ("billing:read", "Billing Read", "billing"),
        ("jobs:read", "Read on the job host", "health"),
    ],
)
def test_one_missing_grant_fails_one_route(doctor, emulator, scope, grant, failed):
    result = doctor("--json", key=emulator.add_key(lacks=[scope]), exit_code=1)
    assert [name for name, status in troubles(result).items() if status == "failed"] == [failed]
    assert json.loads(result.stdout)["missing_grants"] == [grant]


def test_an_expired_key_gets_one_call_and_the_reason(doctor, emulator):
    text = doctor(key=emulator.key("expired"), exit_code=1).stdout
    assert "expires after 30 days" in text and "Nothing has landed" in text
    assert len(emulator.truth.calls) == 1


def test_a_changed_reply_names_the_field(doctor, emulator):
    def rename(reply):
        for worker in reply["workers"]:
            worker["state"] = worker.pop("status")

    emulator.faults.change_replies(r"serverless/\w+/workers$", rename)
    emulator.faults.change_replies("limits", lambda reply: reply["spendRate"].update(current="0"))
    text = doctor(exit_code=1).stdout
    assert "workers[].status is missing" in text and "spendRate.current has type string, not number" in text
    assert "Nothing is billing" not in text and "--save FILE" in text


def test_logs_are_not_called_fine_where_there_is_no_worker(doctor, emulator):
    assert troubles(doctor("--json", "--endpoint", emulator.paused_id)) == {"logs": "skipped"}
    scoped = doctor("--json", "--endpoint", emulator.paused_id, key=emulator.key("scoped"), exit_code=1)
    assert troubles(scoped)["logs"] == "failed"


def test_an_unknown_endpoint_fails_once(doctor):
    found = troubles(doctor("--json", "--endpoint", "typo", exit_code=1))
    assert found.pop("endpoint") == "failed" and set(found.values()) == {"skipped"}


def test_an_unreachable_api_fails_once(doctor, monkeypatch):
    monkeypatch.setattr(transport, "BACKOFF_S", ())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert troubles(doctor("--json", COLDSTART_API_URL=url, exit_code=1)) == {"endpoints": "failed"}


def test_a_full_worker_quota_and_a_short_balance_are_warnings(doctor, emulator):
    emulator.add_endpoint(max_workers=7)
    emulator.faults.change_replies("balance", lambda reply: reply.update(balanceAmount=6.1))
    result = doctor("--json")
    assert troubles(result) == {"funds": "warning", "worker quota": "warning"}
    assert "lasts 5.0 hours" in result.stdout


def test_saved_shapes_hold_no_value_and_no_key_that_is_one(doctor, emulator, tmp_path):
    emulator.update_endpoint(emulator.chat_id, env={"CUSTOMER_NAME": "globex", "tenant": "hooli"})
    by_name = {emulator.chat_id: 1, "acmechat": 2, "byOwner": {"umbrella": 3}, "newField": 4}
    emulator.faults.change_replies("limits", lambda reply: reply.update(by_name))
    doctor("--save", "shapes.json")
    text = (tmp_path / "shapes.json").read_text()
    private = ["CUSTOMER_NAME", "initech", "globex", "tenant", "hooli", "acmechat", "umbrella", "lean-engine"]
    for value in [*private, emulator.chat_id, *emulator.running_workers(), "127.0.0.1", "2026", "1.22"]:
        assert value not in text
    routes = json.loads(text)["routes"]
    assert routes["endpoint"]["shape"]["env"] == {"<key>": "string"}
    assert routes["limits"]["shape"]["newField"] == "number"
    assert routes["logs"]["shape"]["ts"] == "time"


def test_save_replaces_only_its_own_file(doctor, emulator, tmp_path):
    doctor("--save", "shapes.json")
    doctor("--save", "shapes.json", key=emulator.key("scoped"), exit_code=1)
    assert json.loads((tmp_path / "shapes.json").read_text())["routes"]["logs"]["http_status"] == 403
    n_calls = len(emulator.truth.calls)
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    for name in ("notes.json", ".", "no/folder.json"):
        assert name.split("/")[0] in doctor("--save", name, exit_code=2).stderr
    assert (tmp_path / "notes.json").read_text() == '{"mine": 1}' and len(emulator.truth.calls) == n_calls


def test_with_no_key_it_checks_the_lake_and_the_settings(doctor, emulator, lake, tmp_path):
    land(lake)
    assert "The account was not checked" in doctor(key="").stdout
    (tmp_path / "campaign.toml").write_text("budget = ")
    lake.storage.put(entry_key(0), b"{")
    found = troubles(doctor("--json", key="", exit_code=1))
    assert found == {"campaign file": "failed", "lake": "failed", "key": "skipped"}
    assert emulator.truth.calls == []


def test_invalid_settings_stop_the_key_from_being_sent(doctor, emulator, tmp_path):
    (tmp_path / "coldstart.toml").write_text('lakes = "x"')
    assert "did you mean 'lake'" in doctor(exit_code=1).stdout
    assert emulator.truth.calls == []


def test_a_lake_of_real_data_does_not_suit_the_emulator(doctor, lake):
    land(lake, is_simulated=False)
    assert "The two never mix" in doctor(exit_code=1).stdout


def test_a_lost_newest_entry_is_noticed(doctor, lake):
    land(lake)
    land(lake)
    build(lake)
    lake.storage.delete([entry_key(1)])
    assert troubles(doctor("--json", key="", exit_code=1))["lake"] == "failed"


def test_a_lake_that_cannot_be_made_fails(doctor, tmp_path):
    (tmp_path / "file").touch()
    assert troubles(doctor("--json", "--lake", "file/lake", key="", exit_code=1))["lake"] == "failed"


def test_a_campaign_that_has_not_cleaned_up_is_named(doctor, lake):
    Journal(lake, "campaign/first", SteppedClock(), is_simulated=True).write("creating", name="first-1")
    assert "campaign first has not cleaned up" in doctor(key="").stdout
