import json
import shutil
from pathlib import Path

import pytest
import zstandard

from bronze.lake import Lake
from bronze.ledger import entry_key
from bronze.objects import object_key
from bronze.observation import Kind
from pipelines.lake.build import build
from tests.samples import write_samples
from tests.tables import at


@pytest.fixture(scope="module")
def whole_lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    lake = Lake.at(folder / "lake")
    for kind, name in [(Kind.REQUESTS, "requests.csv"), (Kind.LOG, "abcdefgh123456.log")]:
        content = (write_samples(folder / "in") / name).read_bytes()
        lake.commit([lake.store(kind, content, origin=name, observed_at=at(0))], is_simulated=False)
    build(lake)
    return lake


@pytest.fixture
def root(whole_lake, lake):
    return Path(shutil.copytree(whole_lake.storage.location, lake.storage.location))


def damage(coldstart):
    return {
        d["where"]: d["what"] for d in json.loads(coldstart("verify", "--json", exit_code=1).stdout)["damage"]
    }


def test_a_whole_lake_passes_and_a_stray_file_is_only_a_note(coldstart, root, lake):
    lake.store(Kind.LOG, b"never committed", origin="stray", observed_at=at(0))
    result = coldstart("verify")
    assert result.stdout.startswith("Whole (ledger entries: 2, files: 2")
    assert "no entry names" in result.stderr


def test_changed_and_missing_files_are_named_with_their_origin(coldstart, root, lake):
    table, log = lake.observations()
    (root / object_key(table.sha256)).write_bytes(zstandard.compress(b"x" * table.n_bytes))
    (root / object_key(log.sha256)).unlink()
    assert damage(coldstart) == {
        object_key(table.sha256): "does not match its hash (from requests.csv)",
        object_key(log.sha256): "is missing (from abcdefgh123456.log)",
    }


def test_a_torn_entry_is_named(coldstart, root):
    (root / entry_key(0)).write_bytes(b'{"numb')
    assert list(damage(coldstart)) == [entry_key(0)]


def test_a_lost_last_entry_is_noticed(coldstart, root):
    (root / entry_key(1)).unlink()
    assert "had 2 at the last build" in damage(coldstart)["bronze/ledger"]


def test_an_edited_entry_no_longer_agrees_with_silver(coldstart, root):
    entry = root / entry_key(0)
    entry.write_text(entry.read_text().replace("requests.csv", "other.csv"))
    assert "other.csv" in damage(coldstart)["silver.sources"]


def test_a_damaged_table_is_named(coldstart, root):
    [file] = (root / "silver/requests").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert list(damage(coldstart)) == [f"silver/requests/{file.name}"]


def test_a_missing_lake_is_not_called_whole(coldstart):
    assert "no lake" in coldstart("verify", exit_code=1).stderr
