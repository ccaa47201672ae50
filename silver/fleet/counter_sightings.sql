-- Which readings of the job counters are enough to count each hour's jobs?
with readings as (
    select
        *,
        coalesce(n_completed, 0) + coalesce(n_failed, 0) + coalesce(n_retried, 0) as n_counted,
        day_of(observed_at) as day,
        epoch_us(observed_at) // 3600000000 as hour
    from silver.health_snapshots
    qualify row_number() over (
        partition by endpoint_id, observed_at
        order by n_counted desc, sequence desc, source_sha256, source_line, source_file
    ) = 1
),
in_order as (
    -- Two writers' clocks can differ by a few seconds, and a reading that is merely late is no reset.
    select *
    from readings
    qualify n_counted = max(n_counted) over (
        partition by endpoint_id, day order by observed_at range between interval 5 seconds preceding and current row
    )
),
marked as (
    select
        *,
        -- Whether these are late, or follow a reset, depends on the day before.
        coalesce(seconds_between(day::timestamptz, lag(observed_at) over by_time) <= 5, true) as opens_day,
        least(
            n_completed - lag(n_completed) over by_time,
            n_failed - lag(n_failed) over by_time,
            n_retried - lag(n_retried) over by_time
        ) < 0 as is_reset,
        hour is distinct from lead(hour) over by_time as closes_hour
    from in_order
    window by_time as (partition by endpoint_id, day order by observed_at)
)
select *
from marked
qualify opens_day or closes_hour or is_reset
    or lead(is_reset) over (partition by endpoint_id, day order by observed_at)
