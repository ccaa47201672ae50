-- How long do each endpoint's callers wait, why, and what does it cost?
with requests as (
    select
        periods.provider, periods.endpoint_id, period,
        count(*) as n_requests,
        count(wait_s) as n_timed,
        quantile_cont(wait_s, [0.5, 0.95, 0.99]) as quantiles,
        exact_mean(wait_s) as wait_mean_s,
        max(wait_s) as wait_max_s,
        how_many(start_kind = 'boot') as n_boots,
        ratio(how_many(start_kind in ('boot', 'joined_boot')), n_timed) as cold_share,
        how_many(outcome != 'completed') as n_failed,
        how_many(outcome = 'abandoned') as n_abandoned,
        ratio(n_failed, count(outcome)) as failed_share,
        how_many(has_found_none_up and is_fast is not null) as n_cold,
        how_many(has_found_none_up and is_fast) as n_fast
    from (
        select
            *,
            cold_reason = 'idled' and outcome = 'completed'
                and request_id not in (select request_id from silver.billable_time where is_always_on)
                as has_found_none_up
        from silver.requests
    ) as requests
    join gold.endpoint_periods as periods on is_real_traffic_of(requests, periods)
    group by periods.provider, periods.endpoint_id, period
),

booted as (
    select
        periods.provider, periods.endpoint_id, period,
        how_many(has_waited_for_boot) as n_waited,
        median(nullif(first_job_excess_s, 0)) as first_job_excess_s
    from gold.request_causes as causes
    join gold.endpoint_periods as periods on is_real_traffic_of(causes, periods)
    where has_waited_for_boot or first_job_excess_s > 0
    group by periods.provider, periods.endpoint_id, period
),

-- Hourly percentiles cannot be pooled, so the provider's metrics give only a mean and a maximum.
metrics as (
    select
        provider, endpoint_id, period,
        sum(n_jobs) as n_jobs,
        rate_where_known(delay_mean_s * n_jobs, n_jobs) as wait_mean_s,
        max(delay_max_s) as wait_max_s,
        sum(n_cold_starts) as n_boots,
        sum(n_failed) as n_failed,
        rate_where_known(n_failed, n_jobs) as failed_share,
        rate_where_known(least(n_cold_starts, n_jobs), case when n_cold_starts is not null then n_jobs end) as cold_share
    from gold.endpoint_periods as periods
    join gold.endpoint_hourly using (provider, endpoint_id)
    where is_in_period(hour, periods) and jobs_basis != 'requests'
    group by provider, endpoint_id, period
),

logs as (
    select
        provider, endpoint_id, period,
        count(*) as n_logged_starts,
        how_many(has_failed) as n_failed_starts,
        median(container_to_ready_s) as container_to_ready_p50_s,
        median(case when is_clear and is_ready then excess_s end) as first_job_excess_s
    from gold.endpoint_periods as periods
    join (
        select starts.*, is_clear, excess_s
        from (select * replace (unpooled_gpu(gpu_pool, gpu) as gpu, canonical_model as model) from silver.starts) as starts
        left join gold.first_job_excess as estimates on workload_of(starts) is not distinct from workload_of(estimates)
    ) using (provider, endpoint_id)
    where is_in_period(began_at, periods)
    group by provider, endpoint_id, period
),

names as (
    select endpoint_id, arg_max(endpoint_name, valid_from) as endpoint_name
    from silver.endpoint_configs
    group by endpoint_id
)

select
    periods.*,
    case when terms.is_default then endpoint_name end as endpoint_name,
    case
        when requests.n_requests is not null then 'requests'
        when metrics.n_jobs is not null then 'metrics'
        when n_logged_starts is not null then 'logs'
        else 'none'
    end as evidence,
    case evidence when 'requests' then requests.n_requests when 'metrics' then metrics.n_jobs when 'none' then 0 end
        as n_requests,
    metrics.n_jobs as n_provider_jobs,
    evidence = 'requests' and not are_all_jobs_known(requests.n_requests, metrics.n_jobs) as is_partial,
    quantiles[1] as wait_p50_s,
    quantiles[2] as wait_p95_s,
    quantiles[3] as wait_p99_s,
    if(evidence = 'requests', requests.wait_mean_s, metrics.wait_mean_s) as wait_mean_s,
    if(evidence = 'requests', requests.wait_max_s, metrics.wait_max_s) as wait_max_s,
    if(evidence = 'requests', requests.n_boots, metrics.n_boots) as n_boots,
    if(evidence = 'requests', requests.cold_share, metrics.cold_share) as cold_share,
    if(evidence = 'requests', requests.n_failed, metrics.n_failed) as n_failed,
    if(evidence = 'requests', requests.failed_share, metrics.failed_share) as failed_share,
    ratio(coalesce(n_waited, 0), n_timed) as waited_for_boot_share,
    n_abandoned, n_cold, n_fast,
    ratio(n_fast, n_cold) as hit_rate,
    wilson_low(n_fast, n_cold) as hit_rate_low,
    wilson_high(n_fast, n_cold) as hit_rate_high,
    coalesce(booted.first_job_excess_s, logs.first_job_excess_s) as first_job_excess_s,
    n_logged_starts, n_failed_starts, container_to_ready_p50_s,
    causes.cause as main_cause,
    causes.share as main_cause_share,
    cost_usd_per_month, cost_basis, cost_per_job_usd, work_share, cost_usd, cost_span_s
from gold.endpoint_periods as periods
left join requests on is_same_period(periods, requests)
left join booted on is_same_period(periods, booted)
left join metrics on is_same_period(periods, metrics)
left join logs on is_same_period(periods, logs)
left join gold.endpoint_costs as costs on is_same_period(periods, costs)
left join (from gold.wait_causes where rank = 1 and seconds > 0) as causes on is_same_period(periods, causes)
left join silver.provider_terms as terms on periods.provider = terms.provider
left join names on periods.endpoint_id = names.endpoint_id
