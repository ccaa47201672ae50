"""What a campaign's probes may cost, at a catalog's prices."""

from dataclasses import dataclass
from functools import cached_property

from bronze.errors import MisuseError
from pipelines.campaign import money
from pipelines.campaign.catalog import Catalog, Pin
from pipelines.campaign.file import Campaign
from pipelines.campaign.schedule import Probe


@dataclass(frozen=True)
class Costs:
    campaign: Campaign
    catalog: Catalog
    # A borrowed endpoint's own, once it has been read.
    disk_gb: float | None = None

    @cached_property
    def pins(self) -> dict[str, Pin]:
        pins: dict[str, Pin] = {}
        for gpu in self.campaign.gpus:
            pin = self.catalog.pin(gpu)
            if same := next((other for other in pins if pins[other] == pin), None):
                raise MisuseError(f"gpus: '{same}' and '{gpu}' are the same GPU: remove one")
            pins[gpu] = pin
        return pins

    def gpu_usd_per_hour(self, probe: Probe) -> float:
        return self.catalog.highest_usd_per_hour([self.pins[probe.cell.gpu].pool])

    def usd_per_hour(self, probe: Probe) -> float:
        endpoint = self.campaign.endpoint
        disk_gb = self.disk_gb or endpoint.disk_gb
        return money.hourly_usd(self.gpu_usd_per_hour(probe), endpoint.gpu_count, disk_gb)

    def expected_s(self, probe: Probe) -> float:
        return money.expected_s(probe.steps, self.campaign.limits)

    def expected_usd(self, probe: Probe) -> float:
        return self.expected_s(probe) * self.usd_per_hour(probe) / 3600

    def worst_usd(self, probe: Probe) -> float:
        endpoint = self.campaign.endpoint
        seconds = money.worst_s(
            probe.steps,
            self.campaign.limits,
            self.campaign.idle_timeout_s(probe.cell.variant),
            is_load_balancer=endpoint.type == "load_balancer",
        )
        return seconds * self.usd_per_hour(probe) / 3600
