import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import click

from pipelines.cli.number_types import duration
from pipelines.cli.options import cluster_options, lake_option, load_settings, refuse_stray_cluster_options
from pipelines.cli.terminal import say

if TYPE_CHECKING:
    from bronze.runpod.capture import Totals
    from bronze.runpod.watcher import Watched
    from pipelines.settings import Settings


@click.command("poll")
@click.option("--watch", is_flag=True, help="Keep following, to catch container logs before they vanish.")
@click.option(
    "--endpoint", "endpoint_ids", metavar="ID|NAME", multiple=True, help="Only this one. Repeatable."
)
@click.option(
    "--duration", "duration_s", metavar="TIME", callback=duration, help="Stop watching after 90s, 30m, 12h, …"
)
@cluster_options
@lake_option
def command(
    watch: bool,
    endpoint_ids: tuple[str, ...],
    duration_s: float | None,
    lake: str | None,
    kubernetes: bool = False,
    **cluster: Any,
) -> None:
    """Land the account's state and its workers' logs, or a cluster's pods, events and logs.

    Runpod's key comes from RUNPOD_API_KEY, and a cluster from the kubeconfig. Nothing is changed or woken.
    """
    from bronze.lake import Lake
    from bronze.runpod import poller, watcher
    from bronze.runpod.reader import Reader
    from pipelines.account import connect, endpoint_ids_named

    if duration_s is not None and not watch:
        raise click.UsageError("--duration needs --watch")
    if kubernetes and endpoint_ids:
        raise click.UsageError("--endpoint is for Runpod: choose pods with --namespace and --selector")
    refuse_stray_cluster_options(kubernetes, cluster)
    settings = load_settings(lake)
    if kubernetes:
        _poll_cluster(settings, cluster, watch=watch, duration_s=duration_s)
        return
    with closing(connect(settings)) as transport, _sigterm_as_interrupt():
        target, reader = Lake.at(settings.lake), Reader(transport)
        chosen = endpoint_ids_named(transport, endpoint_ids)
        if watch:
            watched = watcher.watch(
                target, reader, endpoint_ids=chosen, duration_s=duration_s, on_progress=_say_progress
            )
            totals, summary = watched.totals, _describe_watch(watched)
        else:
            totals = poller.poll(target, reader, endpoint_ids=chosen)
            summary = _describe(totals)
    for (route, status), count in totals.failures.items():
        say(f"Failed: {route}, {status or 'no reply'} (×{count}). Details are in silver.poll_failures.")
    for sentence in _describe_grants(totals):
        say(sentence)
    click.echo(f"{summary}{' All of it is simulated.' if transport.is_simulated else ''}")


def _poll_cluster(
    settings: "Settings", options: dict[str, Any], *, watch: bool, duration_s: float | None
) -> None:
    from bronze.lake import Lake
    from pipelines.cluster import chosen_cluster, describe_totals, poll_cluster

    chosen = chosen_cluster(settings.kubernetes, **options)
    with _sigterm_as_interrupt():
        totals = poll_cluster(Lake.at(settings.lake), chosen, watch=watch, duration_s=duration_s, on_note=say)
    for (what, status), count in totals.failures.items():
        if (what, status) != ("nodes", 403):
            say(f"Failed: {what}, {status or 'no reply'} (×{count}).")
    click.echo(describe_totals(totals))


def _describe(totals: "Totals") -> str:
    return f"Landed {totals.n_replies:,} replies and {totals.n_log_lines:,} log lines."


def _describe_watch(watched: "Watched", *, is_over: bool = True) -> str:
    landed, has_unread_logs = _describe(watched.totals), watched.totals.has_unread_logs
    if not watched.n_starts and has_unread_logs:
        return f"{landed} Logs could not be read, so it is unknown whether a container has started."
    if not watched.n_starts:
        # Until the end, a log may be on its way or about to be refused.
        return f"{landed} {'No container has started' if is_over else 'No container start seen so far'}."
    caveat = " Some logs could not be read, so there may have been more." if has_unread_logs else ""
    return (
        f"{landed} Caught the boot of {watched.n_caught} of {watched.n_starts} "
        f"container starts ({watched.n_caught / watched.n_starts:.0%}).{caveat}"
    )


def _describe_grants(totals: "Totals") -> list[str]:
    return [
        f"The key lacks {grant}, which it needs for {', '.join(sorted(routes))}: add it in Runpod's console."
        for grant, routes in totals.missing_grants.items()
    ]


def _say_progress(watched: "Watched") -> None:
    n_failed = watched.totals.failures.total()
    failed = [f"Failed calls: {n_failed:,}."] if n_failed else []
    say(" ".join([_describe_watch(watched, is_over=False), *failed, *_describe_grants(watched.totals)]))


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
