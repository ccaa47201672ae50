import csv
import io
import json

import pytest

from silver.imports.arrivals import read_arrivals
from silver.imports.cells import conversion
from silver.imports.options import ReadOptions, UnclearTableError
from tests.silver.imports.given import REQUESTS, reading_of, utc, values

COLUMNS = (
    "submitted_at",
    "job_id",
    "intent",
    "status",
    "delay_s",
    "execution_s",
    "gpu",
    "flashboot",
    "usd_per_hour",
)
EXPECTED = [
    (utc("2026-03-14T09:00:00"), "j-1", "cold", "COMPLETED", 123.456, 1.5, "RTX 4090", "on", 1.1),
    (utc("2026-03-14T09:05:00"), "j-2", "warm", "FAILED", 0.018, 0.25, "RTX 4090", "off", 1.1),
]
HEADER, FIRST, SECOND = REQUESTS.splitlines()
RECORDS = list(csv.DictReader(io.StringIO(REQUESTS)))
SEMICOLONS = REQUESTS.replace(",", ";").replace("1.1", "1,1")

SAVED = {
    "as it is": REQUESTS,
    "tabs": REQUESTS.replace(",", "\t"),
    "Windows line ends": REQUESTS.replace("\n", "\r\n"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("123456", "123.456"),
    "thousands spaces": SEMICOLONS.replace("123456", "123\xa0456"),
    "thousands commas": REQUESTS.replace("123456", '"123,456"'),
    "Excel's separator line": f"sep=;\n{SEMICOLONS}",
    "title": f"Cold starts, March\nExported: 2026-03-15 10:00:00\n\n{REQUESTS}",
    "blank rows": f"{HEADER}\n\n{FIRST}\n  \n,,,\n{SECOND}",
    "two files joined": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n",
    "code fence": f"```csv\n{REQUESTS}```\n",
    "Markdown": "".join(
        f"| {row.replace(',', ' | ')} |\n" for row in (HEADER, "---," * 8 + "---", FIRST, SECOND)
    ),
    "all quoted": "".join('"' + row.replace(",", '", "') + '"\n' for row in (HEADER, FIRST, SECOND)),
    "trailing separator": REQUESTS.replace("\n", ",\n"),
    "headers in capitals": REQUESTS.replace(HEADER, HEADER.upper()),
    "headers in words": REQUESTS.replace("delay_ms,execution_ms", "Delay (ms) , Execution time [ms]"),
    "Runpod's headers": REQUESTS.replace("delay_ms,execution_ms", "delayTime,executionTime").replace(
        "job_id", "id"
    ),
    "row of units": f"{HEADER.replace('_ms', '')}\n,,,,ms,ms,,,USD\n{FIRST}\n{SECOND}\n",
    "units in cells": REQUESTS.replace("1500", "1.5 s").replace(",18,", ",18ms,").replace("1.1", "$1.10/h"),
    "other keywords": REQUESTS.replace(",on,", ",FLASHBOOT,")
    .replace("off", "False")
    .replace("COMPLETED", "Ok."),
    "odd text": REQUESTS.replace("RTX 4090", "\x1b[1mRTX\xa04090\x1b[0m\0 ").replace("cold", "\uff43old"),
    "line break in a cell": REQUESTS.replace("RTX 4090", '"RTX\n4090"'),
    "JSON lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "JSON array": json.dumps(RECORDS, indent=2),
    "JSON in an object": json.dumps({"gpu": "other", "results": RECORDS}),
    "JSON with one name spelt twice": json.dumps(RECORDS).replace("delay_ms", "Delay_MS", 1),
}


@pytest.fixture(autouse=True, params=["cell by cell", "all at once"])
def both_ways(request, monkeypatch):
    if request.param == "all at once":
        monkeypatch.setattr(conversion, "FEW_ROWS", 0)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert values(SAVED[form], *COLUMNS) == EXPECTED


def one_time(text, **options):
    return values(f'sent_at,delay_s\n"{text}",1\n', "submitted_at", **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14 09:00:00",
        "2026-03-14T14:30:00+05:30",
        "2026-03-14T04:00:00.000000000-0500",
        "2026/03/14 09:00",
        "14.03.2026 09:00",
        "14/03/2026 09:00:00",
        "3/14/2026 9:00 AM",
        "14 March 2026, 09:00 UTC",
        "Sat Mar 14 2026 05:00:00 GMT-0400 (Eastern Daylight Time)",
        "1773478800",
        "1773478800000",
        "46095.375",
    ],
)
def test_a_time_reads_the_same_however_it_was_written(text):
    assert one_time(text) == utc("2026-03-14T09:00:00")


@pytest.mark.parametrize(
    ("table", "flag", "options", "column", "expected"),
    [
        ("delay,gpu\n1500,L4", "--unit", {"unit": "ms"}, "delay_s", 1.5),
        ("delay_time,gpu\n1500,L4", "--unit", {"unit": "s"}, "delay_s", 1500),
        ("delay_s;gpu\n1,500;L4", "--decimal", {"decimal": "comma"}, "delay_s", 1.5),
        ("delay_s\tgpu\n1.500\tL4", "--decimal", {"decimal": "comma"}, "delay_s", 1500),
        (
            "ts,delay_s\n01/02/2026 10:00,1",
            "--date-order",
            {"date_order": "dmy"},
            "submitted_at",
            utc("2026-02-01T10:00"),
        ),
        (
            "ts,delay_s\nMar 14 10:00:00,1",
            "--year",
            {"year": "2026"},
            "submitted_at",
            utc("2026-03-14T10:00"),
        ),
    ],
)
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(table, flag, options, column, expected):
    with pytest.raises(UnclearTableError, match=flag) as refusal:
        reading_of(table)
    assert refusal.value.line == 2
    assert values(table, column, **options) == [expected]


def test_one_clear_date_settles_the_order_of_the_others():
    table = "ts,delay_s\n01/02/2026 10:00,1\n13/02/2026 10:00,1\n"
    assert values(table, "submitted_at") == [utc("2026-02-01T10:00"), utc("2026-02-13T10:00")]


def test_a_time_without_a_zone_is_utc_with_a_note_or_in_the_zone_given():
    assert "--timezone" in reading_of("sent_at,status,delay_s\n2026-07-01 12:00:00,ok,1").notes[0]
    assert one_time("2026-07-01 12:00:00", timezone="Europe/Berlin") == utc("2026-07-01T10:00")
    repeated = reading_of("sent_at,delay_s\n2026-10-25 02:30:00,1", timezone="Europe/Berlin")
    assert "clocks change" in repeated.rejections[0][1]


def test_end_times_are_moved_back_by_the_requests_length():
    table = "ts_utc,wall_ms,delay_ms,exec_ms\n2026-03-14 09:01:00,60000,1,1\n2026-03-14 09:01:00,,9000,1000\n"
    starts = [utc("2026-03-14T09:00:00"), utc("2026-03-14T09:00:50")]
    assert "--times end" in reading_of(table).notes[0]
    assert values(table, "submitted_at", times="end") == starts
    assert values(table.replace("ts_utc", "finished_at"), "submitted_at") == starts


def test_a_mapped_column_wins_over_a_known_name():
    assert values("wait,delay_s\n2000,9\n", "delay_s", mapping={"delay_ms": "Wait"}) == [2]


def test_common_names_count_only_where_their_cells_fit():
    rows = reading_of("id,kind,delay_s\n1,chat,2\n").rows
    assert ("job_id" in rows, "intent" in rows, rows["delay_s"].item()) == (False, False, 2)


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(UnclearTableError, match="two columns"):
        reading_of("delay_s,Delay_s\n1,2\n")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (FIRST.replace("1500", "about 1500"), "execution_ms 'about 1500' is not a number"),
        (FIRST.replace("1500", "#DIV/0!"), "is not a number"),
        (FIRST.replace("1500", "inf"), "is not a number"),
        (FIRST.replace("1500", "-3"), "is negative"),
        (FIRST.replace(",on,", ",maybe,"), "is not on or off"),
        (FIRST.replace("03-14", "02-30"), "is not a date"),
        (FIRST.replace("2026-03-14T09:00:00Z", "1.77348E+12"), "rounded by a spreadsheet"),
        (FIRST.replace("T09:00:00Z", " 09:00 CST"), "zone CST"),
        (FIRST.replace("RTX 4090", '"RTX'), "7 cells where the header has 9"),
        (FIRST.replace("RTX 4090", "RTX, 4090"), "10 cells"),
        (",,,,123474,1750,Total,,", "totals"),
    ],
)
def test_a_bad_row_is_set_aside_with_its_line_and_the_rest_are_read(row, reason):
    reading = reading_of(f"{HEADER}\n{FIRST}\n\n{row}\n{SECOND}\n")
    [(line, why)] = reading.rejections
    assert line == 4
    assert reason in why
    assert reading.rows.select("job_id", "source_line").rows() == [("j-1", 2), ("j-2", 5)]


@pytest.mark.parametrize(
    "bad",
    ['{"delay_ms": 5, "gpu": "cut sh', "oops", '{"a":' * 200 + "1" + "}" * 200, "[" * 9 + '{"a":' * 9999],
)
def test_a_bad_line_of_json_is_set_aside(bad):
    reading = reading_of(f'{{"delay_ms": 1}}\n{bad}\n{{"delay_ms": 3}}\n')
    assert [line for line, _ in reading.rejections] == [2]
    assert reading.rows.select("delay_s", "source_line").rows() == [(0.001, 1), (0.003, 3)]


def test_a_missing_value_is_null_not_zero():
    assert values("gpu,delay_s\nL4,n/a\nL4,NaN\nL4,\nL4,0\n", "delay_s") == [None, None, None, 0]


@pytest.mark.parametrize(
    ("text", "column", "first_line"),
    [
        ("TIMESTAMP,ContextTokens\n2026-03-14 09:00:01.5000000,1\n2026-03-14 09:00:00.0000000,2\n", None, 3),
        ("n;when\n1;1773478801,5\n2;1773478800\n", "when", 3),
        ("2026-03-14T09:00:01.5Z\n2026-03-14T09:00:00Z\n", None, 2),
        ('{"ts": 1773478801.5}\n{"ts": 1773478800}\n', None, 2),
    ],
)
def test_arrivals_are_read_in_time_order(text, column, first_line):
    rows = read_arrivals(text, ReadOptions(), column=column).rows
    assert rows["arrived_at"].to_list() == [utc("2026-03-14T09:00:00"), utc("2026-03-14T09:00:01.5")]
    assert rows["source_line"][0] == first_line


def test_arrivals_need_their_column():
    with pytest.raises(UnclearTableError, match="no column named when"):
        read_arrivals("time,n\n1773478800,1\n", column="when")


@pytest.mark.parametrize(
    ("text", "is_assumed"),
    [
        ("0\n40000\n1.5\n", True),
        ("n;time_s\n1;0\n2;1,5\n3;40000\n", False),
        ("offset_ms,n\n0,1\n1500,2\n40000000,3\n", False),
        ('{"timestamp": 0}\n{"timestamp": 1.5}\n{"timestamp": 40000}\n', True),
    ],
)
def test_arrivals_may_be_counted_from_zero(text, is_assumed):
    reading = read_arrivals(text)
    assert reading.rows["arrived_at"].dt.epoch("ms").to_list() == [0, 1500, 40_000_000]
    assert bool(reading.notes) == is_assumed


def test_a_stray_zero_among_unix_times_is_set_aside():
    reading = read_arrivals("ts\n1773478800\n0\n1773478801\n")
    assert (len(reading.rows), [line for line, _ in reading.rejections]) == (2, [3])


def test_a_provider_is_read_in_lower_case():
    assert values("Provider,delay_s\n RunPod ,1\nMODAL,2\n,7\n", "provider") == ["runpod", "modal", None]


def test_a_sum_in_a_table_of_numbers_alone_is_kept_with_a_note():
    reading = reading_of("delay_s,execution_s\n10,1\n25,2\n35,3\n")
    assert reading.rows.height == 3
    assert "line 4 is the sum of the rows above" in reading.notes[0]


def test_a_row_of_numbers_alone_among_records_is_set_aside():
    reading = reading_of(f"{REQUESTS},,,,87283.8,883.9,,,\n")
    assert [(line, "only numbers" in why) for line, why in reading.rejections] == [(4, True)]
