-- When did each worker come and go within each day? A poll that failed lists nothing, and so breaks no run.
with polls as (
    select
        endpoint_id,
        observed_at,
        row_number() over by_time as poll_number,
        lag(observed_at) over by_time as previous_at,
        lead(observed_at) over by_time as next_at
    from (
        select endpoint_id, observed_at from silver.worker_listings
        union
        select endpoint_id, observed_at from silver.worker_snapshots
    )
    window by_time as (partition by endpoint_id, day_of(observed_at) order by observed_at)
),
sightings as (
    select
        *,
        day_of(observed_at) as day,
        poll_number - dense_rank() over (partition by endpoint_id, worker_id, day order by observed_at) as run
    from silver.worker_snapshots
    join polls using (endpoint_id, observed_at)
)
select
    endpoint_id,
    worker_id,
    arg_min_null(previous_at, observed_at) as absent_at,
    min(observed_at) as first_seen_at,
    max(observed_at) as last_seen_at,
    arg_max_null(next_at, observed_at) as gone_at,
    max(poll_number) - min(poll_number) + 1 as n_polls,
    arg_max(columns('^(gpu|data_center|image|version)$'), (observed_at, sequence, source_sha256, source_line)),
    max(gpu_count) as gpu_count,
    arg_min(columns('^source_'), (observed_at, sequence, source_sha256, source_line, source_file))
from sightings
group by endpoint_id, worker_id, day, run
