"""`coldstart check` as asset checks. They have a job of their own, since they depend on the clock."""

from collections.abc import Iterator

import dagster as dg

from gold.breaches import BREACHES, CRASH_LOOP, IDLE_WORKER, OBJECTIVE
from pipelines.bulk_work import bulk_work
from pipelines.demo.folder import is_demo_lake
from pipelines.lake.reader import read_consistently
from pipelines.monitoring.check import check
from pipelines.monitoring.findings import DATA, MET, WATCHER
from pipelines.monitoring.freshness import last_observed
from pipelines.orchestration.automation import LONGEST_RUN_S, asset_job, is_running
from pipelines.orchestration.resources import LakeResource, plain_failures

ALERTS = dg.AssetKey(["monitoring", "alerts"])
CHECKS = {
    OBJECTIVE: ("objectives_are_met", "Every limit under [[objectives]] is known to be kept."),
    CRASH_LOOP: ("no_crash_loop", "No endpoint's workers fail again and again."),
    IDLE_WORKER: ("no_idle_worker", "No worker bills with no work."),
    WATCHER: ("watcher_is_running", "The watcher, if one is expected, has read the account lately."),
    DATA: ("data_is_recent", "The lake has data to judge, and it is recent."),
}


@dg.asset(
    key=ALERTS,
    deps=[dg.AssetKey(BREACHES.name.split("."))],
    group_name="monitoring",
    kinds={"python"},
    description="What `coldstart check` finds now. It tells the webhook when a breach begins or ends.",
    check_specs=[dg.AssetCheckSpec(name, asset=ALERTS, description=said) for name, said in CHECKS.values()],
)
def alerts(lake: LakeResource) -> Iterator[dg.MaterializeResult[None]]:
    with plain_failures(), bulk_work():
        opened = lake.open()
        # The demo's time stands still where its watching ended.
        now = read_consistently(opened, last_observed).watched_at if is_demo_lake(opened) else None
        found = check(opened, lake.settings(), now=now)
    failing = [finding for finding in found.findings if finding.state != MET]
    results = []
    for kind, (name, _) in CHECKS.items():
        own = [finding.message for finding in failing if finding.kind == kind]
        # Without recent data nothing passes, and without the watcher nothing that it would have seen.
        needs = (DATA, WATCHER) if kind in (CRASH_LOOP, IDLE_WORKER) else (DATA,)
        messages = own or [finding.message for finding in failing if finding.kind in needs]
        results.append(
            dg.AssetCheckResult(
                check_name=name,
                passed=not messages,
                severity=dg.AssetCheckSeverity.ERROR if own else dg.AssetCheckSeverity.WARN,
                description=messages[0] if messages else None,
                metadata={"findings": "\n".join(messages)} if messages else {},
            )
        )
    metadata = {"result": found.headline, "notes": " ".join(found.notes)}
    counts = {"n_messages_sent": found.n_messages_sent, "is_simulated": found.is_simulated}
    yield dg.MaterializeResult(metadata={**metadata, **counts}, check_results=results)
    if found.delivery_error:
        raise dg.Failure(found.delivery_error, allow_retries=False)


check_job = asset_job("check", dg.AssetSelection.assets(ALERTS), "Judge the objectives, workers and watcher.")


@dg.schedule(
    job=check_job,
    cron_schedule="*/10 * * * *",
    execution_timezone="UTC",
    description="Spends nothing. Runs `coldstart check`, and tells the webhook when a breach begins or ends.",
)
def check_every_ten_minutes(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """A watcher that has stopped lands nothing, so no refresh would notice it."""
    if is_running(context.instance, check_job.name, LONGEST_RUN_S):
        return dg.SkipReason("The last check is still running.")
    return dg.RunRequest()
