-- What did each endpoint do in each hour, what should that have cost, and what was billed?
with requests as (
    select
        provider,
        endpoint_id,
        hour,
        count(*) as n_known_requests,
        how_many(start_kind = 'boot') as n_known_boots,
        count(billable_cost_usd) = count(*) as are_costs_known,
        bool_and(is_timed) as are_jobs_timed
    from gold.request_costs
    group by all
),

logged as (
    select provider, endpoint_id, hour_of(began_at) as hour, count(*) as n_boots, how_many(has_failed) as n_failed_boots
    from silver.starts
    group by all
),

-- The same time is modelled in several ways, of which each hour takes the best that it has.
spans as (
    select if(request_id is null, 'start', 'request') as part, provider, endpoint_id, usd_per_hour, billable_from, billable_s
    from silver.billable_time
    union all
    select 'spare', provider, endpoint_id, usd_per_hour, billable_from, billable_s + spare_idle_s
    from silver.billable_time
    where start_id is not null
    union all
    select 'held', provider, endpoint_id, usd_per_hour, billable_from, held_s from silver.billable_time
    union all
    -- Where a start is of unknown length, its worker's jobs still show when it ran or stood by.
    select 'serving', provider, endpoint_id, usd_per_hour, serving_from, serving_s
    from silver.billable_time
    semi join gold.partly_costed_endpoints using (endpoint_id)
),

spans_by_hour as (
    select
        *,
        plus_seconds(billable_from, billable_s) as billable_to,
        unnest(hours_from(billable_from, billable_to)) as hour
    from spans
    where billable_s > 0 and billable_from is not null and endpoint_id is not null
),

paid as (
    select
        provider,
        endpoint_id,
        hour,
        exact_sum(if(part in ('request', 'spare'), seconds, 0)) as by_requests_s,
        whole_sum(if(part in ('request', 'spare'), priced(seconds, usd_per_hour), 0)) as by_requests_usd,
        how_many(part = 'request') > 0 as has_request_time,
        exact_sum(if(part = 'start', seconds, 0)) as starting_s,
        exact_sum(if(part = 'serving', seconds, 0)) as serving_s,
        exact_sum(if(part = 'held', seconds, 0)) as held_s,
        whole_sum(if(part = 'held', priced(seconds, usd_per_hour), 0)) as held_usd,
        round(rate_where_known(seconds * usd_per_hour, seconds), 6) as usd_per_hour
    from (
        select *, seconds_between(greatest(billable_from, hour), least(billable_to, plus_seconds(hour, 3600))) as seconds
        from spans_by_hour
    )
    group by provider, endpoint_id, hour
),

-- After a pause in polling, a reading holds the jobs of earlier hours, which their metrics may count already.
recounted as (
    select endpoint_id, observed_at
    from (
        select endpoint_id, observed_at, unnest(hours_from(previous_at, hour_of(observed_at))) as hour
        from silver.job_counts
        where seconds_between(previous_at, observed_at) > 900
    )
    semi join (from silver.endpoint_metrics where n_completed is not null) using (endpoint_id, hour)
),

counters as (
    select endpoint_id, hour_of(observed_at) as hour, sum(n_completed + coalesce(n_failed, 0)) as n_counted
    from silver.job_counts
    anti join recounted using (endpoint_id, observed_at)
    group by endpoint_id, hour
    having n_counted > 0
),

polled as (
    select
        (select provider from silver.provider_terms where is_default) as provider,
        endpoint_id,
        hour,
        metrics.* exclude (endpoint_id, hour),
        billing.billed_usd,
        billing.observed_at as bill_read_at,
        terms.usd_per_hour as listed_usd_per_hour,
        terms.idle_timeout_s as set_idle_timeout_s,
        coalesce(metrics.n_completed + coalesce(metrics.n_failed, 0), counters.n_counted) as n_provider_jobs
    from silver.endpoint_metrics as metrics
    full join silver.billing as billing using (endpoint_id, hour)
    full join counters using (endpoint_id, hour)
    left join silver.endpoint_terms as terms using (endpoint_id, hour)
),

hours as (
    select
        provider,
        endpoint_id,
        hour,
        polled.* exclude (provider, endpoint_id, hour),
        requests.* exclude (provider, endpoint_id, hour),
        logged.* exclude (provider, endpoint_id, hour),
        paid.* exclude (provider, endpoint_id, hour, usd_per_hour),
        seconds_between(hour, bill_read_at) >= terms.bill_settles_after_s as is_bill_settled,
        terms.runs_pods,
        coalesce(paid.usd_per_hour, listed_usd_per_hour) as usd_per_hour,
        coalesce(set_idle_timeout_s, thresholds.idle_timeout_s) as idle_timeout_s,
        thresholds.warm_s,
        thresholds.cold_s
    from polled
    full join requests using (provider, endpoint_id, hour)
    full join logged using (provider, endpoint_id, hour)
    full join paid using (provider, endpoint_id, hour)
    left join silver.provider_terms as terms using (provider)
    cross join silver.thresholds as thresholds
    where endpoint_id is not null and hour is not null
),

counted as (
    select
        *,
        (n_known_requests > 0 or has_request_time)
            and are_all_jobs_known(coalesce(n_known_requests, 0), n_completed) as are_jobs_known,
        case
            when n_completed is not null then 'metrics'
            when n_known_requests >= coalesce(n_provider_jobs, 0) then 'requests'
            when n_provider_jobs is not null then 'counters'
        end as jobs_basis,
        if(jobs_basis = 'requests', n_known_requests, n_provider_jobs) as n_jobs,
        case
            when runs_pods then if(held_s > 0, 'pods', null)
            when are_jobs_known and coalesce(are_costs_known, true) and jobs_basis is distinct from 'counters'
                then 'requests'
            when are_jobs_known and are_jobs_timed and cold_start_total_s is not null then 'jobs'
            when execution_total_s is not null then 'metrics'
            when n_jobs is null and (starting_s > 0 or cold_start_total_s is not null) then 'starts'
        end as best_basis
    from hours
),

estimated as (
    select
        *,
        -- Logs miss some starts and the provider's timer misses part of each, so the larger is nearer.
        greatest(0, starting_s, cold_start_total_s) as starts_s,
        greatest(0, n_cold_starts, n_boots - n_failed_boots) as n_starts,
        starts_s + coalesce(execution_total_s, 0) as busy_s,
        -- Every start that served ends in one idle timeout. If jobs come at random, a free second is
        -- billed whenever one came within the timeout before it.
        busy_s + greatest(idle_timeout_s * n_starts, (3600 - busy_s) * (1 - exp(-n_jobs * idle_timeout_s / 3600)))
            as estimate_s,
        -- What is billed however the jobs came.
        starts_s + idle_timeout_s * n_starts + coalesce(execution_max_s, 0) as least_s
    from counted
),

-- The estimate takes jobs to come at random and to run one at a time. The metrics can show that they did not.
tested as (
    select
        *,
        -- Such jobs find a worker up as often as one is up.
        case when delay_p98_s <= warm_s then 0.98 when delay_p90_s <= warm_s then 0.9 when delay_p70_s <= warm_s then 0.7 end
            - estimate_s / 3600 > greatest(0.1, 1 / sqrt(n_jobs)) as are_too_many_warm,
        -- In a quiet hour they wait long only if they cause a start or come during one.
        delay_p70_s > cold_s and estimate_s < 1800 and n_starts * (1 / n_jobs + delay_max_s / 3600) < 0.15
            as are_too_many_slow,
        execution_total_s > 3600 * nullif(workers_running, 0) as have_jobs_overlapped
    from estimated
),

modelled as (
    select
        *,
        case
            -- A crash loop is billed, and only logs show for how long.
            when best_basis is not null and workers_unhealthy > 0 and n_boots is null then 'unlogged_failures'
            when best_basis = 'metrics' and estimate_s > 1.5 * least_s
                and (are_too_many_warm or are_too_many_slow or have_jobs_overlapped) then 'uneven'
            else best_basis
        end as billable_basis,
        case
            when billable_basis = 'pods' then held_s
            when billable_basis = 'requests' then coalesce(by_requests_s, 0)
            -- A start that no request waited for idles until its timeout.
            when billable_basis = 'jobs'
                then round(starts_s + serving_s + idle_timeout_s * greatest(0, n_starts - n_known_boots), 6)
            when billable_basis in ('metrics', 'starts') then round(estimate_s, 6)
        end as billable_s,
        round(case billable_basis
            when 'requests' then by_requests_usd when 'pods' then held_usd else priced(billable_s, usd_per_hour)
        end, 9) as billable_cost_usd
    from tested
)

select
    *,
    ratio(delay_total_s, n_provider_jobs) as delay_mean_s,
    ratio(execution_total_s, n_provider_jobs) as execution_mean_s,
    ratio(cold_start_total_s, n_cold_starts) as cold_start_mean_s,
    ratio(billed_usd, n_jobs) as billed_per_job_usd,
    ratio(billable_cost_usd, n_jobs) as billable_per_job_usd,
    round(billed_usd - billable_cost_usd, 9) as billing_gap_usd,
    ratio(billing_gap_usd, billed_usd) as billing_gap_share
from modelled
