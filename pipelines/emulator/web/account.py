"""The account routes: its balance, its limits and its spend rate."""

from pipelines.emulator.problem import Json
from pipelines.emulator.web.site import Incoming, route


def read_balance(incoming: Incoming) -> Json:
    site = incoming.site
    return {"balanceAmount": site.rules.balance_usd - site.world.truth.bill_usd(), "billingMode": "PREPAID"}


def read_limits(incoming: Incoming) -> Json:
    site = incoming.site
    running = [interval for interval in site.world.truth.billed if interval.ended_at is None]
    rate = sum(interval.compute_usd_per_hour + interval.disk_usd_per_hour for interval in running)
    return {
        "spendRate": {"current": rate + site.rules.other_usd_per_hour, "limit": 80},
        "serverlessWorkers": {"limit": site.rules.worker_quota},
    }


ROUTES = [
    route("GET", "/api/v2/billing/balance", read_balance),
    route("GET", "/api/v2/account/limits", read_limits),
]
