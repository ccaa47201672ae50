"""Checks of the settings and the lake. They write nothing."""

import ipaddress
import os
from collections.abc import Iterator
from urllib.parse import urlsplit

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.storage import LocalStorage
from pipelines.campaign.file import load_campaign
from pipelines.campaign.journal import read_histories
from pipelines.doctor.findings import Finding
from pipelines.lake.manifest import read_manifest
from pipelines.settings import SETTINGS_FILE, Settings


def check_settings(settings: Settings) -> Iterator[Finding]:
    source = f"{settings.file} is valid." if settings.file else f"No {SETTINGS_FILE}: the defaults apply."
    yield Finding("settings", "ok", source)
    for name, url in settings.runpod.model_dump().items():
        if (parts := urlsplit(url)).scheme == "http" and not _is_loopback(parts.hostname or ""):
            yield Finding("settings", "warning", f"{name} is http://, so the key travels unencrypted.")
    for path in settings.campaign_files():
        try:
            load_campaign(path)
        except (ColdstartError, OSError) as error:
            yield Finding("campaign file", "failed", str(error))
        else:
            yield Finding("campaign file", "ok", f"{path} is valid.")


def check_lake(location: str, *, is_account_simulated: bool | None = None) -> Iterator[Finding]:
    """Reads the ledger and campaigns' journals. Hashing every file is left to `verify`."""
    try:
        lake = Lake.at(location)
        if isinstance(lake.storage, LocalStorage):
            nearest = next(path for path in [lake.storage.root, *lake.storage.root.parents] if path.exists())
            if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
                message = f"Nothing can be landed: {nearest} is not a folder that you may write in."
                yield Finding("lake", "failed", message)
                if not lake.exists():
                    return
        yield _contents(lake)
        if is_account_simulated is not None:
            lake.ledger.refuse_mixing(is_account_simulated)
        yield from _open_campaigns(lake)
    except (ColdstartError, OSError) as error:
        yield Finding("lake", "failed", f"{error}.")


def _contents(lake: Lake) -> Finding:
    where, n_entries = lake.storage.location, sum(1 for _ in lake.ledger.entries())
    manifest = read_manifest(lake.storage)
    n_built = manifest.ledger_length if manifest else 0
    if n_built > n_entries:
        message = f"{where} has lost ledger entries since its last build: run `coldstart verify`."
        return Finding("lake", "failed", message)
    if not n_entries:
        return Finding("lake", "ok", f"Nothing has landed in {where} yet.")
    kind = "simulated" if lake.ledger.is_simulated() else "real"
    unbuilt = f"; not yet built: {n_entries - n_built:,}" if n_built < n_entries else ""
    return Finding("lake", "ok", f"{where} holds {kind} data (ledger entries: {n_entries:,}{unbuilt}).")


def _open_campaigns(lake: Lake) -> Iterator[Finding]:
    for origin, history in read_histories(lake).items():
        if history.lease or history.open_probe:
            advice = "Unless it is still running, it may be billing: run `coldstart campaign stop`."
            yield Finding("lake", "warning", f"The {origin.replace('/', ' ')} has not cleaned up. {advice}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
