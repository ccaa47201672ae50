"""From settings to a connection with a Runpod account."""

import os

from bronze.clock import Clock, SystemClock
from bronze.errors import ColdstartError
from bronze.runpod.transport import Transport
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
