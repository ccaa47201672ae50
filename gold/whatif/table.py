"""The default policies for every endpoint, within a fixed amount of work whatever the lake's size."""

from dataclasses import replace

from gold.lineage import behind, same
from gold.whatif.evaluation import MIN_BOOTS_FOR_A_RANGE
from gold.whatif.measured import INPUTS, WORKLOAD, Measurements
from gold.whatif.study import Question, answer
from silver.contract import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Derive, Frames, LazyFrames, Subject, Table
from silver.providers import DEFAULT

MIN_ARRIVALS = 10
# Shared among all endpoints and pools. Each is replayed under about six policies, five times.
ARRIVALS_IN_ALL = 15_000
_FEWEST_EACH, _MOST_EACH = 200, 10_000
_MAX_ENDPOINTS = 40
_REPLAYED_TO_EVEN_OUT_LUCK = 2000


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
    rows = []
    for endpoint, pool in cases:
        share = min(_MOST_EACH, max(_FEWEST_EACH, ARRIVALS_IN_ALL // len(cases)))
        scenario = question.scenario(endpoint.arrivals_s, endpoint, pool).latest(share)
        scenario = replace(scenario, min_replayed=min(share, _REPLAYED_TO_EVEN_OUT_LUCK))
        sampled = {
            "n_requests_in_lake": len(endpoint.arrivals_s),
            "is_probe_traffic": endpoint.is_probe_traffic,
        }
        rows += [row | sampled for row in answer(scenario, question.policies(endpoint), endpoint, pool)]
    return {WHATIF_POLICIES.name: WHATIF_POLICIES.frame(rows)}


_ALIKE = same("provider", "gpu_pool", *WORKLOAD)
_RANGE = "with every measured quantile and hit rate at an end of its 95 % interval"

WHATIF_POLICIES = Table(
    name="gold.whatif_policies",
    grain="endpoint, GPU pool and scaling policy, with the endpoint's traffic replayed under it",
    key=("endpoint_id", "gpu_pool", "kind", "idle_timeout_s"),
    subject=Subject.DECISIONS,
    worst_first="is_current desc, cost_per_month_usd desc",
    step=Derive(INPUTS, whatif_policies),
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
    ),
    lineage=(
        behind("silver.requests", f"({same('provider', 'endpoint_id')}) or ({_ALIKE})"),
        behind("silver.starts", _ALIKE, "source.is_ready"),
    ),
)
