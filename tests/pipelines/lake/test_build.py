import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from bronze.lake import Lake
from bronze.objects import object_key
from pipelines.lake import catalog, derive, pieces
from pipelines.lake.build import build
from pipelines.lake.reader import NotBuiltError, QueryError, query, read_consistently
from tests.pipelines.lake.toy import counts, land


def test_an_empty_lake_builds_every_table_with_its_declared_columns(lake):
    manifest = build(lake)
    assert manifest.tables.keys() == catalog.tables().keys()
    for table in catalog.tables().values():
        frame = pl.read_parquet(Path(lake.storage.location, table.layer, table.short_name, "*.parquet"))
        assert frame.schema == pl.Schema({**table.schema, "is_simulated": pl.Boolean}), table.name


def test_only_new_files_and_changed_groups_are_worked_on(lake, toy):
    for text in ["a b", "b c", "d", "e"]:
        land(lake, text)
    build(lake)
    toy.forget_work()
    land(lake, "c f")
    build(lake)
    assert (toy.files_read, sorted(toy.groups_counted)) == (["c f"], ["c", "f"])
    assert counts(lake) == {"a": 1, "b": 2, "c": 2, "d": 1, "e": 1, "f": 1}
    assert query(lake, "select n from gold.total").item() == 8


def test_with_nothing_new_nothing_is_done(lake, toy):
    land(lake, "a")
    first = build(lake)
    toy.forget_work()
    assert build(lake) == first
    assert toy.files_read + toy.groups_counted == []


def test_a_table_that_comes_out_the_same_sets_off_nothing(lake, toy):
    old = land(lake, "a b")
    first = build(lake)
    land(lake, "b a", replaces=[old.id])
    second = build(lake)
    assert second.tables["silver.counts"] != first.tables["silver.counts"]
    assert second.tables["gold.total"] == first.tables["gold.total"]


def test_a_file_with_no_rows_sets_off_nothing(lake, toy):
    land(lake, "a")
    first = build(lake)
    land(lake, " ")
    assert build(lake).tables["silver.counts"] == first.tables["silver.counts"]


def test_groups_are_computed_whole_a_batch_at_a_time(lake, toy, monkeypatch):
    monkeypatch.setattr(derive, "BATCH_ROWS", 2)
    for text in ["a b c", "c d a", "a e"]:
        land(lake, text)
    build(lake)
    assert sorted(toy.groups_counted) == list("abcde")
    assert counts(lake) == {"a": 3, "b": 1, "c": 2, "d": 1, "e": 1}


@pytest.mark.parametrize("limit", ["OPEN_PIECE_ENTRIES", "OPEN_PIECE_BYTES"])
def test_pieces_of_a_segment_that_fills_are_joined_and_lose_nothing(lake, toy, monkeypatch, limit):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    monkeypatch.setattr(pieces, limit, 1)
    n_pieces = []
    for text in "abcd":
        land(lake, text)
        n_pieces.append(sum(map(bool, build(lake).tables["silver.words"].values())))
    assert n_pieces == [1, 2, 1, 2]
    assert counts(lake) == dict.fromkeys("abcd", 1)


def test_deleting_gold_leaves_silver_as_it_is(lake, toy):
    land(lake, "a")
    build(lake)
    toy.forget_work()
    shutil.rmtree(Path(lake.storage.location, "gold"))
    build(lake)
    assert toy.files_read + toy.groups_counted == []
    assert query(lake, "select n from gold.total").item() == 1


def test_a_changed_parser_reads_everything_again(lake, toy):
    for text in "abcd":
        land(lake, text)
    build(lake)
    toy.forget_work()
    toy.version = "2"
    build(lake)
    assert sorted(toy.files_read) == sorted(toy.groups_counted) == list("abcd")


def test_replacing_a_file_from_a_sealed_segment_withdraws_its_rows(lake, toy):
    old = land(lake, "a b")
    for text in "bcde":
        land(lake, text)
    build(lake)
    land(lake, "f", replaces=[old.id])
    build(lake)
    assert counts(lake) == dict.fromkeys("bcdef", 1)


def test_a_tables_folder_holds_just_its_current_rows(lake, toy):
    for text in "ab":
        land(lake, text)
        build(lake)
    assert pl.read_parquet(Path(lake.storage.location, "silver/counts/*.parquet"))["word"].to_list() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("folder", ["silver", "gold", "silver/words"])
def test_derived_files_are_safe_to_delete(lake, toy, folder):
    land(lake, "a a b")
    build(lake)
    shutil.rmtree(Path(lake.storage.location, folder))
    with pytest.raises(NotBuiltError, match="coldstart build"):
        query(lake, "select * from silver.words, gold.total")
    build(lake)
    assert counts(lake) == {"a": 2, "b": 1}


def test_another_lakes_tables_are_not_taken_for_this_ones(lake, toy, tmp_path):
    land(lake, "a")
    build(lake)
    other = Lake.at(tmp_path / "other")
    land(other, "b")
    shutil.rmtree(Path(lake.storage.location, "bronze"))
    shutil.copytree(Path(other.storage.location, "bronze"), Path(lake.storage.location, "bronze"))
    build(lake)
    assert counts(lake) == {"b": 1}


def test_an_unreadable_file_is_named_and_stops_nothing(lake, toy, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    for text in ["a", "poison", "b"]:
        land(lake, text)
    assert build(lake).unreadable == ["poison: ValueError: cannot read poison"]
    assert counts(lake) == {"a": 1, "b": 1}


def test_an_unreadable_file_is_tried_again_alone_until_it_is_replaced(lake, toy, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    _, poison, *_ = (land(lake, text) for text in ["a", "poison", "b", "c"])
    first = build(lake)
    toy.forget_work()
    assert build(lake) == first
    land(lake, "d")
    assert build(lake).unreadable == first.unreadable == ["poison: ValueError: cannot read poison"]
    assert toy.files_read == ["poison", "poison", "c", "d"]
    land(lake, "e", replaces=[poison.id])
    assert build(lake).unreadable == []
    assert counts(lake) == dict.fromkeys("abcde", 1)


def test_a_lost_file_comes_back_once_it_is_restored(lake, toy):
    key = object_key(land(lake, "a").sha256)
    content = lake.storage.get(key)
    lake.storage.delete([key])
    assert build(lake).unreadable == [f"a: {key} is missing"]
    lake.storage.put(key, content)
    assert build(lake).unreadable == []
    assert counts(lake) == {"a": 1}


def test_a_failed_build_leaves_the_last_one_readable(lake, toy):
    land(lake, "a")
    build(lake)
    land(lake, "b")

    def interrupt(stage, done, total):
        if stage == "tables":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build(lake, interrupt)
    assert counts(lake) == {"a": 1}
    toy.forget_work()
    build(lake)
    assert (counts(lake), toy.files_read) == ({"a": 1, "b": 1}, [])


def test_a_reader_overtaken_by_a_build_sees_one_build_only(lake, toy):
    land(lake, "a")
    build(lake)

    def read(snapshot):
        n_words = snapshot.table("silver.words").height
        if len(lake.ledger) == 1:
            land(lake, "b c")
            build(lake)
        return n_words, snapshot.query("select n from gold.total").item()

    assert read_consistently(lake, read) == (3, 3)


def test_every_row_of_a_simulated_lake_says_so(lake, toy):
    build(lake)
    land(lake, "a", is_simulated=True)
    assert build(lake).is_simulated
    for table in toy.tables:
        assert query(lake, f"select distinct is_simulated from {table.name}").rows() == [(True,)]


def test_a_lakes_path_may_hold_any_characters(tmp_path, toy):
    lake = Lake.at(tmp_path / "l'été [1] *" / "word=x")
    land(lake, "a")
    build(lake)
    assert counts(lake) == {"a": 1}


def test_a_bad_query_is_a_clear_error(lake, toy):
    build(lake)
    with pytest.raises(QueryError, match="nonesuch"):
        query(lake, "select nonesuch from gold.total")


def test_a_damaged_manifest_is_replaced(lake, toy):
    land(lake, "a")
    lake.storage.put("manifest.json", json.dumps({"tables": 1}).encode())
    build(lake)
    assert counts(lake) == {"a": 1}
