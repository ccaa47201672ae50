-- How was each endpoint set up, staffed, used and billed on each UTC day?
with polls as (
    select endpoint_id, day_of(first_poll_at) as day, n_polls, max_active_workers from silver.listing_days
),

workers as (
    select endpoint_id, day_of(first_seen_at) as day, count(distinct worker_id) as n_workers_seen
    from silver.worker_day_runs
    group by endpoint_id, day
),

-- A worker that was there at the first poll did not appear.
appearances as (
    select endpoint_id, day_of(first_seen_at) as day, how_many(absent_at is not null) as n_appearances
    from silver.worker_appearances
    group by endpoint_id, day
),

counters as (
    select
        endpoint_id,
        day_of(observed_at) as day,
        sum(n_completed) as n_completed,
        sum(n_failed) as n_failed,
        sum(n_retried) as n_retried,
        bool_or(is_reset) as has_counter_reset
    from silver.job_counts
    group by endpoint_id, day
),

hours as (
    select provider, endpoint_id, day_of(hour) as day, sum(n_jobs) as n_jobs, exact_sum(billed_usd) as billed_usd
    from gold.endpoint_hourly
    group by provider, endpoint_id, day
),

polled as (
    select *, (select provider from silver.provider_terms where is_default) as provider
    from polls
    full join counters using (endpoint_id, day)
    left join workers using (endpoint_id, day)
    left join appearances using (endpoint_id, day)
),

days as (
    select * from polled full join hours using (provider, endpoint_id, day)
),

configs as (
    select *, (select provider from silver.provider_terms where is_default) as provider from silver.endpoint_configs
)

select
    days.* replace (
        case when n_polls > 0 then coalesce(n_workers_seen, 0) end as n_workers_seen,
        case when n_polls > 0 then coalesce(n_appearances, 0) end as n_appearances
    ),
    configs.* exclude (provider, endpoint_id)
from days
asof left join configs
    on days.provider = configs.provider
    and days.endpoint_id = configs.endpoint_id
    and (days.day + 1)::timestamptz > configs.valid_from
