"""Runs all the checks: the settings, the lake, each read route and the account."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from bronze.errors import ColdstartError
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.transport import Transport
from pipelines.account import KEY_VARIABLE, connect, endpoint_ids_named
from pipelines.cluster import chosen_cluster
from pipelines.doctor.account import AccountState, account_findings, account_state
from pipelines.doctor.cluster import check_cluster
from pipelines.doctor.findings import Finding
from pipelines.doctor.local import check_lake, check_settings
from pipelines.doctor.routes import RouteCheck, check_routes, chosen_endpoint
from pipelines.settings import Settings, read_settings


@dataclass
class Diagnosis:
    local: list[Finding] = field(default_factory=list)
    routes: dict[str, RouteCheck] = field(default_factory=dict)
    # The one that an endpoint's routes were tried on.
    endpoint_id: str | None = None
    # Both None unless Runpod answered.
    account: AccountState | None = None
    is_simulated: bool | None = None
    cluster: list[Finding] = field(default_factory=list)

    @property
    def sections(self) -> dict[str, list[Finding]]:
        return {
            "local": self.local,
            "routes": [check.finding for check in self.routes.values()],
            "account": list(account_findings(self.account)) if self.account else [],
            "cluster": self.cluster,
        }

    @property
    def findings(self) -> list[Finding]:
        return [finding for section in self.sections.values() for finding in section]

    @property
    def missing_grants(self) -> list[str]:
        return list(dict.fromkeys(str(finding.grant) for finding in self.findings if finding.grant))

    @property
    def is_ok(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)


def diagnose(
    lake: str | None = None,
    endpoint_id: str | None = None,
    *,
    waits: LogWaits | None = None,
    cluster: Mapping[str, Any] | None = None,
) -> Diagnosis:
    """With the settings and the key that any command would use. A fault is a finding, and is not raised.

    `cluster` has the options that choose a Kubernetes cluster, where one is asked for.
    """
    try:
        settings = read_settings(lake)
    except (ColdstartError, OSError) as error:
        # The settings say where the key may go, so nothing is called.
        unchecked = Finding("key", "skipped", "Runpod is not called until the settings are valid.")
        of_lake = check_lake(lake) if lake else [Finding("lake", "skipped", "The settings say where it is.")]
        return Diagnosis([Finding("settings", "failed", str(error)), *of_lake, unchecked])
    found, of_key = Diagnosis(), _connect(settings)
    if isinstance(of_key, Transport):
        with closing(of_key) as transport:
            endpoint_id = endpoint_id and endpoint_ids_named(transport, [endpoint_id])[0]
            found.routes = check_routes(transport, endpoint_id, waits=waits)
            found.endpoint_id = endpoint_id or chosen_endpoint(found.routes["endpoints"].reply)
            found.is_simulated = transport.is_simulated
            if transport.is_simulated is not None:
                found.account = account_state(transport, found.routes)
    if cluster is not None or settings.kubernetes:
        found.cluster = check_cluster(chosen_cluster(settings.kubernetes, **(cluster or {})))
    found.local += check_settings(settings)
    found.local += check_lake(settings.lake, is_account_simulated=found.is_simulated)
    if isinstance(of_key, Finding):
        found.local.append(of_key)
    return found


def _connect(settings: Settings) -> Transport | Finding:
    if not os.environ.get(KEY_VARIABLE, "").strip():
        return Finding("key", "skipped", f"{KEY_VARIABLE} is not set. Polls and campaigns need it.")
    try:
        return connect(settings)
    except ColdstartError as error:
        return Finding("key", "failed", f"{error}.")
