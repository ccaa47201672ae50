"""Lost ledger entries and damaged Parquet files: each is named, and its way out works."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from bronze.lake import Lake
from bronze.ledger import DamagedLedgerError, entry_key
from bronze.storage import LocalStorage
from pipelines.lake import checksums
from pipelines.lake.build import build
from pipelines.lake.lost_entries import accept_loss
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import DamagedTableError, query, read_tables
from tests.pipelines.lake.toy import counts, land

pytestmark = pytest.mark.usefixtures("toy")


@pytest.fixture
def root(lake):
    for text in ["a", "a b"]:
        land(lake, text)
    build(lake)
    return Path(lake.storage.location)


def remove(root, *names):
    for name in names:
        shutil.rmtree(root / name) if (root / name).is_dir() else (root / name).unlink()


@pytest.mark.parametrize(
    "also_gone",
    [[], ["silver", "gold", "manifest.json"], ["bronze/count.json"], ["bronze/count.json", "silver", "gold"]],
    ids=["nothing else", "all that is derived", "an older lake", "an older lake's tables"],
)
def test_a_lost_newest_entry_stops_a_build_until_it_is_restored(lake, root, also_gone):
    backup = (root / entry_key(1)).read_bytes()
    remove(root, entry_key(1), *also_gone)
    with pytest.raises(DamagedLedgerError, match=r"0000000001\.json.*--accept-loss"):
        build(lake)
    land(lake, "c")
    with pytest.raises(DamagedLedgerError, match=r"0000000001\.json"):
        build(lake)
    (root / entry_key(1)).write_bytes(backup)
    build(lake)
    assert counts(lake) == {"a": 2, "b": 1, "c": 1}


def test_an_entry_that_no_build_has_seen_is_missed_too(lake, root):
    land(lake, "c")
    remove(root, entry_key(2))
    with pytest.raises(DamagedLedgerError, match=r"0000000002\.json"):
        build(lake)


@pytest.mark.parametrize(("lost", "left"), [([0], {"a": 1, "b": 1}), ([1], {"a": 1}), ([0, 1], {})])
def test_accepting_a_loss_keeps_the_rest(lake, root, lost, left):
    remove(root, *map(entry_key, lost))
    assert accept_loss(lake).entries == [entry_key(number) for number in lost]
    build(lake)
    assert counts(lake) == left
    land(lake, "c")
    build(lake)
    assert counts(lake) == left | {"c": 1}


def test_accepting_a_loss_keeps_what_is_left_of_a_torn_entry(lake, root):
    (root / entry_key(1)).write_bytes(b'{"numb')
    accept_loss(lake)
    assert (root / f"{entry_key(1)}.damaged").read_bytes() == b'{"numb'
    assert [seen.origin for seen in lake.observations()] == ["a"]


def test_an_entry_that_a_checkpoint_holds_is_not_given_up(lake, root):
    for text in "cd":
        land(lake, text)
    remove(root, entry_key(0))
    assert accept_loss(lake).entries == []
    assert lake.ledger.entry(0).observations[0].origin == "a"


def cut_short(path):
    path.write_bytes(path.read_bytes()[:100])


def zero_the_pages(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(40) + content[44:])


def change_a_value(path):
    """Still valid Parquet, as after a flipped bit in a number."""
    pl.read_parquet(path).with_columns(is_simulated=True).write_parquet(path)


def file_of(lake, table):
    return max(read_manifest(lake.storage).tables[table].items(), key=lambda item: item[1])[0]


@pytest.mark.parametrize("spoil", [cut_short, zero_the_pages, change_a_value])
@pytest.mark.parametrize("table", ["silver.words", "silver.counts", "gold.total"])
def test_a_damaged_file_is_named_by_readers_and_mended_by_a_build(lake, root, table, spoil):
    before, key, told = read_tables(lake, [table])[table], file_of(lake, table), []
    spoil(root / key)
    for read in (lambda: read_tables(lake, [table]), lambda: query(lake, f"select count(*) from {table}")):
        with pytest.raises(DamagedTableError, match=f"{key}.*lost: run `coldstart build`"):
            read()
    build(lake, on_damaged=told.append)
    assert told == [key]
    assert read_tables(lake, [table])[table].equals(before)


@pytest.mark.parametrize("spoil", [cut_short, zero_the_pages])
@pytest.mark.parametrize("table", ["silver.words", "gold.total"])
def test_a_damaged_file_with_no_checksum_is_named_and_mended(lake, root, table, spoil):
    before, key = read_tables(lake, [table])[table], file_of(lake, table)
    manifest = json.loads((root / "manifest.json").read_text())
    del manifest["checksums"], manifest["stamps"]
    (root / "manifest.json").write_text(json.dumps(manifest))
    spoil(root / key)
    with pytest.raises(DamagedTableError, match=key):
        read_tables(lake, [table])
    remove(root, "manifest.json")
    build(lake)
    assert read_tables(lake, [table])[table].equals(before)


def test_damage_that_leaves_the_stamp_alone_reaches_no_other_table(lake, monkeypatch):
    monkeypatch.setattr(LocalStorage, "stamps", lambda self, folder: dict.fromkeys(self.walk(folder), "same"))
    land(lake, "a")
    build(lake)
    path = Path(lake.storage.location, file_of(lake, "silver.counts"))
    pl.read_parquet(path).with_columns(n=pl.col("n") + 100).write_parquet(path)
    with pytest.raises(DamagedTableError, match="delete that file"):
        counts(lake)
    land(lake, "b")
    build(lake)
    assert query(lake, "select n from gold.total").item() == 2


def test_a_build_with_nothing_new_reads_no_table_and_a_copy_only_once(lake, root, tmp_path, toy, monkeypatch):
    hashed, digest = [], checksums.content_digest
    monkeypatch.setattr(checksums, "content_digest", lambda *file: hashed.append(file) or digest(*file))
    toy.forget_work()
    first = build(lake)
    assert hashed == []
    copy = Lake.at(shutil.copytree(root, tmp_path / "copy"))
    assert build(copy) == build(copy) == first
    assert len(hashed) == len(list(root.rglob("*.parquet")))
    assert toy.files_read + toy.groups_counted == []
