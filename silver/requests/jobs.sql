-- How long did each job run, and was it the first after a boot?
select
    request_id,
    served_by_start_id as start_id,
    provider, endpoint_id, gpu_pool, case when gpu_pool is null then gpu end as gpu, image, variant,
    canonical_model as model,
    usd_per_hour,
    picked_up_at as began_at,
    execution_s,
    is_first_job,
    source_file, source_sha256, source_line
from silver.requests as requests
where is_timed_job(requests)
union all by name
select * exclude (is_simulated) from silver.logged_jobs
