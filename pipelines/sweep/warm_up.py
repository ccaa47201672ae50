"""Before any load: wait for the server, learn its model, and see that it answers this kind of request."""

from collections.abc import Iterator

from bronze.errors import ColdstartError, MisuseError
from pipelines.sweep.client import Client, Listing
from pipelines.sweep.plan import Plan
from pipelines.sweep.reply import Record, Reply
from pipelines.sweep.stopwatch import Stopwatch

_N_REQUESTS = 2
_LEAST_TIMEOUT_S = 60
_RETRY_S = 1
# A load balancer has no queue, so asking again adds no work. Other servers say 503 while they load.
_STILL_STARTING = {"load_balancer": (None, 204, 400, 502, 503, 504), None: (503,), "queue": ()}


async def wait_for_models(client: Client, timeout_s: float, watch: Stopwatch) -> Listing:
    starting = _STILL_STARTING[client.target.endpoint_type]
    while True:
        listing = await client.list_models(watch.real(max(timeout_s - watch.read(), _RETRY_S)))
        if listing.status not in starting:
            return listing
        if watch.read() + _RETRY_S >= timeout_s:
            raise ColdstartError(
                f"{client.target.url} was not ready within {timeout_s:g} s "
                f"({_words(listing.status, listing.complaint)}): look at its logs, or raise --warm-up-timeout"
            )
        await watch.sleep_until(watch.read() + _RETRY_S)


def choose_model(client: Client, listing: Listing, named: str | None) -> str:
    """A server need not list its models, nor all the names that it takes."""
    if listing.status not in (200, 404, 405):
        raise _failure(client, "/models", listing.status, listing.complaint)
    if named:
        return named
    if len(listing.models) == 1:
        return listing.models[0]
    found = client.showable(", ".join(listing.models)) or "no model"
    raise MisuseError(f"{client.target.url}/models lists {found}: check the URL, and name one with --model")


async def send_first_requests(client: Client, plan: Plan, prompts: Iterator[str], watch: Stopwatch) -> None:
    """An engine's first requests are slower than the rest, and are not measured."""
    timeout_s = max(plan.timeout_s, _LEAST_TIMEOUT_S)
    for index in range(_N_REQUESTS):
        reply = Reply(Record(index, 0, 0))
        await client.stream(plan.path, plan.body(next(prompts)), reply, watch, timeout_s)
        if reply.record.error not in (None, "no_tokens"):
            complaint = client.showable(reply.complaint) or reply.record.error
            raise _failure(client, plan.path, reply.record.http_status, complaint)


def _failure(client: Client, path: str, status: int | None, complaint: str) -> ColdstartError:
    if status is None:
        advice = "check the URL, the network and the server"
    elif status in (401, 403):
        is_runpod = client.target.endpoint_id
        advice = "check the key's permissions" if is_runpod else "name its key's variable with --key-env"
    elif 300 <= status < 400:
        advice = "no redirect is followed, so give the URL that it leads to"
    elif "ignore_eos" in complaint:
        advice = "try --allow-early-stop"
    else:
        advice = "check --model, --api, the token counts and the server's log"
    return ColdstartError(
        f"warm-up failed at {client.target.url}{path} ({_words(status, complaint)}), "
        f"so no load was sent: {advice}"
    )


def _words(status: int | None, complaint: str) -> str:
    return ", ".join(str(part) for part in (status, complaint) if part)
