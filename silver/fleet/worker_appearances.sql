-- When did each worker come and go? A run goes on if the endpoint's next day of polls begins with it.
with days as (
    select
        endpoint_id,
        day_of(first_poll_at) as day,
        lag(last_poll_at) over by_time as previous_at,
        lead(first_poll_at) over by_time as next_at
    from silver.listing_days
    window by_time as (partition by endpoint_id order by first_poll_at)
),
runs as (
    select
        runs.* replace (coalesce(absent_at, previous_at) as absent_at, coalesce(gone_at, next_at) as gone_at),
        coalesce(absent_at, previous_at) is distinct from lag(last_seen_at) over (
            partition by runs.endpoint_id, worker_id order by first_seen_at
        ) as is_new
    from silver.worker_day_runs as runs
    join days on runs.endpoint_id = days.endpoint_id and day_of(runs.first_seen_at) = days.day
),
numbered as (
    select *, sum(is_new::integer) over (partition by endpoint_id, worker_id order by first_seen_at) as appearance
    from runs
)
select
    endpoint_id,
    worker_id,
    arg_min_null(absent_at, first_seen_at) as absent_at,
    min(first_seen_at) as first_seen_at,
    max(last_seen_at) as last_seen_at,
    arg_max_null(gone_at, first_seen_at) as gone_at,
    sum(n_polls) as n_polls,
    arg_min(columns('^source_'), first_seen_at)
from numbered
group by endpoint_id, worker_id, appearance
