"""From what the user named to a target, and to its endpoint if that is on Runpod."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from bronze.errors import MisuseError
from pipelines.account import KEY_VARIABLE, connect, endpoint_ids_named
from pipelines.settings import Settings
from pipelines.sweep.endpoint import Endpoint
from pipelines.sweep.target import Target, endpoint_target, is_endpoint_id, url_target


@contextmanager
def aim(settings: Settings, named: str, key_variable: str | None) -> Iterator[tuple[Target, Endpoint | None]]:
    """Wakes no worker and spends nothing."""
    target = None if is_endpoint_id(named) else url_target(settings.runpod, named, key_variable)
    if target and not target.endpoint_id:
        yield target, None
        return
    if key_variable not in (None, KEY_VARIABLE):
        raise MisuseError(f"a Runpod endpoint takes its key from {KEY_VARIABLE}: leave out --key-env")
    with closing(connect(settings)) as transport:
        endpoint = Endpoint(
            transport, (target and target.endpoint_id) or endpoint_ids_named(transport, [named])[0]
        )
        if target and target.endpoint_type != endpoint.type:
            raise MisuseError(
                f"{endpoint.id} is a {endpoint.type} endpoint, so that is not its URL: give its id"
            )
        key = os.environ[KEY_VARIABLE].strip()
        yield target or endpoint_target(settings.runpod, endpoint.id, endpoint.type, key), endpoint
