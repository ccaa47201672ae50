"""One cold and one warm job to an endpoint as it stands, under the same guards as a campaign's."""

import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from bronze.runpod.transport import Json
from pipelines.campaign import lease, money
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.checks import check_account
from pipelines.campaign.connection import Account, Connection, OnProgress, connected, exclusively
from pipelines.campaign.endpoint_settings import PAUSED, is_load_balancer
from pipelines.campaign.file import ENDPOINT_ID, Job, Limits
from pipelines.campaign.journal import probe_origin
from pipelines.campaign.leftovers import describe_billing
from pipelines.campaign.prober import Order, Prober
from pipelines.campaign.recovery import cleaning_up_on_error, recover
from pipelines.campaign.schedule import FORCED, WARM, Step


@dataclass(frozen=True)
class Probed:
    # As rows of `silver.request_records`.
    requests: list[Json]
    spent_usd: float
    failure: str | None


def probe_endpoint(
    lake: Lake,
    account: Account,
    endpoint_id: str,
    *,
    budget_usd: float,
    force_cold: bool = False,
    job: Job | None = None,
    limits: Limits | None = None,
    confirm: Callable[[str], object] | None = None,
    on_progress: OnProgress | None = None,
) -> Probed:
    """`confirm` is told what will happen and its worst cost, and raises to decline."""
    if not re.fullmatch(ENDPOINT_ID, endpoint_id):
        raise MisuseError("that is not an endpoint's id: give the id alone, as Runpod's console shows it")
    with (
        connected(lake, account, probe_origin(endpoint_id), on_progress) as connection,
        exclusively(lake, f"endpoint/{endpoint_id}"),
    ):
        recover(connection)
        lease.refuse_if_held(connection, endpoint_id)
        endpoint = lease.read(connection, endpoint_id)
        lease.refuse_if_marked(connection, endpoint)
        reply = connection.insist(connection.reader.catalog)
        connection.recorder.capture.keep("catalog", None, reply)
        catalog = Catalog.from_reply(reply)
        first = FORCED if force_cold else _unforced(connection, endpoint)
        order = _order(endpoint, catalog, first, job or Job(), limits or Limits(), budget_usd)
        check_account(connection, endpoint_id, order.limits, order.worst_usd)
        if confirm:
            confirm(_proposal(endpoint, order))
        with cleaning_up_on_error(connection):
            if order.change:
                # Read again, since the question may have stood open for a long time.
                lease.borrow(connection, lease.read(connection, endpoint_id), order.change)
            prober = Prober(connection, catalog, endpoint, order)
            record = prober.run()
            lease.release(connection, is_hurried=True)
        connection.say(describe_billing(connection.reader))
    return Probed(prober.requests, record["usd"], record["failure"])


def _unforced(connection: Connection, endpoint: Json) -> Step:
    """We did not make it cold and cannot tell what did, so `cold_method` stays unknown."""
    if endpoint["workers"]["max"] == 0:
        raise ColdstartError(
            f"endpoint {endpoint['id']} is paused: raise its max workers, or add --force-cold"
        )
    workers = connection.insist(lambda: connection.reader.workers(endpoint["id"]))["workers"]
    if endpoint["workers"]["min"] or any(worker.get("status") == "RUNNING" for worker in workers):
        connection.say("A worker is up, so the first job is not recorded as meant cold.")
        return Step(None)
    return Step("cold")


def _order(
    endpoint: Json, catalog: Catalog, first: Step, job: Job, limits: Limits, budget_usd: float
) -> Order:
    if not (gpu := endpoint.get("gpu")):
        raise MisuseError(f"endpoint {endpoint['id']} runs on CPUs, which have no price to keep a budget by")
    steps, count = (first, *[WARM] * job.warm_jobs), gpu.get("count") or 1
    usd_per_hour = money.hourly_usd(
        catalog.highest_usd_per_hour(gpu["pools"]), count, endpoint.get("disk") or 0
    )
    idle_timeout_s = endpoint["workers"].get("idleTimeout")
    worst_s = money.worst_s(steps, limits, idle_timeout_s or 0, is_load_balancer=is_load_balancer(endpoint))
    if (worst_usd := worst_s * usd_per_hour / 3600) > budget_usd:
        raise MisuseError(
            f"this probe could cost ${worst_usd:.2f}, and the budget is ${budget_usd:.2f}: "
            "raise --budget-usd, or lower --wait-s"
        )
    return Order(
        probe_id=f"{endpoint['id']}/{uuid.uuid4().hex[:8]}",
        cell=endpoint["id"],
        steps=steps,
        job=job,
        limits=limits,
        labels={"gpu_count": count, "idle_timeout_s": idle_timeout_s},
        change={"workers": PAUSED} if first is FORCED else None,
        usd_per_hour=usd_per_hour,
        worst_usd=worst_usd,
        allowance_usd=budget_usd,
    )


def _proposal(endpoint: Json, order: Order) -> str:
    effect = (
        "It is taken out of service meanwhile, and then restored: its workers are stopped, and its callers "
        "are refused or kept waiting. If this process is killed, that lasts until `coldstart campaign stop`. "
        "To leave a live endpoint alone, run a campaign with `copy_of`."
        if order.change
        else "No setting is changed, so a worker that hangs is reported and cannot be stopped."
    )
    return (
        f"This sends {len(order.steps)} jobs to {endpoint.get('name')} ({endpoint['id']}), "
        f"and may cost up to ${order.worst_usd:.2f}. {effect}"
    )
