"""Running a campaign: slot by slot, within its budget, from wherever its journal says it stopped."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bronze.errors import MisuseError
from bronze.lake import Lake
from bronze.runpod.errors import NotFoundError
from bronze.runpod.transport import Json
from pipelines.account import endpoint_id_among
from pipelines.campaign import endpoint_settings, lease, verdicts
from pipelines.campaign.catalog import Catalog, Pin
from pipelines.campaign.checks import check_account
from pipelines.campaign.connection import Account, Connection, OnProgress, connected, exclusively
from pipelines.campaign.costs import Costs
from pipelines.campaign.file import Campaign, is_concealed
from pipelines.campaign.journal import campaign_origin
from pipelines.campaign.leftovers import describe_billing
from pipelines.campaign.prober import Order, Prober
from pipelines.campaign.recovery import cleaning_up_on_error, recover
from pipelines.campaign.schedule import Probe, Slot
from pipelines.campaign.standing import probes_left, slots_in_force

# A sleeping laptop's timers stand still, so a long wait is taken in parts.
LONGEST_NAP_S = 600.0
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Outcome:
    """The counts are the whole campaign's, except `n_run`."""

    n_run: int
    n_probes: int
    n_finished: int
    n_failed: int
    n_skipped: int
    spent_usd: float
    is_out_of_budget: bool
    # None once nothing is left to do.
    next_at: datetime | None
    # Ended early by a clear verdict.
    is_concluded: bool = False


def run_campaign(
    campaign: Campaign,
    lake: Lake,
    account: Account,
    *,
    on_progress: OnProgress | None = None,
    secrets: Mapping[str, str] | None = None,
) -> Outcome:
    """Run to the end, sleeping between slots. `secrets` stand in for the environment's."""
    with _running(campaign, lake, account, on_progress, secrets) as run:
        run.run_due()
        while (next_at := run.outcome().next_at) and not run.is_out_of_budget:
            run.sleep_until(next_at)
            run.run_due()
    return run.outcome()


def run_due(
    campaign: Campaign, lake: Lake, account: Account, *, on_progress: OnProgress | None = None
) -> Outcome:
    """Run what belongs to these hours, if anything."""
    with _running(campaign, lake, account, on_progress, None) as run:
        run.run_due()
    return run.outcome()


def run_slot(
    campaign: Campaign, lake: Lake, account: Account, number: int, *, on_progress: OnProgress | None = None
) -> Outcome:
    """Run what is left of one slot to its end, whatever the time."""
    with _running(campaign, lake, account, on_progress, None) as run:
        if not 1 <= number <= len(run.slots):
            raise MisuseError(f"campaign {campaign.name} has slots 1 to {len(run.slots)}, and no {number}")
        run.run([run.slots[number - 1]], until=None)
    return run.outcome()


@contextmanager
def _running(
    campaign: Campaign,
    lake: Lake,
    account: Account,
    on_progress: OnProgress | None,
    secrets: Mapping[str, str] | None,
) -> Iterator["_Run"]:
    with connected(lake, account, campaign_origin(campaign.name), on_progress) as connection:
        for source in campaign.secrets.values():
            # Recovery lands logs too.
            account.transport.conceal(os.environ.get(source, "").strip())
        # Before the file is judged: a mistake in it must not keep a worker running.
        recover(connection)
        run = _Run(campaign, connection, campaign.secret_values() if secrets is None else secrets)
        with cleaning_up_on_error(connection):
            yield run
            if run.is_out_of_budget or not run.outcome().next_at:
                lease.release(connection, is_hurried=True)
        if run.outcome().n_run:
            connection.say(describe_billing(connection.reader))


class _Run:
    def __init__(self, campaign: Campaign, connection: Connection, secrets: Mapping[str, str]) -> None:
        self._campaign, self._connection, self._secrets = campaign, connection, secrets
        self._journal, self._clock = connection.journal, connection.clock
        self.slots = slots_in_force(campaign, self._journal.history, self._clock.now())
        self.is_out_of_budget = False
        self._n_run = 0
        self._is_checked = False
        self._early_stop = verdicts.EarlyStop(campaign, connection)
        self._write_plan()

    @cached_property
    def _original_id(self) -> str:
        """The file may give a name."""
        listed = self._connection.insist(self._connection.reader.endpoints)["endpoints"]
        return endpoint_id_among(listed, self._campaign.endpoint.original_id or "")

    def outcome(self) -> Outcome:
        history, now = self._journal.history, self._clock.now()
        left = {slot.number: len(self._left([slot])) for slot in self.slots}
        n_probes = sum(len(slot.probes) for slot in self.slots)
        return Outcome(
            n_run=self._n_run,
            n_probes=n_probes,
            n_finished=len(history.finished),
            n_failed=sum(record["cause"] is not None for record in history.finished.values()),
            n_skipped=n_probes - len(history.finished) - sum(left.values()),
            spent_usd=history.spent_usd,
            is_out_of_budget=self.is_out_of_budget,
            next_at=min((slot.next_window(now)[0] for slot in self.slots if left[slot.number]), default=None),
            is_concluded=history.is_concluded,
        )

    def sleep_until(self, instant: datetime) -> None:
        if instant > self._clock.now():
            self._connection.say(f"Waiting for the next slot, at {instant:%Y-%m-%d %H:%M} UTC.")
        while (left_s := -self._connection.seconds_since(instant)) > 0:
            self._clock.sleep(min(left_s + 0.001, LONGEST_NAP_S))

    def run_due(self) -> None:
        now = self._clock.now()
        if due := [slot for slot in self.slots if slot.next_window(now)[0] <= now]:
            self.run(due, until=due[0].next_window(now)[1])

    def run(self, slots: Sequence[Slot], until: datetime | None) -> None:
        if not (left := self._left(slots)):
            return
        connection = self._connection
        reply = connection.insist(connection.reader.catalog)
        connection.recorder.capture.keep("catalog", None, reply)
        costs = Costs(self._campaign, Catalog.from_reply(reply))
        if not self._can_afford(left[0], costs):
            return
        with ExitStack() as stack:
            endpoint = self._take_endpoint(stack, left[0], costs)
            costs = Costs(self._campaign, costs.catalog, endpoint.get("disk"))
            while (left := self._left(slots)) and (until is None or self._clock.now() < until):
                if not self._can_afford(left[0], costs):
                    break
                self._probe(left[0], endpoint, costs)
                self._early_stop.conclude_if_clear()
            if self._journal.history.is_borrowing:
                goes_on = bool(self._left(self.slots)) and not self.is_out_of_budget
                lease.release(connection, is_hurried=True, is_reserved=goes_on)
            else:
                lease.take_metrics(connection, endpoint["id"], is_hurried=False)

    def _left(self, slots: Sequence[Slot]) -> list[Probe]:
        return [probe for slot in slots for probe in probes_left(self._campaign, self._journal.history, slot)]

    def _write_plan(self) -> None:
        plan = {
            "fingerprints": [list(pair) for pair in sorted(self._campaign.fingerprints().items())],
            "start": self.slots[0].starts_at.isoformat(),
            "n_probes": sum(len(slot.probes) for slot in self.slots),
            "budget_usd": self._campaign.budget_usd,
            "failures_per_cell": self._campaign.limits.failures_per_cell,
            **verdicts.planned_variants(self._campaign),
        }
        known = self._journal.history.plan or {}
        if plan.get("original_id"):
            has_begun = self._journal.history.finished and known.get("original_id")
            plan["original_id"] = known["original_id"] if has_begun else self._original_id
        if any(known.get(key) != value for key, value in plan.items()):
            if not self._journal.history.finished:
                # It may have been made for a plan that has since been corrected.
                lease.release(self._connection, is_hurried=True)
            self._journal.write("planned", None, **plan)

    def _allowance_usd(self) -> float:
        return self._campaign.budget_usd - self._journal.history.spent_usd

    def _can_afford(self, probe: Probe, costs: Costs) -> bool:
        """Going on with only the cheap cells would skew the comparison, so the campaign stops here."""
        if (worst_usd := costs.worst_usd(probe)) > self._allowance_usd():
            self.is_out_of_budget = True
            self._connection.say(
                f"Probe {probe.id} could cost ${worst_usd:.2f}, and ${max(self._allowance_usd(), 0):.2f} "
                "of the budget is left."
            )
        return not self.is_out_of_budget

    def _take_endpoint(self, stack: ExitStack, first: Probe, costs: Costs) -> Json:
        """The endpoint as it was found. It is left paused."""
        campaign, connection = self._campaign, self._connection
        if not campaign.endpoint.id:
            return self._create(costs.pins[first.cell.gpu])
        endpoint_id = self._original_id
        stack.enter_context(exclusively(self._journal.lake, f"endpoint/{endpoint_id}"))
        lease.refuse_if_held(connection, endpoint_id)
        endpoint = lease.read(connection, endpoint_id)
        self._refuse_unlike(endpoint, "endpoint.id")
        self._check(endpoint_id)
        lease.borrow(connection, endpoint, self._change(first, endpoint, costs), self._secrets)
        return endpoint

    def _create(self, pin: Pin) -> Json:
        campaign = self._campaign
        original = self._read_original(self._original_id) if campaign.endpoint.copy_of else {}

        def body(name: str) -> Json:
            if original:
                return endpoint_settings.copying(campaign, name, pin, original)
            return endpoint_settings.creation(campaign, name, pin)

        endpoint = lease.create(self._connection, f"coldstart-{campaign.name}", body)
        # Now that there is an endpoint whose routes can be tried. Paused, it costs nothing.
        self._check(endpoint["id"])
        # It may still have the last slot's settings, which no cell should inherit.
        unset: Json = {"env": {}, "networkVolumes": [], "dataCenterIds": []}
        return endpoint | {key: original.get(key) or empty for key, empty in unset.items()}

    def _read_original(self, endpoint_id: str) -> Json:
        connection = self._connection
        try:
            original = lease.read(connection, endpoint_id)
        except NotFoundError:
            raise MisuseError(f"endpoint.copy_of: this account has no endpoint {endpoint_id}") from None
        lease.refuse_if_marked(connection, original)
        self._refuse_unlike(original, "endpoint.copy_of")
        if not (self._campaign.images or endpoint_settings.can_be_copied(original)):
            raise endpoint_settings.cannot_copy(original, "Change endpoint.copy_of to endpoint.id")
        for name, value in (original.get("env") or {}).items():
            # The copy's workers may print them. A short one would blank out ordinary words.
            if len(value) >= SHORTEST_SECRET and is_concealed(name, value):
                connection.account.transport.conceal(value)
        connection.recorder.capture.keep("endpoint", endpoint_id, original)
        return original

    def _refuse_unlike(self, endpoint: Json, key: str) -> None:
        found = "load_balancer" if endpoint_settings.is_load_balancer(endpoint) else "queue"
        if not endpoint.get("gpu"):
            raise MisuseError(f"{key}: {endpoint['id']} runs on CPUs, and cannot be given a GPU")
        if found != self._campaign.endpoint.type:
            raise MisuseError(f'endpoint.type: endpoint {endpoint["id"]} needs "{found}"')

    def _check(self, endpoint_id: str) -> None:
        if not self._is_checked:
            check_account(self._connection, endpoint_id, self._campaign.limits, self._allowance_usd())
            self._is_checked = True

    def _change(self, probe: Probe, endpoint: Json, costs: Costs) -> Json:
        pin = costs.pins[probe.cell.gpu]
        return endpoint_settings.change_for(self._campaign, probe.cell, pin, endpoint, self._secrets)

    def _probe(self, probe: Probe, endpoint: Json, costs: Costs) -> None:
        campaign, cell = self._campaign, probe.cell
        change = self._change(probe, endpoint, costs)
        labels = {
            "campaign": campaign.name,
            "gpu": cell.gpu,
            "gpu_count": campaign.endpoint.gpu_count,
            "image": cell.image.name if cell.image else endpoint.get("image"),
            "engine": cell.image and cell.image.engine,
            "model": cell.image and cell.image.model,
            "weights": cell.image and cell.image.weights,
            "variant": cell.variant,
            "flashboot": cell.flashboot,
            "idle_timeout_s": change["workers"].get("idleTimeout"),
            "usd_per_hour": costs.gpu_usd_per_hour(probe) * campaign.endpoint.gpu_count,
        }
        order = Order(
            probe_id=probe.id,
            cell=str(cell),
            steps=probe.steps,
            job=campaign.job,
            limits=campaign.limits,
            labels=labels,
            change=change,
            usd_per_hour=costs.usd_per_hour(probe),
            worst_usd=costs.worst_usd(probe),
            allowance_usd=self._allowance_usd(),
        )
        prober = Prober(self._connection, costs.catalog, endpoint, order)
        record = prober.run()
        self._n_run += 1
        delays = ", ".join(f"{row['delay_s']:.1f} s" for row in prober.requests if "delay_s" in row)
        kind = "idle ladder, " if probe.is_ladder else ""
        self._connection.say(f"{cell}: {kind}{record['failure'] or f'waited {delays}'}")
        strays = {row["gpu"] for row in prober.requests} & set(change["gpu"]["excludedTypes"])
        for gpu in sorted(strays):
            self._connection.say(f"That worker was placed on an excluded {gpu}, and is recorded as such.")
