"""Several commands on one lake at once, and every command on a lake in S3."""

import json
import shutil

from bronze.lake import Lake
from pipelines.emulator import LEAN_IMAGE, Emulator
from pipelines.lake.build import build
from pipelines.lake.reader import query
from pipelines.lake.verify import verify
from tests.pipelines.lake.faults import start
from tests.samples import write_samples

CAMPAIGN = """
name = "together"
budget_usd = 20
gpus = ["NVIDIA GeForce RTX 4090"]
images = ["example/lean-engine:v1"]
cold_starts_per_cell = 3
min_cuda_version = "12.8"
limits = { wait_s = 3600 }
"""
IN_SILVER_AND_GOLD = """
    select (select count(*) from silver.requests where start_kind = 'boot'),
        (select coalesce(sum(n_boots), 0) from gold.coldstart_by_pool where scope = 'pool')
"""


def test_a_poller_a_campaign_builds_and_queries_run_at_once(lake, tmp_path):
    (tmp_path / "campaign.toml").write_text(CAMPAIGN)
    at_lake, seen = ["--lake", lake.storage.location], []
    build(lake)
    with Emulator(seed=5) as emulator:
        emulator.add_endpoint(image=LEAN_IMAGE, min_workers=1)
        emulator.clock.sleep(900)
        writers = [start(["campaign", "run", tmp_path / "campaign.toml", "--rehearse", *at_lake])]
        for _ in range(2):
            writers += [
                start(["poll", *at_lake], environment=emulator.environment),
                start(["build", *at_lake]),
            ]
            seen += [query(lake, IN_SILVER_AND_GOLD).row(0) for _ in range(10)]
        while not seen[-1][0] and len(seen) < 2000:
            seen.append(query(lake, IN_SILVER_AND_GOLD).row(0))
        assert [output for code, output in (wait() for wait in writers) if code] == []
    assert all(in_silver == in_gold for in_silver, in_gold in seen)
    build(lake)
    assert query(lake, IN_SILVER_AND_GOLD).row(0) == (3, 3)
    assert verify(lake).damage == []


def test_files_go_through_every_command_on_s3_and_a_colleague_reads_them(
    coldstart, s3_url, tmp_path, monkeypatch
):
    def rows(*arguments):
        return json.loads(coldstart(*arguments, "--format", "json").stdout)

    monkeypatch.setenv("COLDSTART_LAKE", s3_url)
    coldstart("import", write_samples(tmp_path / "in"))
    coldstart("build")
    shutil.rmtree(tmp_path / "cache")
    assert rows("query", "select start_to_ready_s from silver.boots") == [{"start_to_ready_s": 80}]
    assert len(rows("show", "cold_starts")) == 2
    assert "job-3" in coldstart("trace", "coldstart_by_pool").stdout
    assert coldstart("report").stdout.strip() == f"{s3_url}/report/index.html"
    assert b"ADA_24" in Lake.at(s3_url).storage.get("report/index.html")
    assert json.loads(coldstart("whatif", "--json").stdout)[0]["n_boots"] >= 1
    coldstart("forget", tmp_path / "in/requests.csv")
    coldstart("build")
    assert rows("show", "cold_starts") == []
    assert coldstart("verify").stdout.startswith("Whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "in"]


def test_a_campaign_and_a_poll_land_on_s3(coldstart, s3_url, tmp_path):
    (tmp_path / "campaign.toml").write_text(CAMPAIGN)
    coldstart("campaign", "run", "campaign.toml", "--rehearse", "--lake", s3_url)
    assert "3 of 3" in coldstart("campaign", "status", "--lake", s3_url).stdout
    with Emulator(seed=5) as emulator:
        emulator.add_endpoint("polled")
        assert start(["poll", "--lake", s3_url], environment=emulator.environment)()[0] == 0
    lake = Lake.at(s3_url)
    build(lake)
    assert query(lake, IN_SILVER_AND_GOLD).row(0) == (3, 3)
    assert "polled" in query(lake, "select endpoint_name from silver.endpoint_configs").to_series()
