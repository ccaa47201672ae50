-- Where was each worker placed, and when was it seen? A bare slot is listed without its placement.
with workers as (
    select
        worker_id,
        arg_max(columns('^(endpoint_id|gpu|data_center|image|version)$'), (last_seen_at, endpoint_id)),
        max(gpu_count) as gpu_count,
        min(first_seen_at) as first_seen_at,
        max(last_seen_at) as last_seen_at,
        arg_min(columns('^source_'), (first_seen_at, endpoint_id))
    from silver.worker_day_runs
    group by worker_id
),
pools as (
    select gpu, arg_max(gpu_pool, (observed_at, gpu_pool)) as gpu_pool
    from silver.catalog_sightings
    group by gpu
)
select workers.*, pools.gpu_pool
from workers
left join pools using (gpu)
