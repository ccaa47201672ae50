-- How does latency grow with the rate of requests?
with runs as (
    select
        runs.* replace (sweep_name(sweep, source_file) as sweep, canonical_model as model),
        n_failed - coalesce(n_abandoned, 0) as n_refused
    from silver.labelled_sweep_runs as runs
    left join silver.model_names using (model)
)

select
    sweep, endpoint_id, endpoint_type, gpu_pool, gpu, engine, model, variant, max_concurrency, request_rate_per_s,
    request_rate_per_s is null as is_unpaced,
    count(*) as n_runs,
    max(ran_at) as ran_at,
    sum(n_requests) as n_requests,
    sum(n_completed) as n_completed,
    sum(n_failed) as n_failed,
    sum(n_abandoned) as n_abandoned,
    sum(n_bursts) as n_bursts,
    bool_or(is_client_bound) as is_client_bound,
    ratio(sum(n_refused), sum(n_completed) + sum(n_refused)) as failure_rate,
    wilson_low(sum(n_refused), sum(n_completed) + sum(n_refused)) as failure_rate_low,
    wilson_high(sum(n_refused), sum(n_completed) + sum(n_refused)) as failure_rate_high,
    -- Percentiles cannot be pooled, so repeated runs give the median of each figure.
    median(columns('^(ttft|tpot|e2e|server_ttft)_|^(requests|output_tokens|total_tokens)_per_s$'))
from runs
group by sweep, endpoint_id, endpoint_type, gpu_pool, gpu, engine, model, variant, max_concurrency, request_rate_per_s
