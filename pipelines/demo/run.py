"""The demo's steps, in order."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from bronze.lake import Lake
from pipelines.campaign.connection import Progress
from pipelines.campaign.file import load_campaign
from pipelines.campaign.rehearsal import emulated_account, rehearse
from pipelines.demo import collected
from pipelines.demo.batches import run_batches
from pipelines.demo.folder import CAMPAIGN
from pipelines.demo.production import IMAGES, watch_production
from pipelines.emulator import Emulator, Rules
from pipelines.emulator.truth import Truth
from pipelines.orchestration.once import record_history, run_jobs
from pipelines.orchestration.resources import Runpod
from pipelines.sweep.demo import sweep_emulator

BILLS_SETTLE_S = 3 * 3600
PROBES_PER_MESSAGE = 25
RULES = Rules(worker_quota=15, balance_usd=1000)


@dataclass(frozen=True)
class Demo:
    truth: Truth
    failed_checks: list[str]
    # When the endpoint `collected.MENDED` got its longer idle timeout.
    fixed_at: datetime | None = None


def run_demo(lake: Lake, say: Callable[[str], object], seed: int = 0) -> Demo:
    told = {0}

    def tell_some(progress: Progress) -> None:
        if progress.n_finished % PROBES_PER_MESSAGE == 0 and progress.n_finished not in told:
            told.add(progress.n_finished)
            say(f"      {progress.n_finished} of {progress.n_probes} probes, ${progress.spent_usd:.2f}")

    with Emulator(seed, rules=RULES, images=IMAGES | collected.IMAGES) as emulator:
        say("[1/6] Rehearsing a campaign: 4 GPUs × 3 images × FlashBoot off and on, and an idle ladder")
        rehearse(load_campaign(CAMPAIGN), emulator, lake, tell_some)
        say("[2/6] Collecting two days of requests to three endpoints, with a fix after the first")
        fixed_at = collected.collect_production(lake, emulator)
        say("[3/6] Watching two more endpoints under traffic for two hours")
        watched = watch_production(lake, emulator)
        say(f"      caught {sum(w.n_caught for w in watched)} of {sum(w.n_starts for w in watched)} boots")
        say("[4/6] Sweeping a queue and a load balancer, and running batches")
        sweep_emulator(lake, emulator)
        run_batches(lake, emulator)
        emulator.clock.sleep(BILLS_SETTLE_S)
        runpod = Runpod(partial(emulated_account, emulator))
        say("[5/6] Dagster: polling the account")
        record_history(lake, CAMPAIGN, watched)
        run_jobs(lake, ["poll"], runpod)
    say("[6/6] Dagster: building the tables, checking them and drawing the report")
    return Demo(emulator.truth, run_jobs(lake, ["refresh"], runpod), fixed_at)
