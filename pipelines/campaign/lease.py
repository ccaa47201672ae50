"""The endpoint that a run works on: creating or borrowing it, pausing it, and giving it back."""

import re
import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from bronze.errors import ColdstartError
from bronze.runpod import marks
from bronze.runpod.errors import FateUnknownError, ForbiddenError, NotFoundError, RunpodError
from bronze.runpod.transport import Json
from pipelines.campaign import endpoint_settings, restoring
from pipelines.campaign.connection import RETRY_S, Connection
from pipelines.campaign.endpoint_settings import ONE_WORKER, PAUSED
from pipelines.campaign.journal import campaign_origin, read_histories

MOST_TRIES = 5
LONGEST_STOP_S = 300.0
STOP_POLL_S = 4.0
# Metrics lag by up to 40 s, and go with the endpoint.
METRICS_LAG_S = 45.0
# The API has no conditional write. Of two runs that mark an endpoint within this time, the later one has it.
MARK_SETTLE_S = 4.0
CREATED_NAME = r"coldstart-(.+)-[0-9a-f]{12}"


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
    """Write down how to undo a change, mark the endpoint as ours, and take it out of service."""
    endpoint_id, journal = endpoint["id"], connection.journal
    refuse_if_marked(connection, endpoint)
    original = endpoint_settings.undoing(change, endpoint, secret_names)
    jobs = connection.insist(partial(connection.reader.health, endpoint_id)).get("jobs") or {}
    if jobs.get("inQueue") or jobs.get("inProgress"):
        raise ColdstartError(
            f"endpoint {endpoint_id} was left alone: it has jobs, which pausing it would harm. "
            "Try again when it is out of use"
        )
    mark_id = (journal.history.reservation or {}).get("mark") or uuid.uuid4().hex[:8]
    journal.write(
        "borrowing",
        endpoint_id=endpoint_id,
        original=original,
        written=restoring.digests(original),
        mark=mark_id,
        caller=connection.account.transport.caller,
    )
    latest = read(connection, endpoint_id)
    refuse_if_marked(connection, latest)
    mark = marks.Mark(marks.BORROWED, _holder(connection), mark_id)
    try:
        _patch(connection, endpoint_id, {"name": marks.marked(latest["name"], mark)})
    except ForbiddenError:
        # Nothing was changed, and this key could restore nothing.
        journal.write("released", is_reserved=bool(journal.history.reservation))
        raise
    connection.clock.sleep(MARK_SETTLE_S)
    refuse_if_taken_back(connection)
    pause(connection, endpoint_id)
    if not await_stop(connection, endpoint_id):
        raise not_stopping(endpoint_id)


def _holder(connection: Connection) -> str:
    kind, _, name = connection.journal.origin.partition("/")
    return name if kind == "campaign" else kind


def _marks_of_others(connection: Connection, endpoint: Json) -> list[marks.Mark]:
    history = connection.journal.history
    ours = (history.lease or history.reservation or {}).get("mark")
    return [mark for mark in marks.marks_in(endpoint.get("name")) if mark.id != ours]


def refuse_if_marked(connection: Connection, endpoint: Json) -> None:
    """Another run's settings would be taken for the original, and a lost lake's budget be spent again."""
    for mark in _marks_of_others(connection, endpoint):
        if mark.state == marks.BORROWED:
            raise marks.MarkedError(endpoint["id"], mark)
        if connection.journal.origin == campaign_origin(mark.holder):
            raise ColdstartError(
                f"endpoint {endpoint['id']} is marked {mark}, by a campaign of this name that the lake at "
                f"{connection.journal.lake.storage.location} does not know. Name that campaign's lake with "
                "--lake; or, to start afresh with a new budget, take the mark out of the endpoint's name"
            )


def signs_of_taking_back(connection: Connection, endpoint: Json) -> list[str]:
    """What someone else has changed of the borrowed endpoint."""
    history = connection.journal.history
    signs = [str(setting) for setting in restoring.changed_by_others(history, endpoint)]
    mark_id = (history.lease or {}).get("mark")
    if mark_id and mark_id not in [mark.id for mark in marks.marks_in(endpoint.get("name"))]:
        signs.append("the mark in its name")
    return signs


def refuse_if_taken_back(connection: Connection) -> None:
    """Going on would overwrite what its owner, or another run, has set."""
    endpoint = read(connection, (connection.journal.history.lease or {})["endpoint_id"])
    refuse_if_marked(connection, endpoint)
    if signs := signs_of_taking_back(connection, endpoint):
        raise ColdstartError(
            f"someone has changed {', '.join(signs)} of endpoint {endpoint['id']} while it was borrowed, "
            "so the run has stopped. Run again when the endpoint is free"
        )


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
    record, caller = (
        history.lease or history.open_probe or history.reservation,
        connection.account.transport.caller,
    )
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
    while True:
        connection.clock.sleep(STOP_POLL_S)
        # Before the look, so that the last one is fresh however long the run was suspended.
        is_last = connection.seconds_since(began_at) >= LONGEST_STOP_S
        workers = connection.insist(partial(connection.reader.workers, endpoint_id))["workers"]
        if (has_stopped := not any(map(is_running, workers))) or is_last:
            return has_stopped


def not_stopping(endpoint_id: str) -> ColdstartError:
    return ColdstartError(
        f"a worker of endpoint {endpoint_id} was still running {LONGEST_STOP_S:.0f} s after the endpoint was "
        "paused, and may be billed: check Runpod's console"
    )


def take_metrics(connection: Connection, endpoint_id: str, *, is_hurried: bool) -> None:
    if not is_hurried:
        connection.clock.sleep(METRICS_LAG_S)
    connection.recorder.snapshot(endpoint_id)
    connection.journal.use_lake(connection.recorder.land)


def release(connection: Connection, *, is_hurried: bool, is_reserved: bool = False) -> None:
    """Restore a borrowed endpoint, or delete a created one. Either may be done twice without harm.

    With `is_reserved`, a borrowed endpoint keeps a mark for the campaign's next slot.
    """
    history = connection.journal.history
    if not (lease := history.lease or history.reservation):
        return
    if "mark" in lease or history.is_borrowing:
        try:
            if history.is_borrowing:
                _restore(connection, lease)
            _unmark(connection, lease, is_reserved)
        except NotFoundError:
            connection.say(
                f"Endpoint {lease['endpoint_id']} no longer exists, so there is nothing to restore."
            )
    else:
        try:
            if "endpoint_id" in lease:
                take_metrics(connection, lease["endpoint_id"], is_hurried=is_hurried)
        finally:
            _delete(connection, lease)
    connection.journal.write("released", connection.recorder.land, is_reserved=is_reserved)


def _restore(connection: Connection, lease: Json) -> None:
    endpoint = read(connection, endpoint_id := lease["endpoint_id"])
    if any(mark.state == marks.BORROWED for mark in _marks_of_others(connection, endpoint)):
        connection.say(f"Another run has endpoint {endpoint_id}, so its settings were left alone.")
        return
    change, left = restoring.restoration(connection.journal.history, endpoint)
    # Workers last, so that none starts on our settings, and a full quota holds up nothing else.
    if rest := {key: value for key, value in change.items() if key != "workers"}:
        apply(connection, endpoint_id, rest)
    if "workers" in change:
        apply(connection, endpoint_id, {"workers": change["workers"]})
    connection.recorder.snapshot(endpoint_id)
    but = f", except for {', '.join(map(str, left))}" if left else ""
    connection.say(f"Restored endpoint {endpoint_id}{but}.")
    for setting in left:
        connection.say(restoring.describe_left(setting, lease["original"], endpoint))


def _unmark(connection: Connection, lease: Json, is_reserved: bool) -> None:
    if "mark" not in lease:
        return
    name = read(connection, lease["endpoint_id"])["name"]
    reserved = marks.Mark(marks.RESERVED, _holder(connection), lease["mark"])
    wanted = marks.marked(name, reserved) if is_reserved else marks.unmarked(name, lease["mark"])
    if wanted != name:
        _patch(connection, lease["endpoint_id"], {"name": wanted})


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
