"""Lakes that released code wrote. If one of these fails, mend the code: the archives never change."""

import io
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from bronze.lake import Lake
from bronze.ledger import checkpoint_key
from pipelines.campaign.journal import campaign_origin, read_history
from pipelines.lake.build import build
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import query, read_tables
from pipelines.lake.verify import verify
from tests.conftest import ROOT

FORMAT_1 = "19eb69e109f6f396cb09cb89658388b5c7ed401a"


def unpack(name, lake):
    with tarfile.open(ROOT / f"tests/lakes/{name}.tar.xz") as archive:
        archive.extractall(lake.storage.location, filter="data")


@pytest.fixture
def built(lake):
    def unpack_and_build(name):
        unpack(name, lake)
        manifest = build(lake)
        assert (manifest.unreadable, verify(lake).damage) == ([], [])
        return manifest

    return unpack_and_build


def test_format_1_with_imports_a_correction_a_withdrawal_rules_and_a_checkpoint(built, lake):
    assert not built("format-1-real").is_simulated
    assert lake.storage.exists(checkpoint_key(0))
    requests = """
        select delay_s, start_kind, gpu_pool, variant, engine_boot_s
        from silver.requests order by submitted_at
    """
    assert query(lake, requests).rows() == [
        (100, "boot", "ADA_24", None, 80),
        (0.05, "warm", "ADA_24", None, None),
        (60, "boot", "ADA_24", None, None),
        (30, "boot", "AMPERE_24", "ruled", None),
    ]
    assert query(lake, "select n_items, wall_s from silver.batches").rows() == [(50, 100)]
    assert query(lake, "select ttft_p50_s from gold.sweep_latency").rows() == [(0.05,)]
    assert sorted(query(lake, "select startup_s from silver.startup_benchmarks").to_series()) == [20, 39, 41]


def test_format_1_with_a_campaign_sweeps_and_a_poll(built, lake):
    """The figures are those that the emulator recorded as true."""
    assert built("format-1-simulated").is_simulated
    boots = "select delay_s from silver.requests where boot_id is not null order by delay_s"
    assert query(lake, boots).to_series().to_list() == pytest.approx([121.637, 134.029], abs=0.002)
    assert query(lake, "select sum(billed_usd) from silver.billing").item() == pytest.approx(
        0.15764, abs=1e-4
    )
    assert query(lake, "select count(*) from silver.sweep_requests").item() == 2 * 4 * 2
    assert len(read_history(lake, campaign_origin("kept")).finished) == 2


def test_a_lake_that_the_release_built_equals_a_fresh_one_after_one_build(coldstart, lake, tmp_path):
    code = (
        shutil.which("git")
        and subprocess.run(["git", "archive", FORMAT_1], cwd=ROOT, capture_output=True).stdout
    )
    if not code:
        pytest.skip("the release's commit is not in this checkout's history")
    with tarfile.open(fileobj=io.BytesIO(code)) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    fresh = Lake.at(tmp_path / "fresh")
    for each in (lake, fresh):
        unpack("format-1-simulated", each)
    command = [sys.executable, "-m", "pipelines", "build", "--lake", lake.storage.location]
    subprocess.run(command, cwd=tmp_path / "release", env=os.environ | {"PYTHONPATH": "."}, check=True)
    assert "outcome" not in query(lake, "from silver.requests").columns
    # It reads tables that the release lacks, so it builds first.
    assert "gold.cold_starts: 2 rows" in coldstart("trace", "cold_starts").stdout
    names = read_manifest(lake.storage).tables
    assert build(fresh).tables == names
    upgraded, expected = read_tables(lake, names), read_tables(fresh, names)
    assert [name for name in names if not upgraded[name].equals(expected[name])] == []
