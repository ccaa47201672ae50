"""What fills bronze: polls, the watcher, and the commands that land files from outside Dagster."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import dagster as dg

from bronze.observation import Kind
from bronze.runpod import poller, watcher
from bronze.runpod.capture import Totals
from bronze.runpod.reader import Reader
from pipelines.orchestration.resources import LakeResource, Runpod, plain_failures
from pipelines.orchestration.runs import is_switched_off, not_materialised

POLL = dg.AssetKey(["bronze", "poll"])
WATCH = dg.AssetKey(["bronze", "watch"])
CLUSTER = dg.AssetKey(["bronze", "kubernetes"])
FILES = dg.AssetKey(["bronze", "files"])

POLLED_KINDS = {Kind.RUNPOD_POLL, Kind.RUNPOD_LOGS, Kind.RUNPOD_CURSORS}
CLUSTER_KINDS = {Kind.KUBERNETES_OBJECTS, Kind.KUBERNETES_LOGS, Kind.KUBERNETES_CURSORS}

files = dg.AssetSpec(
    FILES,
    group_name="bronze",
    description="What `coldstart import`, `probe` and `sweep` have landed, and the rules in coldstart.toml.",
)


class PollConfig(dg.Config):
    endpoint_ids: list[str] = []  # noqa: RUF012


class WatchConfig(PollConfig):
    # A run that ends now and then picks up new code and settings. The sensor starts the next.
    duration_s: float = 24 * 3600


@dg.asset(
    key=POLL,
    group_name="bronze",
    kinds={"python"},
    freshness_policy=dg.FreshnessPolicy.time_window(timedelta(hours=1), warn_window=timedelta(minutes=15)),
    description="The account's endpoints, workers, metrics, bills, prices and worker logs. It only reads.",
)
def poll(
    context: dg.AssetExecutionContext,
    config: PollConfig,
    lake: LakeResource,
    runpod: dg.ResourceParam[Runpod],
) -> Iterator[dg.Output[None]]:
    try:
        with plain_failures(), runpod.account() as account:
            totals = poller.poll(
                lake.open(),
                Reader(account.transport),
                endpoint_ids=config.endpoint_ids,
                waits=account.log_waits,
            )
    except dg.Failure as failure:
        if not has_other_assets(context):
            raise
        # A failed step would mark every table failed, though they can be built from what has landed.
        opening = "Nothing was polled" if runpod.why_unavailable() else "The poll failed"
        context.log.warning(note := f"{opening}: {failure.description}")
        context.log_event(dg.AssetObservation(POLL, metadata={"not_polled": note}))
        yield not_materialised()
    else:
        is_simulated = bool(account.transport.is_simulated)
        yield dg.Output(None, metadata=_landed(totals) | {"is_simulated": is_simulated})


@dg.asset(
    key=WATCH,
    group_name="bronze",
    kinds={"python"},
    description="Follows the account, to catch each boot's lines before they vanish. It only reads. "
    "It is a service: start `keep_watching` under Automation. A run with other assets passes over it.",
)
def watch(
    context: dg.AssetExecutionContext,
    config: WatchConfig,
    lake: LakeResource,
    runpod: dg.ResourceParam[Runpod],
) -> Iterator[dg.Output[None]]:
    if has_other_assets(context):
        context.log.info("The watcher is a service, and this run does not wait for it: see `keep_watching`.")
        yield not_materialised()
        return

    counts: dict[str, Any] = {}

    def show(watched: watcher.Watched) -> None:
        # An asset's page has only its latest materialisation.
        counts.update(watch_metadata(watched, bool(account.transport.is_simulated)), state="watching")
        context.log_event(dg.AssetMaterialization(WATCH, metadata=counts))

    try:
        with plain_failures(), runpod.account() as account:
            watched = watcher.watch(
                lake.open(),
                Reader(account.transport),
                endpoint_ids=config.endpoint_ids,
                duration_s=config.duration_s,
                waits=account.log_waits,
                on_progress=show,
                should_stop=lambda: is_switched_off(context.instance, context.run),
            )
    except BaseException:
        if counts:
            context.log_event(dg.AssetMaterialization(WATCH, metadata=counts | {"state": "cut short"}))
        raise
    yield dg.Output(None, metadata=watch_metadata(watched, bool(account.transport.is_simulated)))


def watch_metadata(watched: watcher.Watched, is_simulated: bool) -> dict[str, Any]:
    caught = {"n_starts": watched.n_starts, "n_boots_caught": watched.n_caught}
    return {"state": "ended", **_landed(watched.totals), **caught, "is_simulated": is_simulated}


def has_other_assets(context: dg.AssetExecutionContext) -> bool:
    return len(context.job_def.asset_layer.selected_asset_keys) > 1


def _landed(totals: Totals) -> dict[str, int]:
    return {
        "dagster/row_count": totals.n_replies + totals.n_log_lines,
        "n_replies": totals.n_replies,
        "n_log_lines": totals.n_log_lines,
        "n_failed_calls": totals.failures.total(),
    }
