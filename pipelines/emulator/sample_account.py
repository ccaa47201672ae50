"""The account that `coldstart emulate` serves."""

from datetime import timedelta

from pipelines.emulator.emulator import Emulator
from pipelines.emulator.images import BAKED_IMAGE, LEAN_IMAGE

# Simulated before serving begins, so that a first poll finds metrics and bills.
HISTORY = timedelta(hours=6)
# Well below the speed at which simulating the traffic would take longer than the time it stands for.
MAX_SPEED = 100_000


def add_sample_endpoints(emulator: Emulator) -> None:
    chat = emulator.add_endpoint("chat", flashboot=True, max_workers=2)
    summaries = emulator.add_endpoint("summaries", gpu="NVIDIA A100 80GB PCIe", image=BAKED_IMAGE)
    drafts = emulator.add_endpoint("drafts", gpu="AMPERE_48", image=LEAN_IMAGE, flashboot=True)
    for endpoint_id, per_hour in (chat, 30), (summaries, 6), (drafts, 15):
        emulator.add_traffic(endpoint_id, per_hour=per_hour)
    emulator.add_endpoint("quiet-queue")
    emulator.add_endpoint("quiet-load-balancer", image=LEAN_IMAGE, load_balancer=True)
