import time
from functools import partial

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.runpod.log_stream import LogStream
from pipelines.campaign.rehearsal import rehearse
from pipelines.emulator import Emulator
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.pipelines.campaign.rig import IMAGES, QUICK_IMAGE, campaign, landed


def test_a_seed_gives_the_same_calls_requests_and_lines_however_slow_the_log_threads(tmp_path, monkeypatch):
    def rehearsed(folder):
        with Emulator(3, images=IMAGES) as emulator:
            emulator.faults.break_workers("engine")
            rehearse(campaign(cold_starts_per_cell=2), emulator, lake := Lake.at(folder))
        calls = [(call.at, call.path) for call in emulator.truth.calls]
        return calls, landed(lake, Kind.REQUESTS), landed(lake, Kind.RUNPOD_LOGS)

    prompt, run = rehearsed(tmp_path / "prompt"), LogStream._run
    monkeypatch.setattr(LogStream, "_run", lambda stream: (time.sleep(0.1), run(stream)))
    assert rehearsed(tmp_path / "slow") == prompt
    assert any("OutOfMemory" in row["line"] for row in prompt[2])


def test_a_stand_in_pulls_every_image_that_runpod_built_for_its_endpoint(rig):
    images = ["registry.runpod.net/mine:a", "registry.runpod.net/mine:b"]
    outcome = rehearse(campaign(images=images, endpoint={"id": "real"}), rig.emulator, rig.lake)
    assert outcome.n_failed == 0
    assert {row["image"] for row in rig.requests() if row["status"] == "COMPLETED"} == set(images)


def test_every_attempt_reaches_gold_in_its_own_cell(rig):
    image = {"name": QUICK_IMAGE, "engine": "quick", "model": "tiny-1b"}
    faults = rig.emulator.faults
    setbacks = {
        "fine": faults.clear,
        "crashed": partial(faults.break_workers, "cuda"),
        "late": partial(faults.throttle, 9999),
    }
    for name, set_back in setbacks.items():
        set_back()
        rig.run(rig.campaign(name=name, images=[image], env={}))
    build(rig.lake)
    assert query(
        rig.lake, "select distinct gpu, image, engine, model, flashboot from silver.requests"
    ).rows() == [("NVIDIA A40", QUICK_IMAGE, "quick", "tiny-1b", "off")]
    cells = "select n_boots, n_failed, n_abandoned from gold.coldstart_by_pool where scope = 'pool'"
    assert query(rig.lake, cells).rows() == [(1, 2, 1)]
    assert query(rig.lake, "select distinct engine from gold.engine_comparison").rows() == [("quick",)]
    n_crashes = sum(container.failure == "cuda" for container in rig.truth.containers)
    assert query(rig.lake, "select cause, n_failures from gold.boot_failures").rows() == [
        ("driver_too_old", n_crashes)
    ]
