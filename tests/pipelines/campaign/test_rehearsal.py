import time

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.runpod.log_stream import LogStream
from pipelines.campaign.rehearsal import rehearse
from pipelines.emulator import Emulator
from tests.pipelines.campaign.rig import IMAGES, campaign, landed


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
