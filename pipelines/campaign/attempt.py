"""One request of a probe, as a row of `silver.request_records` that grows with what is learned."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bronze.runpod.transport import Json
from pipelines.campaign.boot_watch import BootWatch, GivenUpError

NONCE = "{nonce}"
# One token, so that the job's time is its time to first token.
QUEUE_INPUT = {"prompt": f"{NONCE} Say hello.", "sampling_params": {"max_tokens": 1}}
LOAD_BALANCER_INPUT = {"prompt": f"{NONCE} Say hello.", "max_tokens": 16, "stream": True}


@dataclass(frozen=True)
class Attempt:
    endpoint_id: str
    row: Json
    input: Json
    wait_s: float
    execution_s: float
    # Whether the endpoint was unpaused for this request, and so may refuse it at first.
    follows_pause: bool
    watch: BootWatch
    # Journals the row as one that may have been sent or, given None, that none has.
    write_ahead: Callable[[Json | None], object]


def with_nonce(job_input: Json, nonce: str) -> Json:
    filled: Json = json.loads(json.dumps(job_input).replace(NONCE, nonce))
    return filled


def submitted_at(row: Json) -> datetime:
    return datetime.fromisoformat(row["submitted_at"])


def waited_too_long(wait_s: float, why: str = "") -> GivenUpError:
    return GivenUpError("abandoned", f"no worker took the job within {wait_s:.0f} s{why}")


def give_up(row: Json, reason: GivenUpError, now: datetime) -> None:
    """A wait that we cut short says "longer than this". One that could never have ended is a failure."""
    if reason.cause in ("crash_loop", "stuck", "no_container", "refused"):
        row["status"] = "FAILED"
    elif "job_id" in row and "wall_s" not in row:
        # No status ever came, so the job may as well have run at once.
        row["status"] = None
    elif row.get("status") == "IN_QUEUE":
        # Only as far as the job was last seen waiting.
        row["abandoned_after_s"] = row.get("wall_s") or round((now - submitted_at(row)).total_seconds(), 3)
    row["error"] = str(reason)
