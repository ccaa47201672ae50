"""A trial against the emulator, on a stand-in for the endpoint that has had a day of traffic."""

from bronze.lake import Lake
from bronze.runpod.poller import poll
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Json
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.connection import OnProgress
from pipelines.campaign.endpoint_settings import is_load_balancer
from pipelines.campaign.file import Campaign
from pipelines.campaign.rehearsal import emulated_account, rehearsal_emulator, rehearse
from pipelines.campaign.runner import Outcome
from pipelines.emulator import DOWNLOADING_IMAGE

JOBS_PER_HOUR = 4
TRAFFIC_S = 86_400


def stock_endpoint(endpoint_id: str) -> Json:
    """What a rehearsal takes an endpoint for where the lake does not know it."""
    return {"id": endpoint_id, "image": DOWNLOADING_IMAGE, "gpu": {"pools": ["ADA_24"]}}


def rehearse_trial(
    campaign: Campaign, endpoint: Json, lake: Lake, on_progress: OnProgress | None = None
) -> Outcome:
    with rehearsal_emulator(campaign) as emulator:
        stand_in = emulator.add_endpoint(
            f"stand-in for {endpoint['id']}",
            gpu=Catalog.built_in().pin(campaign.gpus[0]).pool,
            image=endpoint["image"] or DOWNLOADING_IMAGE,
            env=endpoint.get("env"),
            network_volume=next(iter(endpoint.get("networkVolumes") or ()), None),
            load_balancer=is_load_balancer(endpoint),
        )
        emulator.add_traffic(stand_in, per_hour=JOBS_PER_HOUR, duration_s=TRAFFIC_S - 3600)
        emulator.clock.sleep(TRAFFIC_S)
        with emulated_account(emulator) as account:
            poll(lake, Reader(account.transport), waits=account.log_waits)
        staged = campaign.endpoint.model_copy(update={"id" if campaign.endpoint.id else "copy_of": stand_in})
        return rehearse(campaign.model_copy(update={"endpoint": staged}), emulator, lake, on_progress)
