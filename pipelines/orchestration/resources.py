"""The lake and the Runpod account, as assets get them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction import redact_text
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.transport import Transport
from pipelines.account import connect
from pipelines.settings import Settings, read_settings


class LakeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The lake that every asset reads and writes."""

    location: str

    def open(self) -> Lake:
        return Lake.at(self.location)

    def settings(self) -> Settings:
        return read_settings(self.location)


@dataclass(frozen=True)
class Account:
    """Not Dagster config, which is stored with each run: the key is read from the environment at each use."""

    connect: Callable[[], Transport] = field(default=lambda: connect(read_settings()))
    waits: LogWaits | None = None


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show an error that the user can act on as its message, with no chain of causes."""
    try:
        yield
    except ColdstartError as error:
        raise dg.Failure(redact_text(str(error)), allow_retries=False) from None
