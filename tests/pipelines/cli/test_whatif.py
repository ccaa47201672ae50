import json
from dataclasses import replace

import pytest

from tests.gold.whatif.emulated import Setup, office_hours, steady, whatif_options, write_client_log

GIVEN = ["--boot-seconds", 100, "--exec-seconds", 1, "--usd-per-hour", 3.6]
HOURLY = "timestamp\n2026-01-05T00:00:00Z\n2026-01-05T01:00:00Z\n2026-01-05T02:00:00Z\n"


@pytest.fixture
def whatif(coldstart, tmp_path):
    def run(*args, text=HOURLY, **options):
        (tmp_path / "at.csv").write_text(text, encoding="utf-8")
        return coldstart("whatif", "--arrivals", "at.csv", *GIVEN, *args, **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        HOURLY,
        "\ufeffid;Time\r\nc;25.01.2026 02:00:00\r\na;25.01.2026 00:00:00\r\nb;25.01.2026 01:00:00\r\n",
        "1800000000\n1800003600\n1800007200\n",
    ],
)
def test_three_requests_far_apart_cost_what_they_do_by_hand_with_no_lake(whatif, tmp_path, text):
    scaled, always_on = json.loads(whatif("--idle-timeout", 5, "--json", text=text).stdout)
    keys = ("idle_timeout_s", "min_workers", "max_workers", "n_boots", "cost_usd", "wait_p95_s")
    assert [scaled[key] for key in keys] == [5, 0, 3, 3, 0.318, 100]
    assert [always_on[key] for key in keys] == [5, 1, 3, 0, 7.201, 0]
    assert not (tmp_path / "lake").exists()


def test_lists_take_repeats_and_commas(whatif):
    args = ["--idle-timeout", "5, 60", "--idle-timeout", 5, "--max-workers", "1,2", "--min-workers", 0]
    rows = json.loads(whatif(*args, "--json").stdout)
    assert [(row["idle_timeout_s"], row["max_workers"]) for row in rows] == [(5, 1), (60, 1), (5, 2), (60, 2)]


def test_it_names_the_cheapest_policy_that_meets_the_wait_and_the_break_even(whatif):
    text = whatif("--p95-under", 10, "--pod-usd-per-hour", 1.8).stdout
    assert "under 10 s: 'pod at $1.8/h', at $1,314 a month" in text
    assert "'pod at $1.8/h': 17 requests an hour" in text
    assert "under 200 s: 'idle 5 s, max 3'" in whatif("--p95-under", 200).stdout
    assert "No policy keeps" in whatif("--p95-under", 10, "--min-workers", 0).stdout


def test_a_rate_gives_that_many_arrivals_and_overload_is_told(coldstart):
    result = coldstart("whatif", "--rate", "2/s", "--days", 0.01, "--max-workers", 1, *GIVEN, "--json")
    row = json.loads(result.stdout)[0]
    assert (row["n_requests"], row["period_s"], row["load"]) == (1728, 864, 2)
    assert "cannot keep up" in result.stderr


def test_an_unreadable_row_is_named(whatif):
    assert "at.csv, line 5: left out" in whatif(text=HOURLY + "soon\n").stderr


@pytest.mark.parametrize(
    ("args", "text", "exit_code", "message"),
    [
        (["--idle-timeout", "5,nan"], HOURLY, 2, "--idle-timeout"),
        (["--max-workers", 0], HOURLY, 2, "--max-workers"),
        (["--min-workers", 2, "--max-workers", 1], HOURLY, 2, "above every"),
        (["--rate", "3/h"], HOURLY, 2, "keep one"),
        (["--rate", "3"], HOURLY, 2, "not a rate"),
        (["--chart", "cost.pdf"], HOURLY, 2, ".svg"),
        (["--timezone", "Mars"], HOURLY, 2, "'Mars' is not a time zone"),
        ([], "timestamp\n", 1, "at.csv"),
        ([], "", 1, "at.csv"),
        ([], "name,size\na,1\n", 1, "--column"),
    ],
)
def test_bad_input_is_named(whatif, args, text, exit_code, message):
    assert message in whatif(*args, text=text, exit_code=exit_code).stderr


def test_with_no_lake_it_names_the_options_still_needed(coldstart):
    result = coldstart("whatif", "--rate", "3/h", "--boot-seconds", 9, exit_code=2)
    assert "give --exec-seconds, --usd-per-hour" in result.stderr


def test_the_chart_shows_the_policies(whatif, tmp_path):
    whatif("--pod-usd-per-hour", 2, "--chart", "out/cost.svg")
    svg = (tmp_path / "out/cost.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in svg for label in ("idle 900 s", "1 always on", "pod at $2/h"))


def test_few_boots_and_unknown_placement_are_told(coldstart, tmp_path):
    rows = "".join(f"2026-01-05T0{hour}:00:00Z,COMPLETED,{90 + hour},1,3.6\n" for hour in range(4))
    (tmp_path / "log.csv").write_text("submitted_at,status,delay_s,execution_s,usd_per_hour\n" + rows)
    coldstart("import", "log.csv")
    coldstart("build")
    result = coldstart("whatif", "--idle-timeout", 5)
    assert "too few boots were measured (4;" in result.stderr
    assert "the cost is an upper bound" in result.stderr
    assert "endpoint 'nope'" in coldstart("whatif", "--endpoint", "nope", exit_code=2).stderr


def test_it_predicts_the_emulator_on_traffic_that_it_was_not_fitted_on(coldstart, tmp_path):
    write_client_log(tmp_path / "log.csv", Setup().run(steady(8, 1.5, seed=1), seed=1), Setup())
    coldstart("import", "log.csv")
    coldstart("build")
    arrivals_s, setup = office_hours(30, 2, seed=2), replace(Setup(), idle_timeout_s=60, max_workers=2)
    truth = setup.run(arrivals_s, seed=2)
    [row] = json.loads(coldstart("whatif", *whatif_options(tmp_path / "at.csv", arrivals_s, setup)).stdout)
    assert row["cost_usd"] == pytest.approx(truth.bill_usd(), rel=0.1)
    assert row["n_boots"] == pytest.approx(truth.n_boots(), rel=0.1)
    assert row["is_simulated"]
