"""Jobs from logs and from requests' records, each counted once."""

import pytest

from tests.silver.logs.given import T0, WORKER, at, comfyui_life, handler_life, job, polled, sdk
from tests.silver.logs.landed import landed, tables_of
from tests.silver.requests.given import SOURCES
from tests.tables import frames_of


def built(lines, records=()):
    logged = tables_of(landed("".join(f"{polled(said)}\n" for said in lines)))
    given = dict.fromkeys(SOURCES, ()) | logged
    given["request_records"] = [
        {"record_index": n, "source_file": "a.csv", "source_sha256": "a", "status": "COMPLETED"} | record
        for n, record in enumerate(records)
    ]
    names = ["silver.timed_jobs", "gold.first_job_excess"]
    return frames_of(names, {f"silver.{name}": rows for name, rows in given.items()}).values()


def test_logs_alone_give_a_watched_endpoint_its_first_job_excess():
    jobs, excess = built([line for n in range(6) for line in comfyui_life(1000 * n)])
    assert jobs.select("is_first_job", "execution_s").rows() == [(True, 45), (False, 15)] * 6
    assert excess.select("endpoint_id", "n_first", "n_later", "excess_s", "is_clear").rows() == [
        ("ep1", 6, 6, 30, True)
    ]


def test_a_job_beside_the_first_is_no_later_job():
    started, finished = job(61, 40, "a")
    lines = [*handler_life()[:7], started, sdk(62, "Started.", "b"), finished, sdk(102, "Finished.", "b")]
    jobs, _ = built([*lines, *job(110, 5, "c")])
    assert jobs.select("is_first_job", "execution_s").rows() == [(True, 40), (False, 5)]


FIRST = {"submitted_at": T0, "delay_s": 61.0, "execution_s": 40.5}


@pytest.mark.parametrize(
    ("record", "seconds"),
    [
        (FIRST | {"job_id": "first-0", "submitted_at": at(-3600)}, [5, 40.5]),
        (FIRST | {"job_id": "mine", "worker_id": WORKER}, [5, 40.5]),
        (FIRST | {"job_id": "mine", "endpoint_id": "ep1"}, [5, 40.5]),
        (FIRST | {"job_id": "first-0", "status": "FAILED"}, [5]),
        (FIRST | {"job_id": "other", "worker_id": "another"}, [5, 40, 40.5]),
    ],
)
def test_a_job_that_a_request_shows_too_is_counted_once(record, seconds):
    jobs, _ = built(handler_life(), [record])
    assert sorted(jobs["execution_s"]) == seconds
