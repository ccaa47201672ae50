"""Runs a question about policies on an endpoint's pools, or on given figures alone."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.whatif import assumptions, break_even
from gold.whatif.measured import INPUTS, Endpoint, Measurements, Pool
from gold.whatif.study import Question, answer, baseline, cheapest
from gold.whatif.table import WHATIF_POLICIES
from gold.whatif.timings import Seconds
from pipelines.lake.browsing import state_notes
from pipelines.lake.reader import NotBuiltError, Snapshot, read_consistently
from pipelines.notes import OnNote, ignore

FLAGS = {"boot_s": "--boot-seconds", "execution_s": "--exec-seconds", "usd_per_hour": "--usd-per-hour"}
_NOT_MEASURED = {"boot_s": "no boot", "execution_s": "no execution time", "usd_per_hour": "no price"}
_SCHEMA = dict(WHATIF_POLICIES.schema) | {
    "break_even_replayed_requests_per_hour": pl.Float64(),
    "is_cheapest": pl.Boolean(),
    "is_simulated": pl.Boolean(),
}


@dataclass(frozen=True)
class Findings:
    policies: pl.DataFrame
    assumptions: list[str]
    doubts: list[str]


def read_endpoint(
    lake: Lake, endpoint_id: str | None, workload: dict[str, str], needed: list[str], note: OnNote = ignore
) -> tuple[Endpoint, bool]:
    """With whether the lake is simulated. `needed` are the options that would do without a lake."""

    def read(snapshot: Snapshot) -> tuple[Measurements, bool]:
        return Measurements({name: snapshot.scan(name) for name in INPUTS}), snapshot.manifest.is_simulated

    try:
        measurements, is_simulated = read_consistently(lake, read)
    except NotBuiltError as error:
        raise MisuseError(
            f"{error}. With no lake, give {', '.join(needed)}" if needed else str(error)
        ) from None
    for text in state_notes(lake):
        note(text)
    ids = measurements.endpoint_ids()
    names = {id_: measurements.name_of(id_) for id_ in ids if id_}
    named = ", ".join(f"{id_} ({name})" if name else id_ for id_, name in names.items()) or "none"
    if endpoint_id and endpoint_id not in ids:
        meant = [id_ for id_, name in names.items() if name == endpoint_id]
        if len(meant) != 1:
            fault = "several endpoints named" if meant else "no requests or boots of endpoint"
            raise MisuseError(f"the lake has {fault} '{endpoint_id}'; it has {named}")
        [endpoint_id] = meant
    for name, value in workload.items():
        if value not in (values := measurements.values_of(name)):
            raise MisuseError(f"no boot has {name} '{value}'; the lake has {', '.join(values) or 'none'}")
    if not endpoint_id and len(ids) > 1:
        note(f"Taking the busiest endpoint. --endpoint picks one of {named}.")
    endpoint_id = endpoint_id or next(iter(ids), None)
    if len(providers := measurements.providers_of(endpoint_id)) > 1 and "provider" not in workload:
        note(f"Taking the requests to {providers[0]}. --provider picks one of {', '.join(providers)}.")
    return measurements.endpoint(endpoint_id, **workload), is_simulated


def usable_pools(
    question: Question, endpoint: Endpoint, wanted: str | None, note: OnNote = ignore
) -> list[Pool]:
    pools = [pool for pool in endpoint.pools if not wanted or pool.gpu_pool == wanted.upper()]
    if not pools:
        named = ", ".join(pool.gpu_pool for pool in endpoint.pools if pool.gpu_pool) or "none"
        raise MisuseError(f"this workload has no boots on pool '{wanted}'; it has some on {named}")
    if question.usd_per_hour and len(pools) > 1:
        note(f"One price fits one pool, so only {pools[0].gpu_pool} is replayed. --gpu-pool picks another.")
        pools = pools[:1]
    gaps = {pool: missing for pool in pools if (missing := question.missing(pool))}
    for pool, missing in gaps.items():
        lack = f"the lake has {' and '.join(_NOT_MEASURED[name] for name in missing)}"
        lack += f" for {pool.gpu_pool or 'this endpoint'}: give {', '.join(FLAGS[name] for name in missing)}"
        if len(gaps) == len(pools):
            raise ColdstartError(lack)
        note(f"A pool is left out, because {lack}.")
    return [pool for pool in pools if pool not in gaps]


def study(
    question: Question,
    arrivals_s: Seconds,
    endpoint: Endpoint | None,
    pools: list[Pool],
    p95_under_s: float | None,
) -> Findings:
    compared = question.policies(endpoint)
    scaled = baseline(compared)
    rows: list[dict[str, Any]] = []
    assumed, doubts = [], []
    each: list[Pool | None] = [*pools] or [None]
    for pool in each:
        scenario = question.scenario(arrivals_s, endpoint, pool)
        # A pod's price is for one card, which is taken to be the endpoint's own.
        policies = [policy for policy in compared if policy.kind != "pod" or pool is each[0]]
        for row, policy in zip(answer(scenario, policies, endpoint, pool), policies, strict=True):
            if scaled and policy.min_workers:
                row["break_even_replayed_requests_per_hour"] = break_even.for_this_shape(
                    scenario, policy, scaled
                )
            rows.append(row)
        prefix = f"{pool.gpu_pool}: " if pool and pool.gpu_pool else ""
        wants_flashboot = question.uses_flashboot(endpoint)
        assumed.append(
            (prefix or "Worker: ") + assumptions.of_timings(scenario, wants_flashboot=wants_flashboot)
        )
        if pool:
            doubts += [prefix + doubt for doubt in assumptions.doubts_about_boots(scenario, pool)]
    if p95_under_s is not None:
        best = cheapest(rows, p95_under_s)
        for row in rows:
            row["is_cheapest"] = row is best
    return Findings(
        pl.DataFrame(rows, schema=_SCHEMA),
        assumed + assumptions.of_model(compared[0]),
        doubts + assumptions.doubts_about_traffic(rows),
    )
