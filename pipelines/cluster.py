"""Polls or watches the Kubernetes cluster that the settings and options name."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from hashlib import sha256
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, ValidationError

from bronze.errors import ColdstartError, MisuseError
from bronze.storage import LockHeldError
from pipelines.notes import OnNote, ignore
from pipelines.toml_file import Section, describe_faults

if TYPE_CHECKING:
    from bronze.kubernetes.capture import Totals
    from bronze.lake import Lake


def _namespace(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?", name):
        raise ValueError(f"'{name}' is no namespace's name, which has only a-z, 0-9 and -")
    return name


class KubernetesSettings(Section):
    """What is left out is as kubectl would take it."""

    context: str | None = None
    namespaces: tuple[Annotated[str, AfterValidator(_namespace)], ...] = ()
    selector: str | None = None


def chosen_cluster(
    settings: KubernetesSettings | None,
    context: str | None = None,
    namespaces: Sequence[str] = (),
    selector: str | None = None,
) -> KubernetesSettings:
    """An option beats the file."""
    given = {"context": context, "namespaces": tuple(namespaces), "selector": selector}
    merged = (settings.model_dump() if settings else {}) | {name: v for name, v in given.items() if v}
    try:
        return KubernetesSettings.model_validate(merged)
    except ValidationError as error:
        raise MisuseError(describe_faults(error)) from None


def poll_cluster(
    lake: "Lake",
    chosen: KubernetesSettings,
    *,
    watch: bool = False,
    duration_s: float | None = None,
    on_note: OnNote = ignore,
    should_stop: Callable[[], bool] = lambda: False,
) -> "Totals":
    from bronze.kubernetes.client import Cluster
    from bronze.kubernetes.watcher import Watcher

    with closing(Cluster(chosen.context)) as cluster:
        watcher = Watcher(lake, cluster, chosen.namespaces, chosen.selector, on_note=on_note)
        which = f"match {chosen.selector}" if chosen.selector else "ask for a GPU"
        on_note(f"Reading the pods in {', '.join(watcher.names)} that {which}, from {cluster.server}.")
        if not watch:
            return watcher.poll()
        with ExitStack() as held:
            try:
                held.enter_context(watch_lock(lake, chosen))
            except LockHeldError:
                raise ColdstartError("another watcher is landing these pods in this lake") from None
            return watcher.watch(duration_s, should_stop)


def watch_lock(lake: "Lake", chosen: KubernetesSettings) -> AbstractContextManager[None]:
    """Watchers of different pods may share a lake."""
    return lake.storage.lock(f"kubernetes-{sha256(chosen.model_dump_json().encode()).hexdigest()[:12]}", 0)


def describe_totals(totals: "Totals") -> str:
    return (
        f"Landed what was new of {len(totals.pods):,} pods, with {totals.n_events:,} events and "
        f"{totals.n_log_lines:,} log lines."
    )
