-- Which timed jobs does only a log show?
with logged as (
    select
        starts.start_id,
        starts.provider, starts.endpoint_id, starts.worker_id, starts.gpu_pool,
        case when starts.gpu_pool is null then starts.gpu end as gpu,
        starts.image, starts.variant,
        starts.canonical_model as model,
        starts.usd_per_hour,
        jobs.job_id,
        jobs.position,
        jobs.started_at as began_at,
        jobs.seconds as execution_s,
        jobs.position = 0 as is_first_job,
        plus_seconds(jobs.started_at, jobs.seconds / 2) as midway_at,
        jobs.source_file, jobs.source_sha256, jobs.source_line
    from silver.boot_jobs as jobs
    join silver.boot_jobs as firsts on jobs.boot_id = firsts.boot_id and firsts.position = 0
    join silver.starts as starts on jobs.boot_id = starts.boot_id and starts.is_last_attempt
    where jobs.seconds is not null
        -- A job that ran beside the first one may have waited for the same weights.
        -- A workload that times its own jobs runs one at a time.
        and (jobs.position = 0 or jobs.backing = 'timer' or jobs.started_at >= firsts.ended_at)
),

-- By the minute, so that a job is compared with few requests.
running as (
    select
        provider, endpoint_id, worker_id,
        plus_seconds(picked_up_at, -clock_slack_s()) as from_at,
        plus_seconds(picked_up_at, least(coalesce(execution_s, 0), 86400) + clock_slack_s()) as until_at,
        unnest(generate_series(epoch_us(from_at) // 60000000, epoch_us(until_at) // 60000000)) as minute
    from silver.requests
    where picked_up_at between (select plus_seconds(min(began_at), -86400) from logged)
        and (select plus_seconds(max(midway_at), clock_slack_s()) from logged)
),

-- Where a request shows the same job, its record counts, since only that says whether the job succeeded.
recorded as (
    select logged.start_id, logged.position
    from logged semi join silver.requests as requests on logged.job_id = requests.job_id
    union all
    select logged.start_id, logged.position
    from logged
    semi join (from silver.requests as requests where is_timed_job(requests) and is_first_job) as firsts
        on logged.start_id = firsts.served_by_start_id and logged.is_first_job
    union all
    select logged.start_id, logged.position
    from logged
    semi join running
        on epoch_us(logged.midway_at) // 60000000 = running.minute
        and logged.provider = running.provider
        and logged.midway_at between running.from_at and running.until_at
        and coalesce(logged.endpoint_id = running.endpoint_id, true)
        and coalesce(logged.worker_id = running.worker_id, true)
)

select * from logged anti join recorded using (start_id, position)
