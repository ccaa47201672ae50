"""Calls Runpod's read routes, once each, and checks the replies."""

import json
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from bronze.errors import ColdstartError
from bronze.runpod import errors
from bronze.runpod.cursors import BEGINNING
from bronze.runpod.grants import KEY_EXPIRY, Grant
from bronze.runpod.log_stream import SYSTEM, LogSource, LogWaits
from bronze.runpod.reader import METRICS, Reader
from bronze.runpod.transport import Transport
from pipelines.doctor.expected import SCHEMAS, differences, fields_of
from pipelines.doctor.findings import Finding, Status
from pipelines.settings import RunpodSettings
from silver.fleet.fields import Fields

# Long enough for a quiet endpoint to have a record to check.
LOOK_BACK = timedelta(days=7)
# The log route can refuse a key even where there is no worker to ask about.
NO_WORKER = "no-such-worker"
# Polls and campaigns work without these.
OPTIONAL_ROUTES = ("balance", "limits")
_NEEDED_FOR = {
    "logs": "no boot or crash loop can be seen",
    "health": "queued and running jobs cannot be seen",
    "billing": "there are no bills",
    "catalog": "there are no prices",
    "balance": "the balance is unknown",
    "limits": "what is billing now is unknown",
}


@dataclass(frozen=True)
class RouteCheck:
    finding: Finding
    # Unredacted. None where none came.
    reply: object = None
    error: ColdstartError | None = None


class _NothingToCheckError(Exception):
    pass


def check_routes(
    transport: Transport,
    endpoint_id: str | None = None,
    *,
    routes: Collection[str] = SCHEMAS,
    waits: LogWaits | None = None,
) -> dict[str, RouteCheck]:
    """An endpoint's routes are tried on the one named, or else on the one likeliest to have a worker."""
    reader = Reader(transport, is_first_page_only=True)
    checks = {"endpoints": _check("endpoints", reader.endpoints)}
    if not isinstance(checks["endpoints"].error, errors.ForbiddenError | None):
        # Every other call would fail in the same way, or go to a host that is not Runpod.
        return checks
    id_ = endpoint_id or chosen_endpoint(checks["endpoints"].reply) or ""
    end = reader.clock.now()
    of_endpoint: dict[str, Callable[[], object]] = {
        "endpoint": partial(reader.endpoint, id_),
        "workers": partial(reader.workers, id_),
        "logs": lambda: _first_log_event(reader, id_, checks.get("workers"), waits or LogWaits()),
        "health": partial(_health, reader, id_),
        "releases": partial(reader.releases, id_),
        **{f"metrics/{name}": partial(reader.metrics, id_, name, end - LOOK_BACK, end) for name in METRICS},
    }
    of_account: dict[str, Callable[[], object]] = {
        "billing": partial(reader.billing, end - LOOK_BACK, end),
        "catalog": reader.catalog,
        "balance": reader.balance,
        "limits": reader.limits,
    }
    for route, call in (of_endpoint | of_account).items():
        if route not in routes:
            continue
        is_gone = "endpoint" in checks and isinstance(checks["endpoint"].error, errors.NotFoundError)
        if route in of_endpoint and (is_gone or not id_):
            checks[route] = RouteCheck(Finding(route, "skipped", "No endpoint was found to try it on."))
        else:
            checks[route] = _check(route, call)
    return checks


def chosen_endpoint(listing: object) -> str | None:
    def chance_of_a_worker(endpoint: Fields) -> tuple[bool, bool]:
        return bool(endpoint["workers"].number("min")), bool(endpoint["workers"].number("max"))

    listed = [endpoint for endpoint in Fields(listing).each("endpoints") if endpoint.text("id")]
    return max(listed, key=chance_of_a_worker).text("id") if listed else None


def _check(route: str, call: Callable[[], object]) -> RouteCheck:
    try:
        reply = call()
    except _NothingToCheckError as reason:
        return RouteCheck(Finding(route, "skipped", str(reason)))
    except ColdstartError as error:
        return RouteCheck(_failure(route, error), error=error)
    if found := differences(route, reply):
        status = _severity(route) if any(each.is_breaking for each in found) else "warning"
        message = f"The reply differs: {'; '.join(map(str, found))}."
        return RouteCheck(Finding(route, status, message, differences=found), reply)
    lists = [name for name, schema in fields_of(SCHEMAS[route]).items() if isinstance(schema, list)]
    if route != "endpoint" and lists and not Fields(reply).each(lists[0]):
        return RouteCheck(Finding(route, "ok", f"Fine, though it lists no {lists[0]} to check."), reply)
    return RouteCheck(Finding(route, "ok", "Fine."), reply)


def _failure(route: str, error: ColdstartError) -> Finding:
    if isinstance(error, errors.ForbiddenError) and error.grant:
        loss = f", so {_NEEDED_FOR[route]}" if route in _NEEDED_FOR else ""
        return Finding(route, _severity(route), f"The key lacks {error.grant}{loss}.", error.grant)
    if isinstance(error, errors.UnauthorizedError):
        message = f"The key in RUNPOD_API_KEY is wrong, revoked or expired (401): {KEY_EXPIRY}."
        return Finding(route, _severity(route), message)
    return Finding(route, _severity(route), f"{error}.")


def _severity(route: str) -> Status:
    return "warning" if route in OPTIONAL_ROUTES else "failed"


def _health(reader: Reader, endpoint_id: str) -> object:
    transport = reader.transport
    if transport.is_simulated and transport.jobs.url == RunpodSettings().jobs_url:
        raise ColdstartError("api_url is the emulator's and jobs_url is Runpod's: set COLDSTART_JOBS_URL too")
    try:
        return reader.health(endpoint_id)
    except errors.UnauthorizedError as error:
        # The other host took the key. This one also says 401 to a key that is limited to other endpoints.
        message = f"the job host answered 401: the key lacks {Grant.JOBS_READ} for endpoint {endpoint_id}"
        raise errors.ForbiddenError(message, error.status, Grant.JOBS_READ) from None


def _first_log_event(reader: Reader, endpoint_id: str, listing: RouteCheck | None, waits: LogWaits) -> object:
    listed = [worker for worker in Fields(listing and listing.reply).each("workers") if worker.text("id")]
    # A throttled worker may have logged nothing yet.
    listed.sort(key=lambda worker: worker.text("status") == "THROTTLED")
    source = LogSource(endpoint_id, listed[0].raw["id"] if listed else NO_WORKER, SYSTEM)
    with closing(reader.logs(source, BEGINNING)) as stream:
        stream.await_first_event(waits)
    if stream.first_event is not None:
        try:
            return json.loads(stream.first_event)
        except (ValueError, RecursionError):
            return stream.first_event.decode(errors="replace")
    if stream.error and not isinstance(stream.error, errors.NotFoundError):
        raise stream.error
    raise _NothingToCheckError("No worker with a log was found, so the key may or may not read logs.")
