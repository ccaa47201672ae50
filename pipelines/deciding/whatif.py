"""Runs a question about policies on an endpoint's pools, or on given figures alone."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from gold.whatif import assumptions, break_even
from gold.whatif.evaluation import Scenario, figures, n_in_last_day
from gold.whatif.match import GOOD, MIN_REQUESTS, POOR
from gold.whatif.measured import INPUTS, Endpoint, Measurements, Pool
from gold.whatif.policies import Policy
from gold.whatif.search import Search, Space, cost_of, recommended
from gold.whatif.study import Question, answer, baseline, cheapest
from gold.whatif.table import WHATIF_POLICIES
from gold.whatif.timings import Seconds
from pipelines.lake.browsing import state_notes
from pipelines.lake.reader import NotBuiltError, Snapshot, read_consistently
from pipelines.notes import OnNote, ignore
from silver.providers import kubernetes

FLAGS = {"boot_s": "--boot-seconds", "execution_s": "--exec-seconds", "usd_per_hour": "--usd-per-hour"}
_NOT_MEASURED = {"boot_s": "no boot", "execution_s": "no execution time", "usd_per_hour": "no price"}
_SCHEMA = dict(WHATIF_POLICIES.schema) | {
    "break_even_replayed_requests_per_hour": pl.Float64(),
    "is_cheapest": pl.Boolean(),
    "is_simulated": pl.Boolean(),
    "is_shortlisted": pl.Boolean(),
}
SHORTLISTED = 3
# Longer traffic is searched on its latest arrivals first, and its check is cut to them.
_MAX_SEARCHED, _MAX_CHECKED = 25_000, 200_000
_RECENT, _MOST_OF_IT, _NOTABLE = "7d", 0.9, 0.2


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
    if any(pool.provider == kubernetes.PROVIDER for pool in endpoint.pools):
        raise ColdstartError(
            f"{endpoint.endpoint_id or 'this endpoint'} runs on Kubernetes, and whatif knows only Runpod's "
            "scaling and billing rules. `coldstart show advice` has what to change for pods"
        )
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
        is_latest = pool is endpoint.pools[0]
        note(f"{'Its latest traffic' if is_latest else 'A pool'} is left out, because {lack}.")
    return [pool for pool in pools if pool not in gaps]


def study(
    question: Question,
    arrivals_s: Seconds,
    endpoint: Endpoint | None,
    pools: list[Pool],
    p95_under_s: float | None,
) -> Findings:
    compared, space = question.policies(endpoint), question.space(endpoint)
    scaled, today = baseline(compared), question.today(endpoint)
    is_open = not (question.idle_timeouts_s or question.max_workers or question.min_workers)
    is_own_traffic = bool(endpoint and arrivals_s is endpoint.arrivals_s and not endpoint.is_probe_traffic)
    fit = (
        question.match(endpoint, max(_MAX_CHECKED, n_in_last_day(arrivals_s)))
        if endpoint and is_own_traffic
        else None
    )
    rows: list[dict[str, Any]] = []
    eligible, assumed, doubts = [], [], []
    each: list[Pool | None] = [*pools] or [None]
    for pool in each:
        scenario = question.scenario(arrivals_s, endpoint, pool)
        # A pod's price is for one card, which is taken to be the endpoint's own.
        offered = [policy for policy in compared if policy.kind != "pod" or pool is each[0]]
        own = today if endpoint and pool is endpoint.pools[0] else None
        winner = None
        if p95_under_s is not None:
            offered += _meeting(scenario, space, p95_under_s)
        elif question.cost_under_usd and not (fit and fit.verdict == POOR):
            winner = Search(_searched(scenario), space).quickest(question.cost_under_usd, own)
        elif own and is_open and fit and fit.verdict == GOOD:
            winner = recommended(_searched(scenario), space, own)
        beside = [own, winner] if p95_under_s is not None or question.cost_under_usd or is_open else []
        policies = list(dict.fromkeys(filter(None, [*offered, *beside])))
        for row, policy in zip(answer(scenario, policies, endpoint, pool), policies, strict=True):
            if scaled and policy.min_workers:
                row["break_even_replayed_requests_per_hour"] = break_even.for_this_shape(
                    scenario, policy, scaled
                )
            row["is_recommended"] = policy == winner
            rows.append(row)
            eligible += [row] * (policy in offered)
        prefix = f"{pool.gpu_pool}: " if pool and pool.gpu_pool else ""
        wants_flashboot = question.uses_flashboot(endpoint)
        assumed.append(
            (prefix or "Worker: ") + assumptions.of_timings(scenario, wants_flashboot=wants_flashboot)
        )
        if pool and scenario.n_boots_measured:
            assumed += [prefix + text for text in assumptions.of_shift(pool)]
        if pool:
            doubts += [prefix + doubt for doubt in assumptions.doubts_about_boots(scenario, pool)]
    if p95_under_s is not None:
        best = None if fit and fit.verdict == POOR else cheapest(eligible, p95_under_s)
        # Policies that were asked for are all shown.
        shortlist = _shortlist(eligible, p95_under_s) if is_open else []
        for row in rows:
            row |= {"is_cheapest": row is best, "is_shortlisted": any(row is other for other in shortlist)}
    if question.cost_under_usd:
        winners = [row for row in rows if row["is_recommended"]]
        best = min(winners, key=lambda row: (row["wait_with_loading_p95_s"], cost_of(row)), default=None)
        for row in winners:
            row["is_recommended"] = row is best

    if endpoint and is_own_traffic and pools:
        named = next((row for row in rows if row.get("is_cheapest") or row["is_recommended"]), None)
        if named := named or next((row for row in rows if row["is_current"]), None):
            pool = next(pool for pool in pools if pool.gpu_pool == named["gpu_pool"])
            doubts += _doubts_about_last_week(question, endpoint, pool, named, p95_under_s)
    if endpoint and is_own_traffic and endpoint.pools[0] not in pools:
        doubts.append("these are not the endpoint's latest boots, so today's waits may be quite different.")
    if endpoint:
        assumed += assumptions.of_inferred(endpoint.today.inferred if endpoint.today else ())
        assumed += [assumptions.FROM_METRICS] * (is_own_traffic and endpoint.is_from_metrics)
    if fit and fit.verdict == POOR:
        doubts.append("the replay of today's policy is far from what happened, so its figures are rough.")
    if (room := question.room(endpoint)) is not None:
        assumed.append(f"The account's quota leaves this endpoint room for max workers of {room}.")
        if max([0, *question.max_workers, *question.min_workers]) > room:
            doubts.append(f"the account's quota does not allow max workers above {room} here.")
    return Findings(
        pl.DataFrame([row | question.context(endpoint, fit) for row in rows], schema=_SCHEMA),
        assumed + assumptions.of_model(compared[0]),
        doubts + assumptions.doubts_about_traffic(rows),
    )


def _doubts_about_last_week(
    question: Question, endpoint: Endpoint, pool: Pool, row: dict[str, Any], p95_under_s: float | None
) -> list[str]:
    """Old traffic can hide a growth, or new bursts, that the policy of `row` will have to meet."""
    week = endpoint.within(_RECENT)
    if not week or not MIN_REQUESTS <= len(week.arrivals_s) < _MOST_OF_IT * len(endpoint.arrivals_s):
        return []
    policy = question.space(endpoint).policy(row["idle_timeout_s"], row["min_workers"], row["max_workers"])
    [lately] = figures(question.scenario(week.arrivals_s, week, pool).latest(_MAX_CHECKED), [policy])
    has_moved = any(
        abs(lately[name] - row[name]) > max(_NOTABLE * row[name], 1)
        for name in ("wait_p95_s", "cost_per_month_usd")
    )
    is_missed = (p95_under_s and row["wait_p95_s"] < p95_under_s <= lately["wait_p95_s"]) or (
        question.cost_under_usd
        and row["cost_per_month_usd"] <= question.cost_under_usd < lately["cost_per_month_usd"]
    )
    if not (has_moved or is_missed) or row["kind"] == "pod":
        return []
    return [
        f"on the last 7 days' traffic alone, '{row['policy']}' gives a p95 wait of "
        f"{lately['wait_p95_s']:,.1f} s for ${lately['cost_per_month_usd']:,.0f} a month"
        f"{', and misses the aim' * bool(is_missed)}. If the traffic has changed, add --period {_RECENT}."
    ]


def _searched(scenario: Scenario) -> Scenario:
    n = max(_MAX_SEARCHED, n_in_last_day(scenario.arrivals_s))
    return scenario.latest(n) if n < len(scenario.arrivals_s) else scenario


def _meeting(scenario: Scenario, space: Space, p95_under_s: float) -> list[Policy]:
    """The cheapest few that meet the aim, or else the one that comes nearest."""

    def aim(row: dict[str, Any]) -> bool:
        return bool(row["wait_p95_s"] < p95_under_s)

    sample = _searched(scenario)
    search = Search(sample, space)
    found = search.cheapest(aim, SHORTLISTED)
    if sample is not scenario and found and not any(map(aim, figures(scenario, found))):
        search = Search(scenario, space)
        found = search.cheapest(aim, SHORTLISTED)
    return found or ([search.nearest()] if search.tried else [])


def _shortlist(rows: list[dict[str, Any]], p95_under_s: float) -> list[dict[str, Any]]:
    meeting = [row for row in rows if row["wait_p95_s"] < p95_under_s]
    by_cost = sorted(meeting, key=lambda row: (cost_of(row), row["wait_p95_s"]))
    return by_cost[:SHORTLISTED] or [min(rows, key=lambda row: (row["wait_p95_s"], cost_of(row)))]
