"""Endpoints that are only watched: steady traffic, a release that boots slower, and a crash loop."""

from functools import partial

from bronze.lake import Lake
from bronze.runpod.reader import Reader
from bronze.runpod.watcher import Watched, watch
from pipelines.campaign.rehearsal import emulated_account
from pipelines.emulator import BAKED_IMAGE, Emulator, Image

SLOW_RELEASE = "example/vllm-baked:v2"
IMAGES = {SLOW_RELEASE: Image(engine_version="0.32.0", size_gb=28, has_weights=True, boot_factor=1.5)}
HALF_S = 60 * 60
CRASH_LOOP_S = 20 * 60
ENV = {"MODEL_NAME": "Qwen/Qwen3-8B"}


def watch_production(lake: Lake, emulator: Emulator) -> list[Watched]:
    chat = emulator.add_endpoint("chat", flashboot=True, max_workers=2, env=ENV)
    summaries = emulator.add_endpoint("summaries", gpu="NVIDIA A40", image=BAKED_IMAGE, env=ENV)
    emulator.add_traffic(chat, per_hour=20, duration_s=2 * HALF_S)
    emulator.add_traffic(summaries, at_s=range(30, 2 * HALF_S - 400, 400))
    with emulated_account(emulator) as account:
        watch_for = partial(
            watch, lake, Reader(account.transport), endpoint_ids=[chat, summaries], waits=account.log_waits
        )
        watched = [watch_for(duration_s=HALF_S)]
        emulator.update_endpoint(summaries, image=SLOW_RELEASE)
        watched.append(watch_for(duration_s=HALF_S - CRASH_LOOP_S))
        emulator.faults.break_workers("engine", chat)
        watched.append(watch_for(duration_s=CRASH_LOOP_S))
    # A crash loop is billed until someone ends it.
    emulator.update_endpoint(chat, workers={"min": 0, "max": 0})
    return watched
