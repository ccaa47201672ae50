"""A request to a queue endpoint: submitted at most once, and polled until it ends."""

from contextlib import suppress

from bronze.runpod.errors import (
    EndpointPausedError,
    FateUnknownError,
    NotFoundError,
    RateLimitedError,
    RunpodError,
    UnavailableError,
)
from bronze.runpod.transport import Json
from pipelines.campaign.attempt import Attempt, submitted_at, waited_too_long
from pipelines.campaign.boot_watch import GivenUpError
from pipelines.campaign.connection import RETRY_S, Connection
from pipelines.campaign.money import LONGEST_UNPAUSE_S
from silver.imports.jobs import job_record

FINAL = ("COMPLETED", "FAILED", "CANCELLED", "TIMED_OUT")
# A job's status goes with its ttl, so the ttl leaves time for a last look.
TTL_MARGIN_S = 30.0


def run_job(connection: Connection, attempt: Attempt) -> None:
    """Fills in the attempt's row. Raises `GivenUpError` unless the job reaches a final status."""
    row = attempt.row
    _submit(connection, attempt)
    attempt.write_ahead(row)
    while True:
        connection.rest()
        try:
            refresh(connection, attempt.endpoint_id, row)
        except NotFoundError:
            raise GivenUpError("lost", "Runpod no longer knows the job") from None
        if row["status"] in FINAL:
            return
        waited_s = connection.seconds_since(submitted_at(row))
        if row["status"] == "IN_QUEUE" and waited_s >= attempt.wait_s:
            raise waited_too_long(attempt.wait_s, attempt.watch.why_waiting())
        if waited_s >= attempt.wait_s + attempt.execution_s:
            raise GivenUpError("overran", f"the job had not finished after {waited_s:.0f} s")
        attempt.watch.check(is_waiting=row["status"] == "IN_QUEUE")


def refresh(connection: Connection, endpoint_id: str, row: Json) -> None:
    """Bring a row up to date, unless Runpod cannot be reached."""
    with suppress(UnavailableError, RateLimitedError, EndpointPausedError):
        reply = connection.control.status(endpoint_id, row["job_id"])
        row |= job_record(reply)
        row["wall_s"] = round(connection.seconds_since(submitted_at(row)), 3)
        if row["status"] == "COMPLETED" and row.get("completion_tokens") == 1:
            with suppress(KeyError):
                row["ttft_s"] = round(row["delay_s"] + row["execution_s"], 3)


def _submit(connection: Connection, attempt: Attempt) -> None:
    row, began_at = attempt.row, connection.clock.now()
    ttl_s = attempt.wait_s + attempt.execution_s + TTL_MARGIN_S
    row["submitted_at"] = began_at.isoformat()
    attempt.write_ahead(row)
    while True:
        row["submitted_at"] = connection.clock.now().isoformat()
        try:
            job = connection.control.run(
                attempt.endpoint_id, attempt.input, ttl_s=ttl_s, execution_timeout_s=attempt.execution_s
            )
        except FateUnknownError as error:
            raise GivenUpError("fate_unknown", str(error)) from None
        except (EndpointPausedError, UnavailableError, RateLimitedError) as error:
            # From a submit, each of these means that no job was made.
            if connection.seconds_since(began_at) >= LONGEST_UNPAUSE_S:
                raise GivenUpError("refused", str(error)) from None
            _wait_unsent(connection, attempt)
        except RunpodError as error:
            if error.status in (400, 413, 422):
                raise GivenUpError("refused", str(error)) from None
            attempt.write_ahead(None)
            raise
        else:
            row["submitted_at"] = connection.account.transport.last_sent_at.isoformat()
            row |= {"job_id": job["id"], "status": "IN_QUEUE"}
            return


def _wait_unsent(connection: Connection, attempt: Attempt) -> None:
    try:
        connection.clock.sleep(RETRY_S)
    except BaseException:
        attempt.write_ahead(None)
        raise
