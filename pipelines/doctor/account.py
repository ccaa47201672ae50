"""The account's quota, balance and current spend, from the replies that the route checks got."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from bronze.runpod.errors import RunpodError
from bronze.runpod.funds import balance_usd_in, limits_in
from bronze.runpod.quota import Allowance
from bronze.runpod.transport import Json, Transport
from pipelines.doctor.findings import Finding
from pipelines.doctor.routes import RouteCheck
from silver.fleet.fields import Fields

T = TypeVar("T")


@dataclass(frozen=True)
class AccountState:
    """None is unknown."""

    balance_usd: float | None
    spend_usd_per_hour: float | None
    spend_limit_usd_per_hour: float | None
    worker_quota: int | None
    # The sum of the endpoints' max workers, which the quota caps.
    n_max_workers: int | None
    # The names of the endpoints with min workers above 0.
    always_on: list[str] | None
    # By window, such as "minute". Empty where Runpod stated none.
    call_quota: dict[str, Allowance]


def account_state(transport: Transport, checks: Mapping[str, RouteCheck]) -> AccountState:
    def read(route: str, reader: Callable[[Json], T]) -> T | None:
        try:
            return reader(Fields(checks[route].reply).raw) if route in checks else None
        except RunpodError:
            return None

    limits, listing = read("limits", limits_in), Fields(checks["endpoints"].reply)
    endpoints = listing.each("endpoints")
    is_whole = checks["endpoints"].finding.status != "failed" and not listing["pagination"].text("nextCursor")
    always_on = [each.text("name") or "" for each in endpoints if each["workers"].number("min")]
    return AccountState(
        balance_usd=read("balance", balance_usd_in),
        spend_usd_per_hour=limits.spend_usd_per_hour if limits else None,
        spend_limit_usd_per_hour=limits.spend_limit_usd_per_hour if limits else None,
        worker_quota=limits.worker_quota if limits else None,
        n_max_workers=sum(each["workers"].integer("max") or 0 for each in endpoints) if is_whole else None,
        always_on=always_on if is_whole else None,
        call_quota=transport.api.quota.stated,
    )


def account_findings(state: AccountState) -> Iterator[Finding]:
    yield _funds(state)
    yield _spend(state)
    yield _worker_quota(state)
    yield _call_quota(state)


def _funds(state: AccountState) -> Finding:
    balance, rate = state.balance_usd, state.spend_usd_per_hour
    if balance is None:
        return Finding("funds", "skipped", "The balance is unknown.")
    if balance <= 0:
        return Finding("funds", "warning", f"The balance is ${balance:,.2f}: a prepaid account needs credit.")
    if rate and balance / rate < 24:
        lasts = f"which lasts {balance / rate:.1f} hours at this rate"
        return Finding("funds", "warning", f"The balance is ${balance:,.2f}, {lasts}.")
    return Finding("funds", "ok", f"The balance is ${balance:,.2f}.")


def _spend(state: AccountState) -> Finding:
    rate, limit = state.spend_usd_per_hour, state.spend_limit_usd_per_hour
    always_on = f" Always on (min workers above 0): {', '.join(state.always_on)}." if state.always_on else ""
    if rate is None:
        return Finding("billing now", "skipped", f"The spend rate is unknown.{always_on}")
    if rate == 0:
        return Finding("billing now", "ok", f"Nothing is billing.{always_on}")
    amount = f"${rate:,.2f}" if rate >= 0.01 else "Under $0.01"
    of_limit = f", of a limit of ${limit:,.2f}" if limit else ""
    return Finding("billing now", "ok", f"{amount} an hour across the account{of_limit}.{always_on}")


def _worker_quota(state: AccountState) -> Finding:
    used, quota = state.n_max_workers, state.worker_quota
    if used is None or quota is None:
        return Finding(
            "worker quota", "skipped", "The cap on max workers, or how much is in use, is unknown."
        )
    message = f"The endpoints' max workers add up to {used}, of {quota} allowed."
    if used >= quota:
        return Finding("worker quota", "warning", f"{message} A campaign's own endpoint needs one more.")
    return Finding("worker quota", "ok", message)


def _call_quota(state: AccountState) -> Finding:
    if not state.call_quota:
        return Finding("call quota", "ok", "Runpod stated none, which means that the key is exempt.")
    windows = [
        f"{left.n_remaining:,}{f' of {left.limit:,}' if left.limit else ''} for the {name}"
        for name, left in state.call_quota.items()
    ]
    is_low = any(left.n_remaining <= (left.limit or 0) / 10 for left in state.call_quota.values())
    return Finding("call quota", "warning" if is_low else "ok", f"API calls left: {', '.join(windows)}.")
