"""New records that are said to be apart from the earlier ones can be merged without them."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pipelines.lake import catalog
from silver.imports.tables import REQUEST_RECORDS
from silver.requests.merged import MERGED_REQUESTS
from tests.silver.requests.given import record

STEP = MERGED_REQUESTS.step


def records(*rows, sha256):
    return REQUEST_RECORDS.frame(
        [
            {"record_index": n, "source_sha256": sha256 + row["source_file"]} | row
            for n, row in enumerate(rows)
        ]
    ).with_columns(is_simulated=False)


def merged(rows):
    inputs = {name: catalog.tables()[name].frame().lazy() for name in STEP.inputs}
    return STEP.compute(inputs | {REQUEST_RECORDS.name: rows.lazy()})[MERGED_REQUESTS.name]


EARLIER = [
    record("a", 0, 1.0, source_file="live", model="one"),
    record("a", 0, 1.0, source_file="old.csv", model="other"),
    record(None, 10.2, 2.0, source_file="old.csv"),
    record("b", 20, 3.0, source_file="old.csv"),
]


@pytest.mark.parametrize(
    ("new", "is_apart"),
    [
        ([record("c", 30, 1.0)], True),
        ([record(None, 10.2, 2.5)], True),
        ([record("c", 30, 1.0, source_file="live")], True),
        ([record("b", 900, 7.0)], False),
        ([record("c", 10.9, 2.0)], False),
        ([record(None, 20, 3.0)], False),
        # That file becomes the largest, and so names the model of `a`.
        ([record(name, 30, 1.0, source_file="live") for name in "cde"], False),
    ],
)
def test_records_are_apart_unless_they_change_an_earlier_request(new, is_apart):
    earlier, new = records(*EARLIER, sha256="1"), records(*new, sha256="2")
    assert STEP.are_apart(new, earlier.lazy()) == is_apart
    together, singly = merged(pl.concat([earlier, new])), pl.concat([merged(earlier), merged(new)])
    assert together.sort("request_id").equals(singly.sort("request_id")) == is_apart


def test_untidy_records_that_are_apart_give_alone_what_they_give_together():
    dice, n_apart = random.Random(0), 0

    def untidy(sha256, ids):
        rows = [
            record(
                dice.choice([None, *ids, *ids]),
                dice.choice([None, 0, 0.4, 1, 2, 60, 61, 90_000]),
                dice.choice([None, 1.0, 1.25, 2.0]),
                worker_id=dice.choice([None, "w1", "w2"]),
                status=dice.choice(["COMPLETED", "IN_QUEUE"]),
                provider=dice.choice([None, "runpod", "modal"]),
                source_file=dice.choice(["live", f"{sha256}.csv"]),
                model=dice.choice(["one", "other"]),
            )
            for _ in range(5)
        ]
        return records(*rows, sha256=sha256)

    for _ in range(30):
        earlier, new = untidy("1", ["a", "1.2E+15"]), untidy("2", ["b", dice.choice("accc")])
        if STEP.are_apart(new, earlier.lazy()):
            n_apart += 1
            together, singly = merged(pl.concat([earlier, new])), pl.concat([merged(earlier), merged(new)])
            assert_frame_equal(together, singly, check_row_order=False)
    assert n_apart >= 3
