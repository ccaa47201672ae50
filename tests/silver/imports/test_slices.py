import json

import pytest

from silver.imports.cells import delimited, json_records, slices
from tests.silver.imports.given import reading_of

TABLE = (
    "Requests of March\r\n\r\njob_id,status,delay,error,prompt\r\n,,ms,,\r\n"
    'a,COMPLETED,"1,5",,hello\r\nb,FAILED,20,"out of\r\nmemory\r\nagain",\r\n# a comment\r\n'
    "c,COMPLETED\r\nd,COMPLETED,soon,,\r\ne,COMPLETED,1250,,\r\nTotal,,1271.5,,\r\n"
    "job_id;delay_s;worker_id\r\nf;7;w1\r\ng;8;w2\r\n\r"
)
RECORDS = [
    {"id": "a", "delayTime": 1},
    {"other": 1},
    {"id": "b", "delayTime": 2},
    {"delayTime": 3, "gpu": "L4"},
]


@pytest.mark.parametrize("size", [1, 2, 30])
@pytest.mark.parametrize(
    ("text", "job_ids"),
    [(TABLE, ["a", "b", "e", "f", "g"]), ("\n".join(map(json.dumps, RECORDS)), ["a", "b", None])],
    ids=["csv", "json"],
)
def test_a_table_read_in_slices_gives_what_it_gives_whole(text, job_ids, size, monkeypatch):
    whole = reading_of(text)
    monkeypatch.setattr(slices, "BLOCK_CHARACTERS", size)
    for module in (delimited, json_records):
        monkeypatch.setattr(module, "N_SLICE_ROWS", size)
    sliced = reading_of(text)
    assert sliced.rows["job_id"].to_list() == job_ids
    assert sliced.rows.equals(whole.rows)
    assert (sliced.rejections, sliced.notes, sliced.unread) == (whole.rejections, whole.notes, whole.unread)
