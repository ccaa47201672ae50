"""Prices a campaign before it runs: at today's catalog where there is a key, and else at list prices."""

import os
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from bronze.lake import Lake
from bronze.runpod.errors import RunpodError
from bronze.runpod.reader import Reader
from pipelines.account import KEY_VARIABLE, connect, endpoint_ids_named
from pipelines.campaign.catalog import LIST_PRICES_DAY, Catalog
from pipelines.campaign.costs import Costs
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import campaign_origin, read_history
from pipelines.campaign.schedule import Slot
from pipelines.campaign.standing import probes_left, slots_in_force
from pipelines.campaign.summaries import describe_cost
from pipelines.campaign.variant_warnings import variant_warnings
from pipelines.settings import Settings


class Priced(NamedTuple):
    slots: list[Slot]
    costs: Costs
    summary: str
    warnings: list[str]


def priced(campaign: Campaign, settings: Settings) -> Priced:
    catalog, now, original = Catalog.built_in(), datetime.now(UTC), None
    source = (
        f"Prices are Runpod's list prices of {LIST_PRICES_DAY}. With {KEY_VARIABLE} set, they are today's."
    )
    if os.environ.get(KEY_VARIABLE, "").strip():
        with closing(connect(settings)) as transport:
            catalog, now = Catalog.from_reply(Reader(transport).catalog()), transport.clock.now()
            if campaign.variants and campaign.endpoint.original_id:
                # It only sharpens the warnings. The run itself reports an endpoint that cannot be read.
                with suppress(RunpodError):
                    [endpoint_id] = endpoint_ids_named(transport, [campaign.endpoint.original_id])
                    original = Reader(transport).endpoint(endpoint_id)
        source = f"Prices are from the {'simulated ' * bool(transport.is_simulated)}catalog, read just now."
    history = read_history(Lake.at(settings.lake), campaign_origin(campaign.name))
    slots, costs = slots_in_force(campaign, history, now), Costs(campaign, catalog)
    left = [probe for slot in slots for probe in probes_left(campaign, history, slot)]
    summary = f"{describe_cost(left, costs, history.spent_usd)}\n{source}"
    return Priced(slots, costs, summary, variant_warnings(campaign, original))
