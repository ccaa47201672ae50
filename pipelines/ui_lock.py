"""The lock that `coldstart ui` holds on a lake's Dagster instance."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bronze.lake import Lake
from bronze.storage import LocalStorage, LockHeldError


@contextmanager
def sole_use_of_dagster(lake: Lake) -> Iterator[None]:
    """On this machine only: each has its own instance for a lake on S3."""
    beside = LocalStorage(lake.storage.local_folder("dagster").parent)
    with ExitStack() as stack:
        try:
            stack.enter_context(beside.lock("ui", wait_s=0))
        except LockHeldError:
            raise LockHeldError(
                f"`coldstart ui` or `coldstart demo` is running on {lake.storage.location}: "
                "stop it first, or name another lake with --lake"
            ) from None
        yield
