"""Watching workers while a job waits: taking their logs, and seeing when to stop paying for them."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

from bronze.redaction import redact_text
from bronze.runpod.errors import ForbiddenError
from bronze.runpod.grants import Grant
from bronze.runpod.log_stream import CONTAINER, SYSTEM, LogLine
from bronze.runpod.transport import Json
from pipelines.campaign.absence import Presence
from pipelines.campaign.connection import Connection
from pipelines.campaign.downloads import DownloadWatch
from pipelines.campaign.file import Limits
from pipelines.campaign.lease import is_running
from pipelines.campaign.money import STOPPING_S, Meter

# Each look is one management call, of the one a second that an account can keep up.
LOOK_EVERY_S = 5.0
# Real seconds for which a line may be on its way.
LINE_LAG_S = 2.0
LONGEST_CAUSE = 300
_ERROR = re.compile(r"^error |\w(?:Error|Exception): |exited during startup|Fitness check failed")


class GivenUpError(Exception):
    """A job is not worth waiting for any longer."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(f"{cause}: {redact_text(detail)[:LONGEST_CAUSE]}")
        self.cause, self.detail = cause, detail


def logs_refused() -> ForbiddenError:
    return ForbiddenError(
        "this key cannot read workers' logs, so a crash loop or a hang would be paid for unseen. Give it "
        f"{Grant.GRAPHQL_READ} in Runpod's console, or add --blind to go on without logs",
        403,
        Grant.GRAPHQL_READ,
    )


def is_billed(worker: Json) -> bool:
    return is_running(worker) and worker.get("status") != "INITIALIZING"


class BootWatch:
    def __init__(
        self, connection: Connection, endpoint_id: str, limits: Limits, meter: Meter, allowance_usd: float
    ) -> None:
        self._connection, self._endpoint_id, self._limits = connection, endpoint_id, limits
        self._meter, self._allowance_usd = meter, allowance_usd
        self.workers: dict[str, Json] = {}
        self._speakers: set[tuple[str, str]] = set()
        self._last_lines: list[str] = []
        self.presence = Presence(connection.clock)
        self.begin_job()

    def begin_job(self) -> None:
        self._since = self._looked_at = self._connection.clock.now()
        self._n_starts: Counter[str] = Counter()
        self._n_pull_errors: Counter[str] = Counter()
        self._seen_trying: set[str] = set()
        self._errors: dict[str, str] = {}
        self._heard_at: dict[str, datetime] = {}
        self._downloads: dict[str, DownloadWatch] = defaultdict(DownloadWatch)
        self._last_lines = []

    def check(self, *, is_waiting: bool) -> None:
        """Call it between polls. Raises `GivenUpError`, `AbsentError` or `ForbiddenError`."""
        self.presence.confirm()
        if self._connection.seconds_since(self._looked_at) >= LOOK_EVERY_S:
            workers = self.look()
            if self._are_logs_refused and not self._limits.blind:
                raise logs_refused()
            for worker in workers if is_waiting else ():
                self._judge(worker)
        if self._meter.usd(after_s=STOPPING_S) > self._allowance_usd:
            raise GivenUpError("budget", "waiting any longer could have passed the budget")

    @property
    def _are_logs_refused(self) -> bool:
        return self._connection.recorder.capture.totals.failures["logs", 403] > 0

    def why_waiting(self) -> str:
        """What to add to the reason for abandoning a job."""
        if self._are_logs_refused:
            return ". The logs could not be read, so its worker may have been crashing or hung"
        if any(download.may_be_downloading for download in self._downloads.values()):
            return ". Its worker may still have been downloading weights: allow a longer wait"
        return ""

    def look(self) -> list[Json]:
        self._looked_at = self._connection.clock.now()
        workers, lines = self._connection.recorder.follow(self._endpoint_id)
        self._hear(lines)
        if workers is not None:
            self._meter.see(sum(map(is_billed, workers)))
            self.workers |= {worker["id"]: worker for worker in workers if worker.get("gpuTypeId")}
        return workers or []

    def await_last_lines(self, worker_id: str, job_id: str | None) -> None:
        """Container lines vanish soon after a pause, so let the log catch up with the last job first."""
        self._await(
            lambda: (
                self._are_logs_refused
                or (
                    self._speakers >= {(worker_id, SYSTEM), (worker_id, CONTAINER)}
                    and (job_id is None or any(job_id in line for line in self._last_lines))
                )
            )
        )

    def _await(self, has_come: Callable[[], bool]) -> None:
        recorder, deadline = self._connection.recorder, time.monotonic() + LINE_LAG_S
        while not has_come() and time.monotonic() < deadline:
            time.sleep(0.001)
            recorder.logs.collect()
            self._hear(recorder.logs.new_lines())
            if self._connection.account.log_waits.n_lines_sent:
                return

    def _hear(self, lines: list[LogLine]) -> None:
        for line in lines:
            worker_id = line.worker_id
            self._speakers.add((worker_id, line.source))
            # The platform's lines have whole seconds.
            if line.at < self._since - timedelta(seconds=1):
                continue
            self._heard_at[worker_id] = max(line.at, self._heard_at.get(worker_id, line.at))
            if line.source == SYSTEM:
                self._n_starts[worker_id] += line.line.startswith("start container")
                self._n_pull_errors[worker_id] += line.line.startswith(("error pulling", "error creating"))
                if line.line.startswith("start container") and self._n_starts[worker_id] > 1:
                    self._downloads.pop(worker_id, None)
            else:
                self._downloads[worker_id].hear(line.line)
                if "Finished" in line.line:
                    self._last_lines.append(line.line)
            if _ERROR.search(line.line):
                self._errors[worker_id] = self._connection.account.transport.without_key(line.line.strip())

    def _judge(self, worker: Json) -> None:
        id_, most = worker["id"], self._limits.container_starts
        if worker.get("status") != "UNHEALTHY" or self._n_starts[id_]:
            self._seen_trying.add(id_)
        # One that was unhealthy all along is left over from before this job.
        if self._n_starts[id_] >= most or (worker.get("status") == "UNHEALTHY" and id_ in self._seen_trying):
            self._await(lambda: id_ in self._errors or self._are_logs_refused)
            sign = f"started {self._n_starts[id_]} times" if self._n_starts[id_] >= most else "is unhealthy"
            raise GivenUpError("crash_loop", f"worker {id_} {sign}. {self._errors.get(id_, '')}".strip())
        if self._n_pull_errors[id_] >= most:
            raise GivenUpError("no_container", f"worker {id_} could not be set up. {self._errors[id_]}")
        if worker.get("status") == "RUNNING" and self._is_silent(id_):
            # The silence may be our connection's, so make a new one and listen again.
            self._hear(self._connection.recorder.finish_logs())
            failures = self._connection.recorder.capture.totals.failures
            n_failures = failures.total()
            self.look()
            self._await(lambda: not self._is_silent(id_))
            # A log that cannot be read is not silent.
            if self._is_silent(id_) and failures.total() == n_failures:
                detail = f"worker {id_} logged nothing for {self._limits.silence_s:.0f} s of its boot"
                raise GivenUpError("stuck", detail)

    def _is_silent(self, worker_id: str) -> bool:
        return (
            self._n_starts[worker_id] > 0
            and not self._downloads[worker_id].may_be_downloading
            and self._connection.seconds_since(self._heard_at[worker_id]) >= self._limits.silence_s
        )
