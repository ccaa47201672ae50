"""Checks the account itself for what campaigns have left there, and for what is billing."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from bronze.runpod.errors import NotFoundError, RunpodError
from bronze.runpod.marks import BORROWED, marks_in
from bronze.runpod.reader import Reader
from bronze.runpod.transport import Json
from pipelines.campaign.journal import History
from pipelines.campaign.lease import CREATED_NAME, is_running


@dataclass(frozen=True)
class Leftover:
    endpoint_id: str
    description: str
    # False for what a campaign keeps between its slots.
    is_harmful: bool


def find_leftovers(reader: Reader, ignored_ids: Collection[str] = ()) -> list[Leftover]:
    """Of any campaign, whatever its lake."""
    found = []
    for endpoint in reader.endpoints()["endpoints"]:
        id_, name = endpoint["id"], endpoint.get("name") or ""
        if id_ in ignored_ids:
            continue
        for mark in marks_in(name):
            is_borrowed = mark.state == BORROWED
            steps = "stop its workers, check its settings against its releases, and " * is_borrowed
            text = (
                f'Endpoint {id_} is marked {mark}. By hand: {steps}take the mark out of its name, "{name}".'
            )
            found.append(Leftover(id_, text, is_borrowed))
        if created := re.fullmatch(CREATED_NAME, name):
            is_live = endpoint["workers"]["max"] > 0 or _has_worker(reader, id_)
            state = "may be billing" if is_live else "is paused"
            text = f"Endpoint {id_} ({name}) of campaign {created[1]} {state}. By hand: delete it."
            found.append(Leftover(id_, text, is_live))
    return found


def _has_worker(reader: Reader, endpoint_id: str) -> bool:
    try:
        return any(map(is_running, reader.workers(endpoint_id)["workers"]))
    except NotFoundError:
        return False


def describe_billing(reader: Reader) -> str:
    """Never raises for a failed call, and never takes one for an all-clear."""
    try:
        rate = reader.spending().spend_usd_per_hour
    except RunpodError as error:
        return f"Could not read the spend rate, so check in Runpod's console that nothing bills: {error}"
    account = "The simulated account" if reader.transport.is_simulated else "The account"
    if not rate:
        return f"{account}'s spend rate is $0 an hour: nothing is billing."
    amount = f"${rate:.2f}" if rate >= 0.01 else "under $0.01"
    return (
        f"{account} is still billing {amount} an hour. That counts all its endpoints, Pods and storage: "
        "`coldstart doctor` lists the running workers."
    )


def steps_by_hand(history: History) -> str:
    """What to do in Runpod's console where a run cannot be cleaned up."""
    lease: Json = history.lease or history.reservation or {}
    endpoint_id = (history.open_probe or lease).get("endpoint_id")
    if lease.get("event") == "creating":
        return f"By hand, in Runpod's console: delete endpoint {endpoint_id or lease['name']}."
    steps = []
    if history.open_probe:
        may_pause = history.open_probe["may_pause"]
        steps.append(
            "set max workers to 0 until its workers have gone" if may_pause else "end any worker that hangs"
        )
    if "original" in lease:
        steps.append(f"put back these settings (null: remove it): {json.dumps(lease['original'])}")
    if "mark" in lease:
        steps.append("take the [... by coldstart ...] mark out of its name")
    return f"By hand, in Runpod's console, on endpoint {endpoint_id}: {'; '.join(steps)}."
