import socket
from datetime import timedelta

import pytest

from bronze.errors import MisuseError
from bronze.ledger import MixedDataError
from bronze.runpod import errors
from bronze.runpod.control import Control
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Transport
from bronze.simulated import SIMULATED_HEADER
from tests.bronze.runpod.scripted import HANG_UP, KEY, START, Reply, SteppedClock

LIST = "/api/serverless"
RUN = "/jobs/ep/run"
HTML = "<html><body>Bad gateway</body></html>"


def submit(transport):
    return Control(transport).run("ep", {"prompt": "hi"}, ttl_s=600, execution_timeout_s=1.5)


def page(ids, cursor):
    pagination = {"nextCursor": cursor, "hasNextPage": cursor is not None}
    return Reply(body={"endpoints": [{"id": id_} for id_ in ids], "pagination": pagination})


def test_a_job_is_sent_with_the_key_and_its_limits_in_milliseconds(runpod):
    runpod.next[RUN] = [Reply(body={"id": "job"})]
    assert submit(runpod.transport()) == {"id": "job"}
    [call] = runpod.calls
    assert call.body == {"input": {"prompt": "hi"}, "policy": {"ttl": 600_000, "executionTimeout": 1500}}
    assert (call.headers["Authorization"], call.headers["User-Agent"]) == (f"Bearer {KEY}", "coldstart")


def test_pages_are_followed_and_made_smaller_on_413(runpod):
    runpod.next[LIST] = [Reply(413), page("ab", "second"), page("c", None)]
    assert [endpoint["id"] for endpoint in runpod.reader().endpoints()["endpoints"]] == ["a", "b", "c"]
    assert [call.query for call in runpod.calls] == [
        {},
        {"limit": "250"},
        {"limit": "250", "cursor": "second"},
    ]


def test_pages_that_never_end_are_refused(runpod):
    runpod.always[LIST] = page("a", "again")
    with pytest.raises(errors.RunpodError, match="circle"):
        runpod.reader().endpoints()


@pytest.mark.parametrize("fault", [Reply(502, HTML), Reply(200, HTML), HANG_UP])
def test_a_read_is_tried_again(runpod, fault):
    runpod.next[LIST] = [fault, fault]
    assert runpod.reader().endpoints() == {"endpoints": []}
    assert len(runpod.calls) == 3


def test_a_lasting_fault_is_reported_without_the_page(runpod):
    runpod.always[LIST] = Reply(504, HTML)
    with pytest.raises(errors.UnavailableError, match="answered 504") as raised:
        runpod.reader().endpoints()
    assert "<html>" not in str(raised.value)


@pytest.mark.parametrize("fault", [Reply(500), Reply(520, HTML), Reply(200, HTML), Reply(200, {}), HANG_UP])
@pytest.mark.parametrize(
    "send", [submit, lambda transport: Control(transport).create_endpoint({"name": "x"})]
)
def test_what_may_have_taken_effect_is_never_sent_again(runpod, fault, send):
    runpod.always["*"] = fault
    with pytest.raises(errors.FateUnknownError):
        send(runpod.transport())
    assert len(runpod.calls) == 1


def test_a_submit_that_times_out_has_an_unknown_fate_and_one_never_connected_has_not():
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for server, error in ((silent, errors.FateUnknownError), (closed, errors.UnavailableError)):
            url = f"http://127.0.0.1:{server.getsockname()[1]}"
            with pytest.raises(error):
                submit(Transport(url, url, KEY, SteppedClock(), timeout_s=0.05))


@pytest.mark.parametrize("retry_after", ["17", "Mon, 02 Mar 2026 12:20:17 GMT"])
def test_a_throttled_submit_is_sent_again_when_the_server_says(runpod, retry_after):
    runpod.next[RUN] = [Reply(429, headers={"Retry-After": retry_after}), Reply(body={"id": "job"})]
    submit(runpod.transport())
    assert [call.at_s for call in runpod.calls] == [0, 17]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply(409, {"code": "ENDPOINT_PAUSED"}), errors.EndpointPausedError),
        (Reply(409, {"detail": "deleted"}), errors.RunpodError),
        (Reply(401), errors.UnauthorizedError),
        (Reply(403, HTML), errors.ForbiddenError),
        (Reply(404), errors.NotFoundError),
        (Reply(429, headers={"Retry-After": "3000"}), errors.RateLimitedError),
    ],
)
def test_refusals_are_typed_and_final(runpod, reply, error):
    runpod.always[RUN] = reply
    with pytest.raises(errors.RunpodError) as raised:
        submit(runpod.transport())
    assert (type(raised.value), raised.value.status, len(runpod.calls)) == (error, reply.status, 1)


def test_a_delete_whose_first_reply_was_lost_succeeds(runpod):
    runpod.next[f"{LIST}/ep"] = [HANG_UP, Reply(404)]
    Control(runpod.transport()).delete_endpoint("ep")
    assert [call.method for call in runpod.calls] == ["DELETE", "DELETE"]


def test_an_error_gives_the_reason_but_no_secret(runpod):
    token = "hf_" + "aB3" * 12
    runpod.always[RUN] = Reply(422, {"detail": f"bad {KEY}", "errors": [f"env has {token}"]})
    with pytest.raises(errors.RunpodError, match=r"422 \(bad .*env has") as raised:
        submit(runpod.transport())
    assert KEY not in str(raised.value) and token not in str(raised.value)


def test_a_redirect_is_not_followed(runpod):
    runpod.always[LIST] = Reply(307, headers={"Location": f"{runpod.url}/elsewhere"})
    with pytest.raises(errors.RunpodError, match="redirect"):
        runpod.reader().endpoints()
    assert [call.path for call in runpod.calls] == [LIST]


def test_an_id_stays_one_segment_of_the_path(runpod):
    runpod.always["*"] = Reply()
    runpod.reader().endpoint("a/b?c")
    with pytest.raises(errors.RunpodError, match="not an id"):
        runpod.reader().endpoint("..")
    assert [call.path for call in runpod.calls] == [f"{LIST}/a%2Fb%3Fc"]


def test_a_mangled_key_is_refused_without_being_shown(runpod):
    with pytest.raises(MisuseError, match="RUNPOD_API_KEY") as raised:
        Transport(runpod.url, runpod.url, f"{KEY}\nmore", runpod.clock)
    assert KEY not in str(raised.value)


def test_without_headers_no_minute_has_more_than_180_calls(runpod):
    reader = runpod.reader()
    for _ in range(181):
        reader.endpoints()
    assert runpod.calls[179].at_s == 0 and 60 <= runpod.calls[180].at_s <= 62


def test_calls_wait_for_the_reset_once_the_server_says_that_none_remain(runpod):
    runpod.next[LIST] = [page("", None)]
    runpod.next[LIST][0].headers = {"RateLimit": '"minute";r=1;t=12, "hour";r=900;t=1800'}
    reader = runpod.reader()
    for _ in range(3):
        reader.endpoints()
    assert runpod.calls[1].at_s == 0 and 12 <= runpod.calls[2].at_s <= 14


def test_a_stated_policy_replaces_the_assumed_one(runpod):
    runpod.headers = {"RateLimit-Policy": '"minute";q=30;w=60, "day";q=86400;w=86400'}
    reader = runpod.reader()
    reader.endpoints()
    assert reader.transport.api.quota.calls_per_s == 0.5


@pytest.mark.parametrize(("local_is_off_s", "expected_s"), [(0.6, 0.6), (-4000, 0), (4000, 2)])
def test_time_is_the_local_clocks_unless_the_date_header_rules_that_out(runpod, local_is_off_s, expected_s):
    reader = Reader(runpod.transport(SteppedClock(START + timedelta(seconds=local_is_off_s))))
    reader.endpoints()
    assert (reader.clock.now() - START).total_seconds() == expected_s


@pytest.mark.parametrize(("headers", "local_s"), [({SIMULATED_HEADER: "1"}, 1), ({}, 60)])
def test_waits_shrink_against_a_fast_simulation_only(runpod, headers, local_s):
    runpod.headers, local = headers, SteppedClock()
    reader = Reader(runpod.transport(local))
    reader.endpoints()
    local.sleep(10)
    runpod.clock.sleep(600)
    reader.endpoints()
    reader.clock.sleep(60)
    assert local.elapsed_s - 10 == pytest.approx(local_s, rel=0.01)
    assert (reader.clock.now() - START).total_seconds() == pytest.approx(660, abs=0.01)


def test_a_real_host_beside_a_simulated_one_is_refused(runpod):
    runpod.next["/jobs/ep/health"] = [Reply(headers={SIMULATED_HEADER: "1"})]
    reader = runpod.reader()
    reader.endpoints()
    with pytest.raises(MixedDataError):
        reader.health("ep")
