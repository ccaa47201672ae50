"""One probe, from its first change to the commit that lands it, and the closing of one cut short."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from bronze.errors import ColdstartError
from bronze.observation import Kind, Observation
from bronze.runpod.errors import EndpointPausedError, ForbiddenError, NotFoundError, RunpodError
from bronze.runpod.transport import Json
from pipelines.campaign import lease, load_balancer, money, queue_job, restoring
from pipelines.campaign.absence import AbsentError
from pipelines.campaign.attempt import (
    LOAD_BALANCER_INPUT,
    QUEUE_INPUT,
    Attempt,
    give_up,
    submitted_at,
    with_nonce,
)
from pipelines.campaign.boot_watch import BootWatch, GivenUpError, is_billed
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.connection import Connection
from pipelines.campaign.endpoint_settings import is_load_balancer
from pipelines.campaign.file import Job, Limits
from pipelines.campaign.schedule import Step

IDLE_LOOK_S = 30.0
SET_ASIDE = "set_aside"


@dataclass(frozen=True)
class Order:
    probe_id: str
    cell: str
    steps: Sequence[Step]
    job: Job
    limits: Limits
    # Columns that all of its requests share.
    labels: Json
    # Applied to the paused endpoint. With None the endpoint is neither changed nor paused.
    change: Json | None
    usd_per_hour: float
    worst_usd: float
    # What is left of the budget.
    allowance_usd: float


class Prober:
    def __init__(self, connection: Connection, catalog: Catalog, endpoint: Json, order: Order) -> None:
        self._connection, self._catalog, self._order = connection, catalog, order
        self._endpoint, self._endpoint_id = endpoint, endpoint["id"]
        self._meter = money.Meter(
            connection.clock, order.usd_per_hour, connection.clock.now(), is_shared=order.change is None
        )
        self._watch = BootWatch(connection, endpoint["id"], order.limits, self._meter, order.allowance_usd)
        self.requests: list[Json] = []

    def run(self) -> Json:
        """Returns the `probe_finished` record. After an exception, call `finish_interrupted`."""
        connection, order = self._connection, self._order
        evidence: Json = {}
        if connection.journal.history.is_borrowing and order.change:
            lease.refuse_if_taken_back(connection)
            evidence["written"] = restoring.digests(order.change)
            if (counts := _job_counts(connection, self._endpoint_id)) is not None:
                # The counters lag, so the last probe's jobs may be still to come.
                evidence["most_jobs_ended"] = counts[0] + 2 * len(order.steps)
        connection.journal.write(
            "probe_started",
            probe_id=order.probe_id,
            cell=order.cell,
            endpoint_id=self._endpoint_id,
            is_load_balancer=is_load_balancer(self._endpoint),
            may_pause=order.change is not None,
            usd_per_hour=order.usd_per_hour,
            worst_usd=order.worst_usd,
            caller=connection.account.transport.caller,
            **evidence,
        )
        try:
            failure = self._measure()
        except AbsentError as absence:
            return self._set_aside(str(absence))
        except ForbiddenError:
            if (connection.journal.history.open_probe or {}).get("pending"):
                self._set_aside("the key was refused")
            raise
        if order.change:
            with suppress(NotFoundError):
                lease.pause(connection, self._endpoint_id)
        # A worker that is not paused is billed on until its idle timeout.
        idle_s = 0 if order.change else self._endpoint["workers"].get("idleTimeout") or 0
        most_usd = self._meter.usd(after_s=idle_s + lease.LONGEST_STOP_S)
        has_stopped = _drain(connection, self.requests, is_paused=order.change is not None)
        usd = self._meter.usd(after_s=idle_s)
        _land(connection, self.requests, min(usd, most_usd) if has_stopped else usd, failure)
        if not has_stopped:
            raise lease.not_stopping(self._endpoint_id)
        return connection.journal.history.finished[order.probe_id]

    def _measure(self) -> GivenUpError | None:
        failure = None
        try:
            self._set_up()
            for index, step in enumerate(self._order.steps):
                self._send(index, step)
        except GivenUpError as reason:
            failure = reason
            if self.requests and self.requests[-1]["intent"] == "warm":
                failure = GivenUpError(
                    reason.cause, f"the cold start succeeded, but not the warm job after it: {reason.detail}"
                )
        self._watch.presence.confirm()
        self._learn_placement()
        return failure

    def _set_aside(self, reason: str) -> Json:
        """Close the probe from its journal, as after a crash: what was timed since cannot be trusted."""
        history = self._connection.journal.history
        failure = GivenUpError(SET_ASIDE, reason)
        self.requests, spent_usd = [], history.spent_usd
        if _close(self._connection, failure):
            raise ColdstartError(
                f"{reason}, and endpoint {self._endpoint_id} is now in use, so the run has stopped"
            )
        # One that had sent nothing does not count as finished.
        return {"usd": history.spent_usd - spent_usd, "cause": SET_ASIDE, "failure": str(failure)}

    def _set_up(self) -> None:
        connection, change = self._connection, self._order.change
        if change is None:
            connection.recorder.endpoint(self._endpoint_id)
            return
        try:
            self._endpoint = lease.apply(connection, self._endpoint_id, change)
        except (RunpodError, lease.SettingsError) as error:
            if isinstance(error, RunpodError) and error.status not in (400, 422):
                raise
            if isinstance(error, lease.SettingsError):
                # What Runpod made of our values is our doing too, and must be restored.
                written = restoring.digests(change, lease.read(connection, self._endpoint_id))
                connection.journal.write("jobs", requests=[], pending=None, usd=0, written=written)
            raise GivenUpError("settings", str(error)) from None
        lease.unpause(connection, self._endpoint_id)

    def _send(self, index: int, step: Step) -> None:
        order, is_balanced = self._order, is_load_balancer(self._endpoint)
        row: Json = order.labels | {
            "endpoint_id": self._endpoint_id,
            "endpoint_type": "load_balancer" if is_balanced else "queue",
            "probe_id": f"{order.probe_id}.{index}" if step.idle_gap_s else order.probe_id,
            "intent": step.intent,
            "cold_method": step.cold_method,
            "idle_gap_s": self._idle(step.idle_gap_s) if step.idle_gap_s else None,
        }
        job_input = order.job.input or (LOAD_BALANCER_INPUT if is_balanced else QUEUE_INPUT)
        attempt = Attempt(
            self._endpoint_id,
            row,
            with_nonce(job_input, f"{index}/{order.probe_id}"),
            money.longest_wait_s(step, order.limits),
            order.limits.execution_s,
            step.cold_method == "forced",
            self._watch,
            self._write_ahead,
        )
        self._watch.presence.confirm()
        self._watch.begin_job()
        try:
            if is_balanced:
                health_path = (self._endpoint.get("env") or {}).get("HEALTH_CHECK_PATH", "/ping")
                load_balancer.run_request(self._connection, attempt, order.job.path, health_path)
            else:
                queue_job.run_job(self._connection, attempt)
        except GivenUpError as reason:
            give_up(row, reason, self._connection.clock.now())
            self.requests.append(row)
            raise
        self.requests.append(row)
        if row["status"] != "COMPLETED":
            raise GivenUpError("job_failed", row.get("error") or row["status"])

    def _write_ahead(self, pending: Json | None) -> None:
        # The meter runs on through a sleep that has not been noticed yet.
        usd = (
            self._meter.usd()
            if self._watch.presence.is_unbroken
            else min(self._meter.usd(), self._order.worst_usd)
        )
        self._connection.journal.write("jobs", requests=self.requests, pending=pending, usd=usd)

    def _idle(self, gap_s: float) -> float:
        """Leave the endpoint alone from the end of its last job. Returns the gap that it really had."""
        last, connection = self.requests[-1], self._connection
        took_s = last["delay_s"] + last["execution_s"] if {"delay_s", "execution_s"} <= last.keys() else None
        ended_at = submitted_at(last) + timedelta(seconds=last["wall_s"] if took_s is None else took_s)
        self._write_ahead(None)
        self._learn_placement()
        while (left_s := gap_s - connection.seconds_since(ended_at)) > IDLE_LOOK_S * 1.5:
            connection.clock.sleep(IDLE_LOOK_S)
            self._watch.check(is_waiting=False)
        connection.clock.sleep(left_s)
        return round(connection.seconds_since(ended_at), 3)

    def _learn_placement(self) -> None:
        """A worker is listed with its GPU, and keeps its container's lines, only while it has a container."""
        if not self.requests:
            return
        self._watch.look()
        last = self.requests[-1]
        if last.get("status") == "COMPLETED" and last.get("worker_id"):
            self._watch.await_last_lines(last["worker_id"], last.get("job_id"))
        for row in self.requests:
            if worker := self._watch.workers.get(row.get("worker_id") or ""):
                price = self._catalog.usd_per_hour(worker["gpuTypeId"])
                row["gpu"], row["data_center"] = worker["gpuTypeId"], worker.get("dataCenterId")
                row["usd_per_hour"] = price and price * row["gpu_count"]


def finish_interrupted(connection: Connection) -> None:
    """Stop what the journal's open probe left running, and land what it had. Nothing is sent again."""
    if probe := connection.journal.history.open_probe:
        _close(connection, GivenUpError("interrupted", "the run ended before the probe did"))
        connection.say(f"Closed probe {probe['probe_id']}, which was cut short.")


def _close(connection: Connection, reason: GivenUpError) -> bool:
    """Returns whether the endpoint was found in use by others."""
    probe = connection.journal.history.open_probe or {}
    endpoint_id, requests = probe["endpoint_id"], list(probe["requests"])
    if row := probe["pending"]:
        requests.append(row)
        _account_for(connection, endpoint_id, row, reason)
    workers = connection.recorder.attach(endpoint_id)
    if workers is None and isinstance(connection.recorder.capture.last_error, NotFoundError):
        workers = []
    connection.recorder.finish_logs()
    use = _use_by_others(connection, probe)
    is_paused = probe["may_pause"] and not use
    if is_paused:
        with suppress(NotFoundError):
            # First, since this is what stops the bill, and the job host may be the one that is down.
            lease.pause(connection, endpoint_id)
    has_stopped = _drain(connection, requests, is_paused=is_paused)
    meter = money.Meter(
        connection.clock, probe["usd_per_hour"], datetime.fromisoformat(probe["at"]), probe["usd"]
    )
    # With no worker up, the job's ttl and the idle timeout ended the spending, however long ago that was.
    has_ended = workers is not None and not any(map(is_billed, workers))
    usd = meter.usd()
    if has_ended or not is_paused:
        usd = min(usd, probe["worst_usd"] if requests else 0)
    _land(connection, requests, usd, reason if requests else None)
    if use:
        running = ", ".join(worker["id"] for worker in workers or () if is_billed(worker))
        advice = f" Running there: {running}. If the probe's worker hangs, end it in Runpod's console."
        connection.say(f"Endpoint {endpoint_id} was not paused, because {use}.{advice if running else ''}")
    if not has_stopped:
        raise lease.not_stopping(endpoint_id)
    return bool(use)


def _job_counts(connection: Connection, endpoint_id: str) -> tuple[int, int] | None:
    """How many jobs have ended, and how many have not. None if the job host does not say."""
    with suppress(RunpodError):
        jobs = connection.reader.health(endpoint_id).get("jobs") or {}
        completed, failed, queued, running = (
            jobs.get(name) or 0 for name in ("completed", "failed", "inQueue", "inProgress")
        )
        return completed + failed, queued + running
    return None


def _use_by_others(connection: Connection, probe: Json) -> str | None:
    """Why pausing the borrowed endpoint could now harm someone, if it could."""
    if not connection.journal.history.is_borrowing:
        return None
    with suppress(NotFoundError):
        if signs := lease.signs_of_taking_back(connection, lease.read(connection, probe["endpoint_id"])):
            return f"someone has changed {', '.join(signs)}"
    n_ended, n_open = _job_counts(connection, probe["endpoint_id"]) or (0, 0)
    n_ours = int(_left_of_ttl_s(connection, probe) > 0)
    if n_open > n_ours or n_ended > probe.get("most_jobs_ended", n_ended):
        return "it has had jobs that are not the probe's"
    return None


def _account_for(connection: Connection, endpoint_id: str, row: Json, reason: GivenUpError) -> None:
    is_set_aside, found = reason.cause == SET_ASIDE, dict(row)
    if "job_id" not in row:
        unknown = "fate_unknown: the run ended while this request may have been on its way"
        row["error"] = str(reason) if is_set_aside else unknown
        return
    with suppress(RunpodError):
        queue_job.refresh(connection, endpoint_id, found)
    if found["status"] in queue_job.FINAL:
        # Runpod's timings hold, but no timer of ours was running when it ended.
        row |= found | {"wall_s": None}
    elif is_set_aside:
        row |= {"status": None, "error": str(reason)}
    elif "wall_s" not in found:
        row |= {
            "status": None,
            "error": "interrupted: the run ended, and the job's result was gone by the next",
        }
    else:
        row |= found
        give_up(row, GivenUpError("interrupted", "the run ended before the job did"), connection.clock.now())


def _drain(connection: Connection, requests: Sequence[Json], *, is_paused: bool) -> bool:
    """Leave no job of the open probe behind and, on a paused endpoint, no worker. False if one stays."""
    probe = connection.journal.history.open_probe or {}
    endpoint_id = probe["endpoint_id"]
    loose = [row for row in requests if row.get("status") != "COMPLETED" and not probe["is_load_balancer"]]
    are_cancelled = [_cancel(connection, endpoint_id, row) for row in loose]
    if not is_paused:
        return True
    try:
        # A job whose id we never learned would otherwise wake the next probe's worker, or the owner's.
        if not all(are_cancelled):
            _empty_queue(connection, probe)
        return lease.await_stop(connection, endpoint_id)
    except NotFoundError:
        return True


def _cancel(connection: Connection, endpoint_id: str, row: Json) -> bool:
    if "job_id" not in row:
        return False
    try:
        connection.insist(partial(connection.control.cancel, endpoint_id, row["job_id"]))
    except RunpodError as error:
        return isinstance(error, NotFoundError)
    return True


def _left_of_ttl_s(connection: Connection, probe: Json) -> float:
    """No ttl outlasts the probe's worst case. What is queued after that is the owner's."""
    worst_s: float = probe["worst_usd"] / probe["usd_per_hour"] * 3600
    return worst_s - connection.seconds_since(datetime.fromisoformat(probe["at"]))


def _empty_queue(connection: Connection, probe: Json) -> None:
    if _left_of_ttl_s(connection, probe) <= 0:
        return
    try:
        connection.insist(partial(connection.control.purge_queue, probe["endpoint_id"]))
    except EndpointPausedError:
        # Whether a paused endpoint takes a purge is not known.
        connection.clock.sleep(_left_of_ttl_s(connection, probe))


def _land(connection: Connection, requests: Sequence[Json], usd: float, failure: GivenUpError | None) -> None:
    journal = connection.journal
    probe = journal.history.open_probe or {}
    connection.recorder.finish_logs()
    _forget_retired_workers(connection, probe["endpoint_id"])

    def commit(record: Sequence[Observation]) -> None:
        stored: list[Observation] = []
        if requests:
            known = ({name: value for name, value in row.items() if value is not None} for row in requests)
            text = connection.account.transport.without_key("".join(json.dumps(row) + "\n" for row in known))
            now = connection.clock.now()
            stored.append(
                journal.lake.store(Kind.REQUESTS, text.encode(), origin=journal.origin, observed_at=now)
            )
        connection.recorder.land([*stored, *record])

    journal.write(
        "probe_finished",
        commit,
        probe_id=probe["probe_id"],
        cell=probe["cell"],
        is_done=bool(requests or failure),
        usd=usd,
        cause=failure and failure.cause,
        failure=failure and connection.account.transport.without_key(str(failure)),
    )


def _forget_retired_workers(connection: Connection, endpoint_id: str) -> None:
    """Each probe has new workers, and every commit would carry the log cursors of all the old ones."""
    cursors = connection.recorder.capture.cursors
    if listing := connection.recorder.listings.get(endpoint_id):
        listed = {worker["id"] for worker in listing.workers}
        for name in cursors.names(f"logs/{endpoint_id}/"):
            if name.split("/")[2] not in listed:
                cursors.drop(name)
