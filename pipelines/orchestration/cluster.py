"""The Kubernetes asset, and the sensor that keeps it watching. Both need `[kubernetes]` in the settings."""

from collections.abc import Iterator

import dagster as dg

from bronze.errors import ColdstartError
from bronze.storage import LockHeldError
from pipelines.cluster import poll_cluster, watch_lock
from pipelines.orchestration.automation import (
    LONGEST_START_S,
    QUIET_TERMINAL,
    asset_job,
    is_running,
    recent_refusal,
)
from pipelines.orchestration.bronze_assets import CLUSTER, has_other_assets
from pipelines.orchestration.resources import LakeResource
from pipelines.orchestration.runs import is_switched_off, not_materialised

_NO_CLUSTER = "coldstart.toml has no [kubernetes] section."
# A run that ends now and then picks up new code and settings. The sensor starts the next.
_WATCH_S = 24 * 3600


class ClusterConfig(dg.Config):
    # With none, it polls once.
    watch_s: float = 0


@dg.asset(
    key=CLUSTER,
    group_name="bronze",
    kinds={"kubernetes"},
    description="Pods, events and container logs of the cluster that coldstart.toml names. It only reads. "
    "Materialising it polls once, and `keep_watching_kubernetes` follows the cluster.",
)
def cluster(
    context: dg.AssetExecutionContext, config: ClusterConfig, lake: LakeResource
) -> Iterator[dg.Output[None]]:
    try:
        if not (chosen := lake.settings().kubernetes):
            context.log.info(f"No cluster was read: {_NO_CLUSTER}")
            yield not_materialised()
            return
        totals = poll_cluster(
            lake.open(),
            chosen,
            watch=config.watch_s > 0,
            duration_s=config.watch_s,
            on_note=context.log.info,
            should_stop=lambda: is_switched_off(context.instance, context.run),
        )
    except ColdstartError as error:
        if not has_other_assets(context):
            raise dg.Failure(str(error), allow_retries=False) from None
        # The tables can still be built from what has landed.
        context.log.warning(note := f"The cluster was not read: {error}")
        context.log_event(dg.AssetObservation(CLUSTER, metadata={"not_polled": note}))
        yield not_materialised()
    else:
        counts = {"n_pods": len(totals.pods), "n_events": totals.n_events, "n_log_lines": totals.n_log_lines}
        yield dg.Output(None, metadata=counts | {"n_failed_calls": totals.failures.total()})


watch_job = asset_job("watch_kubernetes", dg.AssetSelection.assets(CLUSTER), "Read the Kubernetes cluster.")


@dg.sensor(
    job=watch_job,
    minimum_interval_seconds=15,
    description="Spends nothing. Keeps a watcher on the Kubernetes cluster. Switching this off stops it.",
)
def keep_watching_kubernetes(
    context: dg.SensorEvaluationContext, lake: LakeResource
) -> dg.RunRequest | dg.SkipReason:
    if not (chosen := lake.settings().kubernetes):
        return dg.SkipReason(_NO_CLUSTER)
    try:
        with watch_lock(lake.open(), chosen):
            pass
    except LockHeldError:
        return dg.SkipReason("A watcher is running.")
    if is_running(context.instance, watch_job.name, LONGEST_START_S):
        return dg.SkipReason("A watcher is starting.")
    if cause := recent_refusal(context.instance, watch_job.name):
        return dg.SkipReason(f"The last watcher failed, and the next starts within five minutes: {cause}")
    ops = {CLUSTER.to_python_identifier(): {"config": {"watch_s": _WATCH_S}}}
    return dg.RunRequest(run_config={"ops": ops, **QUIET_TERMINAL})
