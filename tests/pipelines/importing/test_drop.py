import json

import pytest

import coldstart as api
from bronze.objects import OBJECTS
from tests.pipelines.importing.test_import import records, save  # noqa: F401
from tests.pipelines.test_secrets import readable_text

EMAIL = "ada@example.com"
ROW = {"delay_s": 3, "status": "COMPLETED", "User Email": EMAIL, "plan": "free", "prompt": "hello"}
FILES = {
    "csv": (",".join(ROW) + "\n", ",".join(map(str, ROW.values())) + "\n"),
    "excel": ("\ufeff" + ";".join(ROW) + "\r\n", ";".join(f'"{cell}"' for cell in ROW.values()) + "\r\n"),
    "json": ("", json.dumps(ROW) + "\n"),
}


@pytest.fixture(params=FILES)
def table(request, save):  # noqa: F811
    header, row = FILES[request.param]
    return lambda n_rows=1: save("t.txt", header + row * n_rows)


def stored(lake):
    return "".join(map(readable_text, lake.storage.local_paths(lake.storage.walk(OBJECTS))))


def test_columns_that_are_stored_but_not_read_are_named(coldstart, table):
    assert "stored but not read: User Email, plan. " in coldstart("import", table()).output


def test_a_dropped_column_is_never_stored_even_when_the_file_grows(coldstart, table, lake):
    said = coldstart("import", table(), "--drop", "user_email,region").output
    assert "dropped before storing: User Email" in said and "stored but not read: plan. " in said
    assert "--drop region did nothing" in said
    assert "unchanged 1" in coldstart("import", table()).output
    assert "updated 1" in coldstart("import", table(2)).output
    assert EMAIL not in stored(lake) and "free" in stored(lake)
    assert [lake.read(seen).text().count("COMPLETED") for seen in lake.observations()] == [2]


def test_dropping_later_replaces_the_earlier_import(coldstart, table, lake):
    coldstart("import", table())
    assert "updated 1" in coldstart("import", table(), "--drop", "user_email").output
    [seen] = lake.observations()
    assert EMAIL not in lake.read(seen).text() and records(lake)["delay_s"].to_list() == [3]


def test_a_misspelt_column_stores_nothing(coldstart, table, lake):
    assert (
        "did you mean User Email?" in coldstart("import", table(), "--drop", "user_emial", exit_code=1).output
    )
    assert stored(lake) == ""


def test_python_drops_a_nested_field_and_says_that_a_log_is_stored_whole(save, lake, tmp_path):  # noqa: F811
    save("in/a.json", json.dumps({"delay_s": 3, "user": {"email": EMAIL, "plan": "free"}}))
    save("in/b.log", "2026-03-14T09:00:00Z start container\n")
    table, log = api.Lake(lake.storage.location).import_files(tmp_path / "in", drop="email").files
    assert "stored but not read: user. " in table.notes[-1] and "stored whole" in log.notes[0]
    assert EMAIL not in stored(lake) and "free" in stored(lake)
