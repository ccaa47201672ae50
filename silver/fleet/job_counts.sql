-- How many jobs finished between two readings? After a reset, the counters hold what came since.
with in_order as (
    -- Only just after midnight can a sighting still be another writer's late reading.
    select *, coalesce(n_completed, 0) + coalesce(n_failed, 0) + coalesce(n_retried, 0) as n_counted
    from silver.counter_sightings
    qualify n_counted = max(n_counted) over (
        partition by endpoint_id order by observed_at range between interval 5 seconds preceding and current row
    )
),
pairs as (
    select
        *,
        lag(observed_at) over by_time as previous_at,
        n_completed - lag(n_completed) over by_time as completed_moved,
        n_failed - lag(n_failed) over by_time as failed_moved,
        n_retried - lag(n_retried) over by_time as retried_moved,
        coalesce(least(completed_moved, failed_moved, retried_moved) < 0, false) as is_reset
    from in_order
    window by_time as (partition by endpoint_id order by observed_at)
)
select * replace (
    if(is_reset, n_completed, completed_moved) as n_completed,
    if(is_reset, n_failed, failed_moved) as n_failed,
    if(is_reset, n_retried, retried_moved) as n_retried
)
from pairs
where previous_at is not null
