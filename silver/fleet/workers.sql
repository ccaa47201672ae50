-- Where was each worker placed, and when was it seen? A bare slot is listed without its placement.
with workers as (
    select
        worker_id,
        arg_max(
            columns('^(endpoint_id|gpu|data_center|image|version)$'),
            (observed_at, sequence, source_sha256, source_line)
        ),
        max(gpu_count) as gpu_count,
        min(observed_at) as first_seen_at,
        max(observed_at) as last_seen_at,
        arg_min(columns('^source_'), (observed_at, sequence, source_sha256, source_line, source_file))
    from silver.worker_snapshots
    group by worker_id
),
pools as (
    select gpu, arg_max(gpu_pool, (observed_at, gpu_pool)) as gpu_pool
    from silver.gpu_catalog
    group by gpu
)
select workers.*, pools.gpu_pool
from workers
left join pools using (gpu)
