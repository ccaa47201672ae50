"""The lake and the Runpod account, as assets get them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.redaction import redact_text
from pipelines.account import connect
from pipelines.campaign.connection import Account
from pipelines.settings import Settings, read_settings


class LakeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The lake that every asset reads and writes."""

    location: str

    def open(self) -> Lake:
        return Lake.at(self.location)

    def settings(self) -> Settings:
        return read_settings(self.location)


@contextmanager
def _configured_account() -> Iterator[Account]:
    settings = read_settings()
    with closing(connect(settings)) as transport:
        yield Account(transport, settings.runpod.load_balancer_url)


@dataclass(frozen=True)
class Runpod:
    """Not Dagster config, which is stored with each run: the key is read from the environment at each use."""

    account: Callable[[], AbstractContextManager[Account]] = _configured_account

    def why_unavailable(self) -> str | None:
        """What keeps any call from being made, such as a missing key. It makes none itself."""
        try:
            with self.account():
                return None
        except ColdstartError as error:
            return redact_text(str(error))


@contextmanager
def plain_failures() -> Iterator[None]:
    """Show an error that the user can act on as its message, with no chain of causes."""
    try:
        yield
    except ColdstartError as error:
        raise dg.Failure(redact_text(str(error)), allow_retries=False) from None
