import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.doctor.account import account_findings, account_state
from pipelines.doctor.expected import SCHEMAS, differences
from pipelines.doctor.routes import check_routes
from pipelines.doctor.shapes import shapes_of
from tests.bronze.runpod.conftest import runpod  # noqa: F401
from tests.bronze.runpod.scripted import Reply, worker

WORKER = {"id": "w", "status": "IDLE", "gpuCount": 1, "isStale": False}
GPU = {"id": "g", "name": "g", "pool": "P", "memory": 8, "availability": "LOW", "price": {}}


@pytest.mark.parametrize(
    ("route", "reply", "expected"),
    [
        ("workers", {"workers": [WORKER | {"uptimeSeconds": None, "new": 1}]}, []),
        ("workers", {"data": [WORKER]}, [("workers is missing", True)]),
        ("workers", {"workers": {"w": WORKER}}, [("workers has type object, not array", True)]),
        ("workers", {"workers": [WORKER, WORKER | {"id": None}] * 2}, [("workers[].id is missing", True)]),
        ("balance", {"balanceAmount": True}, [("balanceAmount has type boolean, not number", True)]),
        ("logs", {"ts": "noon", "line": ""}, [("ts is not an RFC 3339 time", True)]),
        ("logs", "a bare line", [("the reply has type string, not object", True)]),
        (
            "logs",
            {"ts": "2026-01-01T00:00:00.123456789Z", "line": "", "source": "agent"},
            [("source is not one of container, system", False)],
        ),
        ("catalog", {"gpus": [GPU, GPU | {"price": {"serverless": 1}}]}, []),
        ("catalog", {"gpus": [GPU]}, [("gpus[].price.serverless is missing", False)]),
    ],
)
def test_differences(route, reply, expected):
    assert [(str(found), found.is_breaking) for found in differences(route, reply)] == expected


FIELDS = ["endpoints", "workers", "env", "id", "status", "records", "releases", "diff", "old", "jobs", "gpus"]
ANY_JSON = st.recursive(
    st.sampled_from([None, True, 424242, "PRIVATE"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*FIELDS, "PRIVATE_NAME"]), inner),
    max_leaves=12,
)


@given(ANY_JSON)
def test_any_json_can_be_checked_and_leaves_no_value_behind(reply):
    found = [str(each) for route in SCHEMAS for each in differences(route, reply)]
    written = json.dumps([found, shapes_of(dict.fromkeys(SCHEMAS, reply))])
    assert "PRIVATE" not in written and "424242" not in written


def test_a_log_frame_that_the_poller_would_drop_is_reported(runpod):  # noqa: F811
    runpod.workers["e"] = [worker("w")]
    frame = 'data: {"timestamp": "2026-01-01T00:00:00Z", "line": "x"}\n\n'
    runpod.always["/api/serverless/e/workers/w/logs"] = Reply(body=frame)
    assert check_routes(runpod.transport())["logs"].finding.message == "The reply differs: ts is missing."


def test_a_401_from_the_job_host_alone_is_a_missing_grant(runpod):  # noqa: F811
    runpod.workers["e"] = []
    runpod.always["/jobs/e/health"] = Reply(401)
    assert check_routes(runpod.transport())["health"].finding.grant == "Read on the job host"


def test_no_quota_headers_are_not_shown_as_the_default_quota(runpod):  # noqa: F811
    transport = runpod.transport()
    *_, quota = account_findings(account_state(transport, check_routes(transport)))
    assert "exempt" in quota.message
