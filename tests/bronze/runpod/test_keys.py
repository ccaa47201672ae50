"""Keys and the account routes, through the client and the emulator."""

from contextlib import closing
from itertools import pairwise

import pytest

from bronze.runpod import errors
from bronze.runpod.control import Control
from bronze.runpod.log_stream import LogSource, LogWaits
from bronze.runpod.recorder import Recorder
from bronze.runpod.watcher import watch
from pipelines.emulator import Emulator, Rules
from tests.bronze.runpod.emulated import reader_for
from tests.bronze.runpod.scripted import START, Reply


@pytest.fixture
def emulator():
    with Emulator(1, rules=Rules(balance_usd=20, worker_quota=7, spare_boot_chance=0)) as emulator:
        yield emulator


def read_logs(reader, endpoint_id):
    with closing(reader.logs(LogSource(endpoint_id, "w", "system"), START)) as stream:
        stream.await_sent_lines(LogWaits(n_lines_sent=lambda _: None))
    raise stream.error


CALLS = {
    "serverless:read": ("Serverless Read", lambda r, id_: r.workers(id_)),
    "serverless:write": ("Serverless Write", lambda r, id_: Control(r.transport).patch_endpoint(id_, {})),
    "catalog:read": ("Catalog Read", lambda r, _: r.catalog()),
    "billing:read": ("Billing Read", lambda r, _: r.balance_usd()),
    "account:read": ("Account Read", lambda r, _: r.spending()),
    "graphql:read": ("GraphQL Read", read_logs),
    "jobs:read": ("Read on the job host", lambda r, id_: r.health(id_)),
    "jobs:write": ("Write on the job host", lambda r, id_: Control(r.transport).run(id_, {}, ttl_s=10)),
}


def test_each_refusal_names_the_grant_that_the_key_lacks(emulator):
    endpoint_id = emulator.add_endpoint()
    for scope, (grant, call) in CALLS.items():
        reader = reader_for(emulator, emulator.add_key(lacks=[scope]))
        with pytest.raises(errors.ForbiddenError, match=f"the key lacks {grant}") as refusal:
            call(reader, endpoint_id)
        assert refusal.value.grant == grant


def test_a_scoped_key_reads_workers_but_not_their_logs(emulator):
    endpoint_id, reader = emulator.add_endpoint(), reader_for(emulator, emulator.key("scoped"))
    assert "workers" in reader.workers(endpoint_id)
    with pytest.raises(errors.ForbiddenError, match="GraphQL Read"):
        read_logs(reader, endpoint_id)


def test_a_watch_does_not_spend_its_quota_on_logs_that_it_is_refused(emulator, lake):
    emulator.add_traffic(emulator.add_endpoint(max_workers=3), per_hour=60)
    waits = LogWaits(n_lines_sent=emulator.n_lines_sent)
    watched = watch(lake, reader_for(emulator, emulator.key("scoped")), duration_s=900, waits=waits)
    assert watched.totals.missing_grants == {"GraphQL Read": {"logs"}}
    tried_at = sorted({call.at for call in emulator.truth.calls if call.path.endswith("/logs")})
    assert len(tried_at) > 1 and all(later - earlier >= 299 for earlier, later in pairwise(tried_at))


def test_a_refusal_that_comes_just_before_ctrl_c_is_still_recorded(emulator, lake):
    endpoint_id = emulator.add_endpoint(min_workers=1)
    emulator.clock.sleep(3600)
    # No count ever comes, so opening a stream waits for its end.
    waits = LogWaits(n_lines_sent=lambda _: None)
    with Recorder(
        lake, reader_for(emulator, emulator.key("scoped")), origin="watch", waits=waits
    ) as recorder:
        recorder.attach(endpoint_id)
    assert recorder.capture.totals.has_unread_logs


def test_the_job_host_can_be_limited_to_named_endpoints(emulator):
    named, other = emulator.add_endpoint(), emulator.add_endpoint()
    reader = reader_for(emulator, emulator.add_key(job_endpoints=[named]))
    assert "jobs" in reader.health(named) and "workers" in reader.workers(other)
    with pytest.raises(errors.ForbiddenError):
        reader.health(other)


def test_a_key_stops_working_when_it_expires(emulator):
    reader = reader_for(emulator, emulator.add_key(expires_in_s=30 * 86_400))
    emulator.clock.sleep(29 * 86_400)
    assert reader.endpoints() == {"endpoints": []}
    emulator.clock.sleep(86_400)
    with pytest.raises(errors.UnauthorizedError, match="expires after 30 days"):
        reader.endpoints()


def test_a_firewalls_page_is_not_blamed_on_a_grant(runpod):
    runpod.always["*"] = Reply(403, "<html>error code: 1010</html>")
    with pytest.raises(errors.ForbiddenError) as refusal:
        runpod.reader().health("e")
    assert refusal.value.grant is None


def test_the_spend_rate_and_balance_follow_the_workers(emulator):
    reader = reader_for(emulator)
    assert (reader.spending(), reader.balance_usd()) == ((0, 80, 7), 20)
    endpoint_id = emulator.add_endpoint(gpu="AMPERE_48", min_workers=1)
    emulator.clock.sleep(3600)
    before = reader.balance_usd()
    emulator.clock.sleep(3600)
    assert reader.spending().spend_usd_per_hour == pytest.approx(1.22, abs=0.02)
    assert before - reader.balance_usd() == pytest.approx(1.22, abs=0.02)
    emulator.update_endpoint(endpoint_id, workers={"min": 0, "max": 0})
    emulator.clock.sleep(200)
    assert reader.spending().spend_usd_per_hour == 0


@pytest.mark.parametrize("rate", [None, {}, {"current": None}, {"current": "0"}, 0])
def test_a_missing_spend_rate_is_never_read_as_zero(runpod, rate):
    runpod.always["*"] = Reply(body={"spendRate": rate})
    with pytest.raises(errors.RunpodError, match=r"spendRate\.current"):
        runpod.reader().spending()
