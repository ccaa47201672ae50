"""The default policies and the best one for every endpoint, for a fixed amount of work."""

from dataclasses import replace
from typing import Any

from gold.lineage import behind, same
from gold.whatif.evaluation import MIN_BOOTS_FOR_A_RANGE, n_in_last_day
from gold.whatif.match import GOOD
from gold.whatif.measured import INPUTS, PER_REQUEST, WORKLOAD, Endpoint, Measurements, Pool
from gold.whatif.search import recommended
from gold.whatif.study import Question, answer
from silver.contract import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Subject,
    Table,
)
from silver.providers import DEFAULT

MIN_ARRIVALS = 10
# Shared among all endpoints and pools. Each is replayed some 60 times, the search included.
ARRIVALS_IN_ALL = 15_000
_FEWEST_EACH, _MOST_EACH = 200, 10_000
_MAX_ENDPOINTS = 40
_ARRIVALS_CHECKED_IN_ALL = 60_000
# More, to give busy endpoints a whole day. The least busy have it first.
SPARE_ARRIVALS = 40_000
_REPLAYED_TO_EVEN_OUT_LUCK = 2000
_SORTED_LATER = ("silver.endpoint_metrics", "gold.endpoint_hourly")


def whatif_policies(tables: LazyFrames) -> Frames:
    measurements, question = Measurements(tables), Question()
    # The replay is of one provider's scaling and billing rules.
    endpoints = (
        measurements.endpoint(endpoint_id, provider=DEFAULT.provider)
        for endpoint_id in measurements.endpoint_ids()[:_MAX_ENDPOINTS]
    )
    cases = [
        (endpoint, pool)
        for endpoint in endpoints
        if len(endpoint.arrivals_s) >= MIN_ARRIVALS
        for pool in endpoint.pools
        if len(pool.boot_s) >= MIN_BOOTS_FOR_A_RANGE and not question.missing(pool)
    ]
    rows, n_spare = [], SPARE_ARRIVALS
    for endpoint, pool in sorted(cases, key=lambda case: n_in_last_day(case[0].arrivals_s)):
        share = min(_MOST_EACH, max(_FEWEST_EACH, ARRIVALS_IN_ALL // len(cases)))
        n_more = max(0, n_in_last_day(endpoint.arrivals_s) - share)
        n_more *= pool is endpoint.pools[0] and n_more <= n_spare
        n_spare -= n_more
        n_checked = max(share + n_more, _ARRIVALS_CHECKED_IN_ALL // len(cases))
        rows += _rows(endpoint, pool, share, share + n_more, n_checked)
    return {WHATIF_POLICIES.name: WHATIF_POLICIES.frame(rows)}


def _rows(
    endpoint: Endpoint, pool: Pool, share: int, n_replayed: int, n_checked: int
) -> list[dict[str, Any]]:
    question = Question()
    scenario = question.scenario(endpoint.arrivals_s, endpoint, pool).latest(n_replayed)
    scenario = replace(scenario, min_replayed=min(share, _REPLAYED_TO_EVEN_OUT_LUCK))
    today = question.today(endpoint) if pool is endpoint.pools[0] else None
    has_a_day = n_replayed >= n_in_last_day(endpoint.arrivals_s)
    fit = question.match(endpoint, n_checked) if today and has_a_day else None
    is_trusted = fit and fit.verdict == GOOD
    winner = recommended(scenario, question.space(endpoint), today) if today and is_trusted else None
    shared = question.context(endpoint, fit) | {
        "n_requests_in_lake": len(endpoint.arrivals_s),
        "is_probe_traffic": endpoint.is_probe_traffic,
    }
    compared = list(dict.fromkeys(filter(None, [*question.policies(endpoint), today, winner])))
    return [
        row | shared | {"is_recommended": policy == winner}
        for row, policy in zip(answer(scenario, compared, endpoint, pool, share), compared, strict=True)
    ]


# Another endpoint's boots count only where the workload has a name.
_ALIKE = (
    f"{same('provider', 'gpu_pool', *WORKLOAD)} and "
    f"({same('endpoint_id')} or coalesce(answer.image, answer.variant, answer.model) is not null)"
)
_RANGE = "with every measured quantile and hit rate at an end of its 95 % interval"

WHATIF_POLICIES = Table(
    name="gold.whatif_policies",
    grain="endpoint, GPU pool and scaling policy, with the endpoint's traffic replayed under it",
    key=("endpoint_id", "gpu_pool", "kind", "idle_timeout_s", "min_workers", "max_workers"),
    subject=Subject.DECISIONS,
    worst_first="is_current desc, cost_per_month_usd desc",
    step=Derive(INPUTS, whatif_policies, unordered=(*PER_REQUEST, *_SORTED_LATER)),
    columns=(
        Column("endpoint_id", TEXT, "The endpoint whose arrivals were replayed."),
        Column("gpu_pool", TEXT, "The pool whose boots, executions and price were used."),
        Column("image", TEXT, "The image of the endpoint's latest workload with enough boots."),
        Column("variant", TEXT, "That workload's variant."),
        Column("model", TEXT, "That workload's model."),
        Column("policy", TEXT, "The policy in words."),
        Column("kind", TEXT, "scale_to_zero or always_on; from `coldstart whatif`, also pod."),
        Column("idle_timeout_s", NUMBER, "How long an idle worker is kept. Null where none ever stops."),
        Column("min_workers", INTEGER, "Workers that are always on."),
        Column("max_workers", INTEGER, "The most workers at once."),
        Column("concurrency", INTEGER, "Jobs that one worker runs at once."),
        Column("is_current", BOOLEAN, "True where the endpoint was last seen with this policy and pool."),
        Column("usd_per_hour", NUMBER, "One worker's latest price."),
        Column("n_requests", INTEGER, "Arrivals replayed: the endpoint's latest."),
        Column("n_requests_in_lake", INTEGER, "Arrivals that the lake has for the endpoint."),
        Column("is_probe_traffic", BOOLEAN, "True where the arrivals are test probes, not real traffic."),
        Column("period_s", NUMBER, "From the first arrival replayed to one mean gap after the last."),
        Column("n_boots_measured", INTEGER, "Measured boots to draw from. Under 10, the figures are rough."),
        Column(
            "is_cost_upper_bound",
            BOOLEAN,
            "True where some of those show no container start, so that their placement counts as billed.",
        ),
        Column("n_boots", INTEGER, "Full boots in the replay."),
        Column("n_resumes", INTEGER, "FlashBoot resumes in the replay."),
        Column("cold_start_share", NUMBER, "The share of requests that waited on their worker's full boot."),
        Column("wait_p50_s", NUMBER, "The median wait from arrival to pickup."),
        Column("wait_p95_s", NUMBER, "The 95th percentile of that wait."),
        Column("wait_p95_low_s", NUMBER, f"The least of it {_RANGE}."),
        Column("wait_p95_high_s", NUMBER, "The most of it, likewise."),
        Column("billed_s", NUMBER, "Worker time that the billing rules would charge for."),
        Column("cost_usd", NUMBER, "That time, priced. A model of the bill, not the bill."),
        Column("cost_per_job_usd", NUMBER, "The cost over the requests."),
        Column("cost_per_month_usd", NUMBER, "The cost of 730 hours of such traffic."),
        Column("cost_per_month_low_usd", NUMBER, f"The least of it {_RANGE}."),
        Column("cost_per_month_high_usd", NUMBER, "The most of it, likewise."),
        Column(
            "load", NUMBER, "Work offered over what the most workers can do. From 1, the queue only grows."
        ),
        Column(
            "break_even_requests_per_hour",
            NUMBER,
            "For standing workers: the traffic that costs as much from zero, with a boot per request.",
        ),
        Column("provider", TEXT, "The endpoint's provider."),
        Column("n_boots_low", INTEGER, f"The fewest boots {_RANGE}."),
        Column("n_boots_high", INTEGER, "The most boots, likewise."),
        Column("wait_mean_s", NUMBER, "The mean wait."),
        Column("first_job_excess_s", NUMBER, "The loading in a worker's first job, charged once a boot."),
        Column("wait_with_loading_p95_s", NUMBER, "The p95 of the wait and of any such loading after it."),
        Column("wait_with_loading_mean_s", NUMBER, "The mean of the same."),
        Column(
            "is_recommended",
            BOOLEAN,
            "True for the cheapest policy that halves that p95, or else a cheaper one that is no slower. "
            "Only where `replay_match` is good.",
        ),
        Column("is_from_metrics", BOOLEAN, "True where the endpoint is known from its hourly metrics."),
        Column("most_workers", INTEGER, "What the account's quota leaves the endpoint. Null if unknown."),
        Column("inferred_settings", TEXT_LIST, "The current settings that are taken from the traffic."),
        Column(
            "replay_match",
            TEXT,
            "How well its current policy's replay fits: good, poor or unchecked.",
        ),
        Column("replay_check", TEXT, "That comparison, in a sentence."),
    ),
    lineage=(
        behind("silver.requests", f"({same('provider', 'endpoint_id')}) or ({_ALIKE})"),
        behind("silver.starts", _ALIKE, "source.is_ready"),
    ),
)
