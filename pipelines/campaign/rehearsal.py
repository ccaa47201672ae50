"""A whole campaign against the emulator: the same runner and the same HTTP, on a clock that does not wait."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, time
from functools import partial

from bronze.errors import MisuseError
from bronze.lake import Lake
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Transport
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.connection import POLL_S, Account, OnProgress
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import campaign_origin, read_history
from pipelines.campaign.runner import Outcome, run_campaign
from pipelines.emulator import DOWNLOADING_IMAGE, Emulator

LONGEST_SKIP_S = 60.0


def rehearsal_emulator(campaign: Campaign) -> Emulator:
    if start := campaign.schedule.start:
        return Emulator(campaign.seed, start=datetime.combine(start, time(), UTC))
    return Emulator(campaign.seed)


def rehearse(
    campaign: Campaign, emulator: Emulator, lake: Lake, on_progress: OnProgress | None = None
) -> Outcome:
    """The emulator must be serving. No key and no secret is read.

    An endpoint to borrow that the emulator lacks gets a stand-in, and a card that it lacks becomes its pool.
    """
    lake.ledger.refuse_mixing(is_simulated=True)
    if read_history(lake, campaign_origin(campaign.name)).plan:
        raise MisuseError(
            f"the lake at {lake.storage.location} already has a rehearsal of {campaign.name}: name another"
        )
    with emulated_account(emulator) as account:
        catalog = Catalog.from_reply(Reader(account.transport).catalog())
        staged = _with_stand_in(_with_emulated_gpus(campaign, catalog), emulator)
        secrets = dict.fromkeys(campaign.secrets, "rehearsal")
        return run_campaign(staged, lake, account, on_progress=on_progress, secrets=secrets)


@contextmanager
def emulated_account(emulator: Emulator) -> Iterator[Account]:
    transport = Transport(
        emulator.api_url, emulator.jobs_url, emulator.api_key, emulator.clock, is_direct=True
    )
    with closing(transport):
        waits = LogWaits(n_lines_sent=emulator.n_lines_sent)
        yield Account(transport, emulator.load_balancer_url, waits, partial(_await_news, emulator))


def _await_news(emulator: Emulator) -> None:
    """Pass whole poll intervals until a poll would have something to report. No result depends on it."""

    def news() -> object:
        containers, jobs = emulator.truth.containers, emulator.truth.jobs
        serving = [container.serving_at for container in containers[-3:]]
        return len(containers), serving, [job.is_finished for job in jobs[-1:]]

    clock, before = emulator.clock, news()
    if clock.speed:
        clock.sleep(POLL_S)
        return
    with clock.held():
        for _ in range(round(LONGEST_SKIP_S / POLL_S)):
            clock.timeline.run_until(clock.timeline.now + POLL_S)
            if news() != before:
                break
    clock.after_step()


def _with_emulated_gpus(campaign: Campaign, catalog: Catalog) -> Campaign:
    def emulated(gpu: str) -> str:
        try:
            catalog.pin(gpu)
        except MisuseError:
            return Catalog.built_in().pin(gpu).pool
        return gpu

    names = {gpu: emulated(gpu) for gpu in campaign.gpus}
    ladder = campaign.idle_ladder
    if ladder and ladder.gpus:
        ladder = ladder.model_copy(update={"gpus": tuple(names[gpu] for gpu in ladder.gpus)})
    return campaign.model_copy(update={"gpus": tuple(dict.fromkeys(names.values())), "idle_ladder": ladder})


def _with_stand_in(campaign: Campaign, emulator: Emulator) -> Campaign:
    wanted = campaign.endpoint
    if wanted.original_id is None or wanted.original_id in emulator.endpoints():
        return campaign
    images = [image.name for image in campaign.images] or [DOWNLOADING_IMAGE]
    stand_in = emulator.add_endpoint(
        f"stand-in for {wanted.original_id}",
        load_balancer=wanted.type == "load_balancer",
        image=images[0],
        built_images=images,
    )
    key = "id" if wanted.id else "copy_of"
    return campaign.model_copy(update={"endpoint": wanted.model_copy(update={key: stand_in})})
