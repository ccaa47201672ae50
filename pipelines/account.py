"""From settings to a connection with a Runpod account."""

import os
from collections.abc import Sequence

from bronze.clock import Clock, SystemClock
from bronze.errors import ColdstartError
from bronze.runpod.errors import RunpodError
from bronze.runpod.marks import unmarked
from bronze.runpod.reader import Reader
from bronze.runpod.recorder import with_ids
from bronze.runpod.transport import Json, Transport
from pipelines.settings import Settings

KEY_VARIABLE = "RUNPOD_API_KEY"


def connect(settings: Settings, clock: Clock | None = None) -> Transport:
    """Makes no call. Give the result to a `Reader`, or to a `Control` to change the account."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key:
        raise ColdstartError(
            f"{KEY_VARIABLE} is not set: put a Runpod API key in it. `coldstart demo` needs none"
        )
    return Transport(settings.runpod.api_url, settings.runpod.jobs_url, key, clock or SystemClock())


def endpoint_ids_named(transport: Transport, given: Sequence[str]) -> list[str]:
    """The ids of endpoints given by id or name. A key that cannot list endpoints can still use ids."""
    try:
        listed = Reader(transport).endpoints()["endpoints"] if given else []
    except RunpodError:
        listed = []
    return [endpoint_id_among(listed, each) for each in given]


def endpoint_id_among(listed: list[Json], given: str) -> str:
    """An endpoint keeps its name while a campaign's mark is in it."""
    from silver.fleet.endpoint_names import endpoint_id_of

    names = {endpoint["id"]: unmarked(endpoint.get("name") or "") for endpoint in with_ids(listed)}
    return endpoint_id_of(given, names)
