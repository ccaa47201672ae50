"""A request to a load-balancer endpoint. There is no queue to report a delay, so the client times it.

The delay runs from the first ping, which wakes a worker, to the first that is answered 200.
"""

from contextlib import closing

import requests
import urllib3

from bronze.runpod.errors import ForbiddenError, UnauthorizedError
from bronze.runpod.transport import CONNECT_TIMEOUT_S
from bronze.simulated import SIMULATED_HEADER
from pipelines.campaign.attempt import Attempt, submitted_at, waited_too_long
from pipelines.campaign.boot_watch import GivenUpError
from pipelines.campaign.connection import RETRY_S, Connection
from pipelines.campaign.lease import is_running
from pipelines.campaign.money import LOAD_BALANCER_HOLD_S, LONGEST_UNPAUSE_S

WORKER_HEADER = "X-Runpod-Worker-Id"


def run_request(connection: Connection, attempt: Attempt, path: str, health_path: str) -> None:
    """Fills in the attempt's row. Raises `GivenUpError` unless a worker answers."""
    base = connection.account.load_balancer_url.replace("{endpoint_id}", attempt.endpoint_id)
    attempt.row["submitted_at"] = connection.clock.now().isoformat()
    attempt.write_ahead(attempt.row)
    attempt.row["status"] = "IN_QUEUE"
    with closing(connection.account.transport.new_session()) as http:
        _ping_until_ready(connection, attempt, http, f"{base}/{health_path.lstrip('/')}")
        attempt.row.update(status="IN_PROGRESS", delay_s=_elapsed_s(connection, attempt))
        try:
            _send(connection, attempt, http, base + path)
        except (OSError, urllib3.exceptions.HTTPError):
            raise GivenUpError("fate_unknown", "the reply did not come, or broke off") from None
        finally:
            # The last read may begin just inside the limit, and wait as long again.
            attempt.watch.presence.confirm(CONNECT_TIMEOUT_S + 2 * attempt.execution_s)


def _ping_until_ready(connection: Connection, attempt: Attempt, http: requests.Session, url: str) -> None:
    began_at = connection.clock.now()
    while True:
        attempt.watch.presence.confirm()
        sent_at = connection.clock.local_now()
        try:
            reply = http.get(url, timeout=(CONNECT_TIMEOUT_S, LOAD_BALANCER_HOLD_S + 5))
        except requests.RequestException:
            status, text = None, ""
        else:
            status, text = reply.status_code, reply.text
            # An emulator's clock may have run far ahead of ours during a held ping.
            if SIMULATED_HEADER in reply.headers:
                connection.account.transport.follow_date(reply, sent_at)
        attempt.watch.presence.confirm(CONNECT_TIMEOUT_S + LOAD_BALANCER_HOLD_S + 10)
        if status == 200:
            return
        if status in (401, 403):
            attempt.write_ahead(None)
            refusal = UnauthorizedError if status == 401 else ForbiddenError
            raise refusal(f"the load balancer answered {status}: check the key and its permissions", status)
        is_refused = status == 429 or (attempt.follows_pause and "no workers available" in text)
        is_early = connection.seconds_since(began_at) < LONGEST_UNPAUSE_S
        if is_refused and is_early and not any(map(is_running, attempt.watch.look())):
            # The ping woke nothing, so the cold start has not begun.
            connection.clock.sleep(RETRY_S)
            attempt.row["submitted_at"] = connection.clock.now().isoformat()
            continue
        if _elapsed_s(connection, attempt) >= attempt.wait_s:
            raise waited_too_long(attempt.wait_s, attempt.watch.why_waiting())
        attempt.watch.check(is_waiting=True)
        connection.rest()


def _send(connection: Connection, attempt: Attempt, http: requests.Session, url: str) -> None:
    row, timeout = attempt.row, (CONNECT_TIMEOUT_S, attempt.execution_s)
    with http.post(url, json=attempt.input, stream=True, timeout=timeout) as reply:
        row["worker_id"] = reply.headers.get(WORKER_HEADER) or None
        is_streamed = reply.ok and "text/event-stream" in reply.headers.get("Content-Type", "")
        while chunk := reply.raw.read1(1 << 16, decode_content=True):
            if is_streamed and b"data:" in chunk:
                row.setdefault("ttft_s", _elapsed_s(connection, attempt))
            if _elapsed_s(connection, attempt) - row["delay_s"] > attempt.execution_s:
                raise GivenUpError("overran", f"the reply had not ended after {attempt.execution_s:.0f} s")
    row["wall_s"] = _elapsed_s(connection, attempt)
    row["execution_s"] = round(row["wall_s"] - row["delay_s"], 3)
    row["status"] = "COMPLETED" if reply.status_code < 300 else "FAILED"
    if row["status"] == "FAILED":
        row["error"] = f"the load balancer answered {reply.status_code}"


def _elapsed_s(connection: Connection, attempt: Attempt) -> float:
    return round(connection.seconds_since(submitted_at(attempt.row)), 3)
