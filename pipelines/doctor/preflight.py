"""Preflight: the checks that a campaign needs before it spends."""

from bronze.errors import ColdstartError
from bronze.runpod.errors import RateLimitedError, RunpodError, UnavailableError
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.transport import Transport
from pipelines.doctor.account import account_state
from pipelines.doctor.routes import OPTIONAL_ROUTES, RouteCheck, check_routes

# The routes that a campaign reads, each with the fields that it needs to stop a worker and keep a budget.
GUARDED_FIELDS = {
    "endpoints": ("endpoints", "endpoints[].id", "endpoints[].name"),
    "endpoint": ("id", "workers", "workers.min", "workers.max"),
    "workers": ("workers", "workers[].id", "workers[].status", "workers[].uptimeSeconds"),
    "health": ("jobs", "jobs.inQueue", "jobs.inProgress"),
    "catalog": ("gpus", "gpus[].id", "gpus[].price.serverless"),
    "logs": ("the reply", "ts", "line"),
}


def check_before_spending(
    transport: Transport,
    endpoint_id: str | None = None,
    *,
    budget_usd: float | None = None,
    needs_logs: bool = True,
    waits: LogWaits | None = None,
) -> list[str]:
    """Returns warnings to show, and raises where the campaign must not begin. It only reads.

    `endpoint_id` is the endpoint to be used, if it exists already. A missing grant raises the client's
    `ForbiddenError`, with its `grant`. Write grants cannot be checked, nor the log grant in an account with
    no endpoint, so a campaign must still stop at its first refusal.
    """
    routes = {*GUARDED_FIELDS, *OPTIONAL_ROUTES} - (set() if needs_logs else {"logs"})
    checks = check_routes(transport, endpoint_id, routes=routes, waits=waits)
    for route, check in checks.items():
        if route in GUARDED_FIELDS:
            _refuse_if_unusable(route, check, is_ours=endpoint_id is not None)
    findings = [check.finding for check in checks.values()]
    warnings = [f"{each.check}: {each.message}" for each in findings if each.status in ("warning", "failed")]
    state = account_state(transport, checks)
    if budget_usd is not None and state.balance_usd is not None and state.balance_usd < budget_usd:
        warnings.append(f"The balance, ${state.balance_usd:,.2f}, is below the budget of ${budget_usd:,.2f}.")
    return warnings


def _refuse_if_unusable(route: str, check: RouteCheck, *, is_ours: bool) -> None:
    error = check.error
    # A campaign waits out an outage itself, and someone else's endpoint may have been deleted.
    is_of_another = not is_ours and route not in ("endpoints", "catalog")
    may_pass = isinstance(error, UnavailableError | RateLimitedError) or (
        is_of_another and isinstance(error, RunpodError)
    )
    if error and (check.finding.grant or not may_pass):
        raise error
    found = check.finding.differences
    if broken := [str(each) for each in found if each.is_breaking and each.field in GUARDED_FIELDS[route]]:
        raise ColdstartError(
            f"Runpod's {route} reply has changed ({'; '.join(broken)}), so a campaign could not be kept "
            "within its budget. Upgrade coldstart, or report it with `coldstart doctor --save FILE`"
        )
