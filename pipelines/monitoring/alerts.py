"""Alerts: one message to a Slack-format webhook when a breach begins, and one when it ends."""

import html
import os
from collections.abc import Sequence
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.breaches import CRASH_LOOP, IDLE_WORKER, KINDS, OBJECTIVE
from pipelines.monitoring.findings import BREACHED, DATA, MET, UNKNOWN, WATCHER, Finding

URL_VARIABLE = "COLDSTART_ALERT_WEBHOOK_URL"
STATE_KEY = "alerts/state.json"
LOCK, LOCK_WAIT_S = "alerts", 60
TIMEOUT_S = 10
HEADINGS = {BREACHED: "Breach", UNKNOWN: "Cannot tell", MET: "Met"}


class AlertState(BaseModel):
    # What has begun and not ended, by its key.
    open: dict[str, Finding] = {}
    # Messages not yet delivered, oldest first.
    outbox: list[str] = []


def webhook_url() -> str | None:
    url = os.environ.get(URL_VARIABLE, "").strip()
    try:
        is_valid = not url or (urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname))
    except ValueError:
        is_valid = False
    if not is_valid:
        raise MisuseError(f"{URL_VARIABLE} must be a URL that starts with https:// or http://")
    return url or None


def send_alerts(lake: Lake, findings: Sequence[Finding], url: str) -> tuple[int, str | None]:
    """Returns how many messages were delivered, and why the rest were not."""
    prefix = "[SIMULATED] " * bool(lake.ledger.is_simulated())
    with lake.storage.lock(LOCK, LOCK_WAIT_S):
        state, n_sent = _read_state(lake), 0
        if messages := advance(state.open, findings):
            state.outbox += [prefix + message for message in messages]
            lake.storage.put(STATE_KEY, state.model_dump_json().encode())
        while state.outbox:
            if fault := _post(url, state.outbox[0]):
                return n_sent, f"{fault}. Messages kept for the next check: {len(state.outbox):,}."
            del state.outbox[0]
            n_sent += 1
            lake.storage.put(STATE_KEY, state.model_dump_json().encode())
    return n_sent, None


def advance(told: dict[str, Finding], findings: Sequence[Finding]) -> list[str]:
    """Updates `told`, and returns the news. Findings come worst first."""
    latest = {finding.key: finding for finding in reversed(findings)}
    failing = {finding.kind for finding in findings if finding.state != MET}
    is_watch_lost = WATCHER in failing or any(f.kind == IDLE_WORKER and f.state == UNKNOWN for f in findings)
    # Losing sight of a breach does not end it.
    unseen = {*KINDS, WATCHER} if DATA in failing else {CRASH_LOOP, IDLE_WORKER} if is_watch_lost else ()
    messages = []
    for key, was in list(told.items()):
        if key in latest and latest[key].state == MET and (was.kind == WATCHER or was.kind not in unseen):
            messages.append(f"Resolved: {latest[key].message}")
        elif key not in latest and was.kind not in unseen:
            is_dropped = was.kind in (OBJECTIVE, WATCHER) and was.state == BREACHED
            messages.append(f"{'No longer checked' if is_dropped else 'Resolved'}. It was: {was.message}")
        else:
            continue
        del told[key]
    for key, found in reversed(latest.items()):
        if found.state != MET and (key not in told or (told[key].state, found.state) == (UNKNOWN, BREACHED)):
            told[key] = found
            messages.append(f"{HEADINGS[found.state]}: {found.message}")
    return messages


def _read_state(lake: Lake) -> AlertState:
    try:
        return AlertState.model_validate_json(lake.storage.get(STATE_KEY) or b"{}")
    except ValidationError:
        raise ColdstartError(
            f"{STATE_KEY} in {lake.storage.location} is damaged: delete it, and open breaches are told again"
        ) from None


def _post(url: str, message: str) -> str | None:
    """The fault, if any. An error's own text and the reply's body can hold the URL, and are left out."""
    import requests  # Only here: importing it adds an exit handler to the host.

    # Slack takes <…> for a mention or a link.
    body = {"text": html.escape(message, quote=False), "mrkdwn": False}
    try:
        with requests.post(url, json=body, timeout=TIMEOUT_S, allow_redirects=False, stream=True) as reply:
            return None if reply.status_code // 100 == 2 else f"The webhook answered {reply.status_code}"
    except (requests.RequestException, ValueError) as error:
        return f"The webhook could not be reached ({type(error).__name__})"
