"""What every part of a run works with: the account, the journal, the recorder and the pace."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.runpod.control import Control
from bronze.runpod.errors import RateLimitedError, UnavailableError
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.reader import Reader
from bronze.runpod.recorder import Recorder
from bronze.runpod.transport import Transport
from bronze.storage import LockHeldError
from pipelines.campaign.journal import Journal

Result = TypeVar("Result")

# Short enough for the warm job to go out within the shortest idle timeout.
POLL_S = 1.0
RETRY_S = 6.0
# How long a call that is safe to repeat is tried for, while Runpod cannot be reached.
PATIENCE_S = 600.0


@dataclass(frozen=True)
class Progress:
    message: str
    n_finished: int
    n_probes: int
    spent_usd: float


OnProgress = Callable[[Progress], object]


@dataclass(frozen=True)
class Account:
    """A way to Runpod, or to the emulator."""

    transport: Transport
    load_balancer_url: str
    log_waits: LogWaits = field(default_factory=LogWaits)
    # Stands in for the wait between two polls. A rehearsal skips those that would bring no news.
    await_news: Callable[[], object] | None = None


class Connection:
    def __init__(
        self, account: Account, journal: Journal, recorder: Recorder, on_progress: OnProgress | None
    ) -> None:
        self.account, self.journal, self.recorder = account, journal, recorder
        self.clock = account.transport.clock
        self.reader, self.control = Reader(account.transport), Control(account.transport)
        self._on_progress = on_progress

    def say(self, message: str) -> None:
        history = self.journal.history
        if self._on_progress:
            n_probes = history.plan["n_probes"] if history.plan else 0
            self._on_progress(Progress(message, len(history.finished), n_probes, history.spent_usd))

    def seconds_since(self, instant: datetime) -> float:
        return (self.clock.now() - instant).total_seconds()

    def rest(self) -> None:
        if self.account.await_news:
            self.account.await_news()
        else:
            self.clock.sleep(POLL_S)

    def insist(self, call: Callable[[], Result]) -> Result:
        """Repeat a call that is safe to repeat, through an outage."""
        began_at = self.clock.now()
        while True:
            try:
                return call()
            except (UnavailableError, RateLimitedError):
                if self.seconds_since(began_at) >= PATIENCE_S:
                    raise
                self.clock.sleep(RETRY_S)


class AlreadyRunningError(ColdstartError):
    """Another process has this campaign, or its endpoint."""


@contextmanager
def exclusively(lake: Lake, name: str) -> Iterator[None]:
    """`name` is a kind and an id, such as `campaign/first`."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lake.storage.lock(name.replace("/", "-"), wait_s=0))
        except LockHeldError:
            raise AlreadyRunningError(
                f"another run has {name.replace('/', ' ')}. Let it finish, or end it with Ctrl-C or SIGTERM, "
                "which clean up"
            ) from None
        yield


@contextmanager
def connected(
    lake: Lake, account: Account, origin: str, on_progress: OnProgress | None
) -> Iterator[Connection]:
    reader = Reader(account.transport)
    with exclusively(lake, origin):
        # The first reply tells a simulated account from a real one, and the journal of one must never
        # be acted on in the other.
        reader.endpoints()
        is_simulated = bool(account.transport.is_simulated)
        lake.ledger.refuse_mixing(is_simulated)
        journal = Journal(lake, origin, reader.clock, is_simulated=is_simulated)
        with Recorder(lake, reader, origin=origin, waits=account.log_waits) as recorder:
            yield Connection(account, journal, recorder, on_progress)
