"""The endpoint that a run works on: creating or borrowing it, pausing it, and giving it back."""

import re
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from bronze.errors import ColdstartError
from bronze.runpod.errors import FateUnknownError, ForbiddenError, NotFoundError, RunpodError
from bronze.runpod.transport import Json
from pipelines.campaign import endpoint_settings
from pipelines.campaign.connection import RETRY_S, Connection
from pipelines.campaign.endpoint_settings import ONE_WORKER, PAUSED
from pipelines.campaign.journal import read_histories

MOST_TRIES = 5
LONGEST_STOP_S = 300.0
STOP_POLL_S = 4.0
# Metrics lag by up to 40 s, and go with the endpoint.
METRICS_LAG_S = 45.0


class SettingsError(ColdstartError):
    """The endpoint does not have the settings that it was given."""


class QuotaError(ColdstartError):
    """The account has no room for another worker."""


def is_running(worker: Json) -> bool:
    """Bare slots stay listed, so the list need never empty."""
    status = worker.get("status")
    return status in ("RUNNING", "INITIALIZING") or (
        status == "IDLE" and worker.get("uptimeSeconds") is not None
    )


def create(connection: Connection, prefix: str, body: Callable[[str], Json]) -> Json:
    """The endpoint that an earlier slot left paused, or else a new one."""
    journal = connection.journal
    if not journal.history.lease:
        _refuse_namesake(connection, prefix)
        journal.write(
            "creating", name=f"{prefix}-{uuid.uuid4().hex[:12]}", caller=connection.account.transport.caller
        )
    lease = journal.history.lease or {}
    if "endpoint_id" in lease:
        with suppress(NotFoundError):
            return read(connection, lease["endpoint_id"])
    for _ in range(MOST_TRIES):
        if found := _named(connection, lease["name"]):
            journal.write("created", endpoint_id=found[0]["id"])
            return found[0]
        try:
            made = connection.insist(partial(connection.control.create_endpoint, body(lease["name"])))
        except FateUnknownError:
            connection.clock.sleep(RETRY_S)
        else:
            journal.write("created", endpoint_id=made["id"])
            return made
    raise ColdstartError(
        f"Runpod gave no clear answer to {MOST_TRIES} tries to create an endpoint: try later"
    )


def _refuse_namesake(connection: Connection, prefix: str) -> None:
    """A scheduled run that has lost its lake would start afresh each time, with the whole budget."""
    for endpoint in connection.insist(connection.reader.endpoints)["endpoints"]:
        if re.fullmatch(rf"{re.escape(prefix)}-[0-9a-f]{{12}}", endpoint.get("name") or ""):
            raise ColdstartError(
                f"endpoint {endpoint['name']} belongs to a campaign of this name that the lake at "
                f"{connection.journal.lake.storage.location} does not know. Name that campaign's lake with "
                "--lake; or, to start afresh with a new budget, delete the endpoint or take another name"
            )


def borrow(connection: Connection, endpoint: Json, change: Json, secret_names: Collection[str] = ()) -> None:
    """Write down how to undo a change, then take the endpoint out of service."""
    endpoint_id = endpoint["id"]
    original = endpoint_settings.undoing(change, endpoint, secret_names)
    jobs = connection.insist(partial(connection.reader.health, endpoint_id)).get("jobs") or {}
    if jobs.get("inQueue") or jobs.get("inProgress"):
        raise ColdstartError(
            f"endpoint {endpoint_id} was left alone: it has jobs, which pausing it would harm. "
            "Try again when it is out of use"
        )
    connection.journal.write(
        "borrowing", endpoint_id=endpoint_id, original=original, caller=connection.account.transport.caller
    )
    try:
        pause(connection, endpoint_id)
    except ForbiddenError:
        # Nothing was changed, and this key could restore nothing.
        connection.journal.write("released")
        raise
    if not await_stop(connection, endpoint_id):
        raise not_stopping(endpoint_id)


def refuse_if_held(connection: Connection, endpoint_id: str) -> None:
    """What another run has changed and not restored would be taken for the original."""
    for origin, history in read_histories(connection.journal.lake).items():
        held = [record.get("endpoint_id") for record in (history.lease, history.open_probe) if record]
        if origin != connection.journal.origin and endpoint_id in held:
            raise ColdstartError(
                f"{origin.replace('/', ' ')} has not let go of endpoint {endpoint_id}: "
                "run `coldstart campaign stop` first"
            )


def refuse_other_account(connection: Connection) -> None:
    """To another account's key our endpoint looks deleted, and the journal would be closed over it."""
    history = connection.journal.history
    record, caller = history.lease or history.open_probe, connection.account.transport.caller
    if not record or record.get("caller", caller) == caller:
        return
    if "endpoint_id" in record:
        with suppress(NotFoundError):
            read(connection, record["endpoint_id"])
            return
    elif _named(connection, record["name"]):
        return
    raise ColdstartError(
        f"endpoint {record.get('endpoint_id') or record['name']} was taken with another key, and this key's "
        "account does not have it. Set RUNPOD_API_KEY to a key of that account; or, if you know that the "
        "endpoint is deleted, run `coldstart campaign stop --assume-deleted`"
    )


def read(connection: Connection, endpoint_id: str) -> Json:
    return connection.insist(partial(connection.reader.endpoint, endpoint_id))


def apply(connection: Connection, endpoint_id: str, change: Json) -> Json:
    """Make a change and read it back."""
    current = read(connection, endpoint_id) if "env" in change else {}
    body = endpoint_settings.patch_body(change, current)
    _patch(connection, endpoint_id, body)
    for _ in range(MOST_TRIES):
        endpoint = read(connection, endpoint_id)
        if not (wrong := endpoint_settings.differences(body, endpoint)):
            return endpoint
        connection.clock.sleep(RETRY_S)
    raise SettingsError(f"{', '.join(wrong)} of endpoint {endpoint_id} did not read back as set")


def pause(connection: Connection, endpoint_id: str) -> None:
    _patch(connection, endpoint_id, {"workers": PAUSED})


def unpause(connection: Connection, endpoint_id: str) -> None:
    endpoint = _patch(connection, endpoint_id, {"workers": ONE_WORKER})
    connection.recorder.capture.keep("endpoint", endpoint_id, endpoint)


def await_stop(connection: Connection, endpoint_id: str) -> bool:
    """Whether the workers of a paused endpoint were seen to go."""
    began_at = connection.clock.now()
    while connection.seconds_since(began_at) < LONGEST_STOP_S:
        connection.clock.sleep(STOP_POLL_S)
        workers = connection.insist(partial(connection.reader.workers, endpoint_id))["workers"]
        if not any(map(is_running, workers)):
            return True
    return False


def not_stopping(endpoint_id: str) -> ColdstartError:
    return ColdstartError(
        f"a worker of endpoint {endpoint_id} was still running {LONGEST_STOP_S:.0f} s after the endpoint was "
        "paused, and may be billed: check Runpod's console"
    )


def take_metrics(connection: Connection, endpoint_id: str, *, is_hurried: bool) -> None:
    if not is_hurried:
        connection.clock.sleep(METRICS_LAG_S)
    connection.recorder.snapshot(endpoint_id)
    connection.recorder.land()


def release(connection: Connection, *, is_hurried: bool) -> None:
    """Restore a borrowed endpoint, or delete a created one. Either may be done twice without harm."""
    if not (lease := connection.journal.history.lease):
        return
    if connection.journal.history.is_borrowing:
        _restore(connection, lease["endpoint_id"], lease["original"])
    else:
        try:
            if "endpoint_id" in lease:
                take_metrics(connection, lease["endpoint_id"], is_hurried=is_hurried)
        finally:
            _delete(connection, lease)
    connection.journal.write("released", connection.recorder.land)


def _restore(connection: Connection, endpoint_id: str, original: Json) -> None:
    try:
        # Workers last, so that none starts on our settings, and a full quota holds up nothing else.
        if rest := {key: value for key, value in original.items() if key != "workers"}:
            apply(connection, endpoint_id, rest)
        apply(connection, endpoint_id, {"workers": original["workers"]})
    except NotFoundError:
        connection.say(f"Endpoint {endpoint_id} no longer exists, so there is nothing to restore.")
        return
    connection.recorder.snapshot(endpoint_id)
    connection.say(f"Restored endpoint {endpoint_id}.")


def _delete(connection: Connection, lease: Json) -> None:
    # By name too: a create whose reply was lost may have made one whose id we never learned.
    ids = [lease.get("endpoint_id"), *(endpoint["id"] for endpoint in _named(connection, lease["name"]))]
    for endpoint_id in dict.fromkeys(filter(None, ids)):
        for _ in range(MOST_TRIES):
            connection.insist(partial(connection.control.delete_endpoint, endpoint_id))
            try:
                read(connection, endpoint_id)
            except NotFoundError:
                break
            connection.clock.sleep(RETRY_S)
        else:
            raise ColdstartError(f"endpoint {endpoint_id} is still there after being deleted")
        connection.say(f"Deleted endpoint {endpoint_id}.")


def _named(connection: Connection, name: str) -> list[Json]:
    return [e for e in connection.insist(connection.reader.endpoints)["endpoints"] if e.get("name") == name]


def _patch(connection: Connection, endpoint_id: str, body: Json) -> Json:
    try:
        return connection.insist(partial(connection.control.patch_endpoint, endpoint_id, body))
    except RunpodError as error:
        if error.status == 400 and "quota" in str(error):
            raise QuotaError(
                f"the account's worker quota has no room for endpoint {endpoint_id}. "
                f"Lower another endpoint's max workers, and run again. {error}"
            ) from None
        raise
