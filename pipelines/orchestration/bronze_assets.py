"""What fills bronze: polls, the watcher, and the commands that land files from outside Dagster."""

from datetime import timedelta

import dagster as dg

from bronze.observation import Kind
from bronze.runpod import poller, watcher
from bronze.runpod.capture import Totals
from bronze.runpod.reader import Reader
from pipelines.orchestration.resources import LakeResource, Runpod, plain_failures

POLL = dg.AssetKey(["bronze", "poll"])
WATCH = dg.AssetKey(["bronze", "watch"])
FILES = dg.AssetKey(["bronze", "files"])

POLLED_KINDS = {Kind.RUNPOD_POLL, Kind.RUNPOD_LOGS, Kind.RUNPOD_CURSORS}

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
    config: PollConfig, lake: LakeResource, runpod: dg.ResourceParam[Runpod]
) -> dg.MaterializeResult[None]:
    with plain_failures(), runpod.account() as account:
        totals = poller.poll(
            lake.open(), Reader(account.transport), endpoint_ids=config.endpoint_ids, waits=account.log_waits
        )
    return dg.MaterializeResult(
        metadata=_landed(totals) | {"is_simulated": bool(account.transport.is_simulated)}
    )


@dg.asset(
    key=WATCH,
    group_name="bronze",
    kinds={"python"},
    description="Follows the account, to catch each boot's lines before they vanish. It only reads.",
)
def watch(
    config: WatchConfig, lake: LakeResource, runpod: dg.ResourceParam[Runpod]
) -> dg.MaterializeResult[None]:
    with plain_failures(), runpod.account() as account:
        watched = watcher.watch(
            lake.open(),
            Reader(account.transport),
            endpoint_ids=config.endpoint_ids,
            duration_s=config.duration_s,
            waits=account.log_waits,
        )
    caught = {"n_starts": watched.n_starts, "n_boots_caught": watched.n_caught}
    return dg.MaterializeResult(
        metadata=_landed(watched.totals) | caught | {"is_simulated": bool(account.transport.is_simulated)}
    )


def _landed(totals: Totals) -> dict[str, int]:
    return {
        "dagster/row_count": totals.n_replies + totals.n_log_lines,
        "n_replies": totals.n_replies,
        "n_log_lines": totals.n_log_lines,
        "n_failed_calls": totals.failures.total(),
    }
