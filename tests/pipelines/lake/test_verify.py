import json
import shutil
import tempfile
from pathlib import Path

import pytest
import zstandard

import coldstart as api
from bronze.lake import Lake
from bronze.ledger import entry_key
from bronze.objects import object_key
from bronze.observation import Kind
from pipelines.lake import verify as verifying
from pipelines.lake.build import build
from tests.pipelines.lake.faults import run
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


def test_every_writer_refuses_a_lost_last_entry_until_the_loss_is_accepted(coldstart, root, tmp_path):
    log = write_samples(tmp_path / "in") / "abcdefgh123456.log"
    (root / entry_key(1)).unlink()
    for command in (["build"], ["import", log], ["forget", "requests.csv"]):
        assert "`coldstart build --accept-loss`" in coldstart(*command, exit_code=1).stderr
    told = coldstart("build", "--accept-loss").stderr
    assert "No longer counted: abcdefgh123456.log\n" in told
    assert "Boots in logs: 0. Requests: 3." in told
    assert "lost, and given up with --accept-loss: 1" in coldstart("verify").stderr
    coldstart("import", log)


def test_every_reading_command_names_a_damaged_table(coldstart, root):
    for file in [*root.glob("gold/*/*.parquet"), *root.glob("silver/requests/*.parquet")]:
        file.write_bytes(file.read_bytes()[:100])
    for command in (
        ["show", "coldstart_by_pool"],
        ["query", "from silver.requests"],
        ["trace", "coldstart_by_pool"],
        ["report"],
        ["whatif"],
        ["compare", "gpu=A40", "gpu=4090"],
    ):
        assert ".parquet in " in coldstart(*command, exit_code=1).stderr, command
    opened = api.Lake(root)
    for read in (lambda: opened.table("requests"), opened.whatif, opened.report):
        with pytest.raises(api.ColdstartError, match=r"\.parquet in .* is damaged"):
            read()
    assert "was damaged, and has been replaced" in coldstart("build").stderr
    assert (
        coldstart("query", "select count(*) as n from silver.requests", "--format", "csv").stdout == "n\n3\n"
    )


def test_a_read_only_copy_is_verified(whole_lake):
    # Not under `tmp_path`, which no other user may enter.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(whole_lake.storage.location, Path(folder, "lake")))
        shutil.rmtree(copy / "locks")
        for path in [Path(folder), copy, *copy.rglob("*")]:
            path.chmod(0o555)
        code, output = run(["verify", "--lake", copy], is_unprivileged=True)
        assert (code, output[:5]) == (0, "Whole"), output
        assert "Permission denied" in run(["build", "--lake", copy], is_unprivileged=True)[1]


def test_a_build_that_ends_during_the_check_is_no_damage(root, lake, monkeypatch):
    stamps = verifying.stored_stamps

    def after_a_build(storage):
        monkeypatch.setattr(verifying, "stored_stamps", stamps)
        lake.commit([lake.store(Kind.LOG, b"more", origin="more", observed_at=at(0))], is_simulated=False)
        build(lake)
        return stamps(storage)

    monkeypatch.setattr(verifying, "stored_stamps", after_a_build)
    assert verifying.verify(lake).damage == []
    assert len(lake.ledger) == 3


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
