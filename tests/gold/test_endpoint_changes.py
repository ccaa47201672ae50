"""An endpoint's waits before and after its last change."""

from dashboards.changes import of_traffic
from dashboards.report.pictures import printable
from gold.endpoint_changes import ENDPOINT_CHANGES
from pipelines.lake import catalog
from tests.gold.given import in_silver, request
from tests.tables import at, rows_of

DAY_S = 86_400
ENDPOINT = {"provider": "runpod", "endpoint_id": "e1"}


def compared(wait_on_day, *changed_on, n_days=20):
    """Of a request every three hours."""
    requests = [
        request(wait_on_day(sent // DAY_S) + sent % 7 / 10, submitted_at=sent, intent=None)
        for sent in range(60, n_days * DAY_S, 3 * 3600)
    ]
    change = ENDPOINT | {"n_releases": 1, "changed_fields": ["image"]}
    week = {"period": "7d", "period_from": at((n_days - 7) * DAY_S), "period_to": at(n_days * DAY_S)}
    given = {
        "silver.requests": requests,
        "silver.billable_time": [],
        "gold.endpoint_periods": [ENDPOINT | week],
        "gold.endpoint_trend": [change | {"released_at": at(day * DAY_S)} for day in changed_on],
    }
    frames = {name: catalog.tables()[name].frame(rows).lazy() for name, rows in given.items()}
    rows = printable(ENDPOINT_CHANGES.step.compute(frames)[ENDPOINT_CHANGES.name])
    return rows.filter(measure="wait").row(0, named=True), of_traffic(rows.to_dicts())


def test_the_last_change_is_judged_against_the_time_since_the_one_before():
    row, sentence = compared(lambda day: 100 if day < 10 else 20 if day < 15 else 40, 10, 15)
    assert (row["verdict"], row["n_a"], row["n_b"]) == ("slower", 5 * 8, 5 * 8)
    assert sentence.startswith(
        "Since the change of image on 17 Mar, the typical wait rose from 20.3 s to 40.3 s"
    )


def test_a_change_of_a_day_ago_is_not_judged_yet():
    _, sentence = compared(lambda day: 20 if day < 19 else 90, 19)
    assert sentence.endswith("no difference can be shown yet (56 requests before, 8 after).")


def test_an_old_change_gives_way_to_the_last_week():
    row, sentence = compared(lambda day: 90 if day < 3 else 20, 3)
    assert (row["n_a"], row["n_b"]) == (56, 56)
    assert sentence == "In the last 7 days against the 7 before, waits are unchanged."


def test_a_typical_start_is_one_since_the_release_that_moved_starts():
    boots = [request(20.0 if sent < 9 else 50.0, submitted_at=sent, intent=None) for sent in range(12)]
    release = ENDPOINT | {"phase": "overall", "is_current": True, "verdict": "slower", "changed_at": at(9)}
    given = in_silver(requests=boots) | {"gold.regressions": [release]}
    assert {(row["n_boots"], row["total_s"]) for row in rows_of("gold.typical_starts", given)} == {(3, 50)}
