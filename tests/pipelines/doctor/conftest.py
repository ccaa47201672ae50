import pytest

from pipelines.emulator import LEAN_IMAGE, Emulator, Rules


@pytest.fixture
def emulator():
    """An account with a paused endpoint, and one that has served jobs on a worker that is always on."""
    with Emulator(1, rules=Rules(balance_usd=500, spare_boot_chance=0)) as emulator:
        emulator.paused_id = emulator.add_endpoint("paused", max_workers=0)
        emulator.chat_id = emulator.add_endpoint(
            "acmechat",
            gpu="AMPERE_48",
            image=LEAN_IMAGE,
            min_workers=1,
            max_workers=3,
            env={"CUSTOMER_NAME": "initech", "tenant": "hooli"},
        )
        emulator.add_traffic(emulator.chat_id, at_s=[10, 20])
        emulator.clock.sleep(7200)
        yield emulator
