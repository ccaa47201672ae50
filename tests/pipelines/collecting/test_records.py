import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bronze.observation import Kind
from pipelines.collecting.records import BadResultError, kept_record
from silver.imports.options import ReadOptions
from silver.imports.reading import read_text

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
RESULT = {"id": "j", "endpoint_id": "e", "delayTime": 41_000, "executionTime": 2000}


def record(**fields):
    return kept_record(RESULT | fields, {"customer": "customer", "gpu": "card"}, NOON)


@pytest.mark.parametrize(
    ("fields", "time", "is_inferred"),
    [
        ({}, "11:59:17", True),
        ({"wall_s": 50}, "11:59:10", True),
        ({"status": "CANCELLED", "delayTime": None, "executionTime": None}, "12:00:00", True),
        ({"submitted_at": "2026-03-14T10:00:00+01:00"}, "09:00:00", False),
        ({"submitted_at": NOON.timestamp() - 60}, "11:59:00", False),
        ({"submitted_at": int(NOON.timestamp() - 60) * 1000}, "11:59:00", False),
        ({"ended_at": "2026-03-14T09:00:00Z"}, "08:59:17", False),
    ],
)
def test_when_it_was_sent(fields, time, is_inferred):
    found = record(**fields)
    assert (found["submitted_at"], found["is_time_inferred"]) == (f"2026-03-14T{time}+00:00", is_inferred)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"id": None}, "`id`"),
        ({"delayTime": "PRIVATE"}, "`delayTime` must be a number of milliseconds"),
        ({"delayTime": float("nan")}, "`delayTime`"),
        ({"wall_s": 1e9}, "`wall_s`"),
        ({"submitted_at": "2026-03-14T09:00:00"}, "time zone"),
        ({"submitted_at": 12.5}, "since the year 2000"),
        ({"submitted_at": "2026-03-15T09:00:00Z"}, "ahead"),
        ({"customer": {"name": "PRIVATE"}}, "`customer`"),
        ({"customer": "PRIVATE" * 30}, "200 characters"),
        ({"status": "PRIVATE, said the user"}, "`status`"),
        ({"delayTime": None, "executionTime": None}, "or a timing"),
    ],
)
def test_a_fault_is_named_and_not_quoted(fields, words):
    with pytest.raises(BadResultError, match=words) as raised:
        record(**fields)
    assert "PRIVATE" not in str(raised.value)


def test_only_the_platforms_own_errors_are_kept():
    assert record(error="executionTimeout exceeded")["error"] == "executionTimeout exceeded"
    failed = record(error={"message": "bad prompt"})
    assert failed["status"] == "FAILED" and "error" not in failed


def test_a_label_named_as_one_of_our_columns_fills_it():
    found = record(card="4090", customer=7)
    assert (found["gpu"], found["kept_labels"]) == ("4090", {"customer": "7"})


VALUES = st.one_of(
    st.floats(),
    st.floats(0, 1e3),
    st.integers(),
    st.booleans(),
    st.text(st.characters(exclude_categories=())),
    st.sampled_from(["\ud800", "a\nb\x7f\\", "1.234", "Total", '"']),
)
NAMES = (
    "id",
    "status",
    "delayTime",
    "wall_s",
    "workerId",
    "prompt_tokens",
    "submitted_at",
    "customer",
    "card",
)


@given(st.lists(st.tuples(st.sampled_from(NAMES), VALUES), min_size=10, max_size=20))
def test_whatever_is_accepted_can_be_read_by_a_build(changes):
    accepted = [record()]
    for name, value in changes:
        try:
            accepted.append(record(**{name: value}, output={"usage": {"output": value}}))
        except BadResultError:
            continue
    reading = read_text(Kind.REQUESTS, "\n".join(map(json.dumps, accepted)), ReadOptions())
    assert reading.rejections == []
    assert reading.rows["delay_s"].to_list() == [each["delay_s"] for each in accepted]


def test_text_is_tidied_as_an_imported_cell_is():
    result = {
        "id": " a ",
        "endpoint_id": "chat",
        "status": " completed ",
        "customer": "Cafe\u0301 ",
        "plan": " ",
    }
    record = kept_record(result, {"customer": "customer", "plan": "plan"}, datetime.now(UTC))
    assert (record["job_id"], record["status"]) == ("a", "COMPLETED")
    assert record["kept_labels"] == {"customer": "Caf\u00e9"}
