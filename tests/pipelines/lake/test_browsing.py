import json
from dataclasses import replace

import pytest

from pipelines.lake.browsing import telling_rows
from pipelines.lake.build import build
from pipelines.lake.catalog import tables
from pipelines.lake.checks import describe_failure, run_checks
from pipelines.lake.reader import read_consistently
from silver.contract import Check, Subject
from tests.samples import write_samples


@pytest.fixture
def built(coldstart, lake, tmp_path):
    coldstart("import", write_samples(tmp_path / "in"))
    build(lake)
    return lake


def test_a_new_table_is_an_answer_in_gold_and_a_step_in_silver():
    new = replace(tables()["gold.advice"], subject=None)
    assert new.listed_under is Subject.OTHER
    assert replace(new, name="silver.new").listed_under is Subject.INTERMEDIATE


def test_listings_and_previews_lead_with_what_people_query(coldstart, built):
    listing = json.loads(coldstart("show", "--format", "json").stdout)
    assert (listing[0]["subject"], listing[-1]["subject"]) == ("endpoints", "intermediate")
    assert sorted(row["table"] for row in listing) == sorted(tables())
    shown = coldstart("show").stdout
    assert shown.index("silver.requests") < shown.index("Intermediate") < shown.index("silver.batches")

    def look(snapshot):
        previews = {name: telling_rows(snapshot, table, 2) for name, table in tables().items()}
        assert (
            previews["silver.requests"]["delay_s"].to_list()
            == sorted(snapshot.table("silver.requests")["delay_s"], reverse=True)[:2]
        )
        assert previews["gold.coldstart_by_pool"]["scope"][0] == "pool"
        # Each order and each sentence is a query that runs.
        for table in tables().values():
            if any(check.sentences for check in table.checks):
                for result in run_checks(snapshot, table):
                    describe_failure(snapshot, result)
        never = Check("is_empty", "It has no rows.", "from silver.requests")
        result = run_checks(snapshot, replace(tables()["silver.requests"], checks=(never,)))[-1]
        return describe_failure(snapshot, result)

    assert read_consistently(built, look) == "3 rows break this check of silver.requests: It has no rows."
