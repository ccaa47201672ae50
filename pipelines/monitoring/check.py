"""`coldstart check`: judges a lake, and tells the webhook what has changed."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from bronze.errors import ColdstartError, describe_error
from bronze.lake import Lake
from dashboards.breaches import instant
from dashboards.wording import counted, joined
from gold.breaches import OBJECTIVE
from pipelines.lake.build_result import build_and_summarise
from pipelines.lake.reader import Snapshot, read_consistently
from pipelines.monitoring.alerts import send_alerts, webhook_url
from pipelines.monitoring.findings import BREACHED, DATA, MET, UNKNOWN, Finding, findings_of
from pipelines.monitoring.freshness import Builder, Observed, bring_up_to_date, last_observed
from pipelines.safe_text import safe_text
from pipelines.settings import Settings


@dataclass(frozen=True)
class CheckReport:
    # Breaches first, then what is unknown, then what is met.
    findings: list[Finding]
    # The lake's latest observation.
    as_of: datetime | None
    is_simulated: bool
    # What this lake gave no means to check.
    notes: list[str]
    n_messages_sent: int = 0
    delivery_error: str | None = None

    @property
    def has_failed(self) -> bool:
        return any(finding.state != MET for finding in self.findings) or self.delivery_error is not None

    @property
    def headline(self) -> str:
        states = [finding.state for finding in self.findings]
        n_breached, n_unknown = states.count(BREACHED), states.count(UNKNOWN)
        found = joined(
            counted(n_breached, "breach", "breaches") if n_breached else not n_unknown and "No breach",
            n_unknown and f"{counted(n_unknown, 'thing')} that cannot be told",
            by=" and ",
        )
        return f"{found}, as of {instant(self.as_of)}." if self.as_of else f"{found}."

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"as_of": self.as_of and self.as_of.isoformat(), "has_failed": self.has_failed}


def check(
    lake: Lake,
    settings: Settings,
    *,
    max_age_s: float | None = None,
    build: Builder = build_and_summarise,
    now: datetime | None = None,
) -> CheckReport:
    url = webhook_url()
    limits = settings.check.model_copy(update={} if max_age_s is None else {"max_age_s": max_age_s})
    # Taken before the build, whose length must not count against the watcher.
    checked_at = now or datetime.now(UTC)

    def judge(snapshot: Snapshot) -> tuple[list[Finding], datetime | None, list[str]]:
        observed = last_observed(snapshot)
        findings = findings_of(snapshot, observed, limits, checked_at)
        return findings, observed.latest_at, _left_out(snapshot, observed, findings)

    try:
        bring_up_to_date(lake, settings, build)
        findings, as_of, notes = read_consistently(lake, judge)
    except (ColdstartError, OSError) as error:
        if not lake.exists():
            raise
        # A check that cannot run must be heard of too.
        said = safe_text(f"The tables could not be built or read: {describe_error(error)}")
        findings, as_of, notes = [Finding(DATA, UNKNOWN, said, DATA)], None, []
    delivery = send_alerts(lake, findings, url) if url else (0, None)
    return CheckReport(findings, as_of, bool(lake.ledger.is_simulated()), notes, *delivery)


def _left_out(snapshot: Snapshot, observed: Observed, findings: list[Finding]) -> list[str]:
    notes = []
    if not any(finding.kind == OBJECTIVE for finding in findings):
        notes.append("Not checked: waits and costs, as coldstart.toml has no [[objectives]].")
    if not (observed.polled_at or observed.cluster_polled_at):
        has_logs = snapshot.manifest.n_rows("silver.starts")
        notes.append(f"Not checked: idle workers{'' if has_logs else ' and crash loops'}, as nothing polls.")
    return notes
