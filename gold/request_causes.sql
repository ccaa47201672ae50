-- What did each request wait for?
with served as (
    select
        parts.*,
        excess_in(execution_s, own) as own_excess_s,
        -- It may have queued while its worker loaded weights for another's job.
        if(others.workload is null, 0, least(in_line_s, at_least_zero(seconds_between(
            greatest(submitted_at, boot_picked_up_at),
            least(picked_up_at, plus_seconds(boot_picked_up_at, excess_in(boot_execution_s, others)))
        )))) as loading_s
    from gold.wait_parts as parts
    left join gold.clear_excesses as own on parts.workload = own.workload
    left join gold.clear_excesses as others on parts.boot_workload = others.workload
),

given_up as (
    select request_id, provider, endpoint_id, submitted_at, is_probe, wait_s, plus_seconds(submitted_at, wait_s) as ended_at
    from silver.requests
    where start_kind is null and wait_s is not null
),

-- Few jobs can be the last before a caller gave up, and only those need sorting.
last_jobs as (
    select provider, endpoint_id, picked_up_at, execution_s
    from silver.requests
    where start_kind is not null and hour_of(picked_up_at) in (select hour_of(ended_at) from given_up)
    union all
    select provider, endpoint_id, max(picked_up_at), arg_max_null(execution_s, picked_up_at)
    from silver.requests
    where start_kind is not null and hour_of(picked_up_at) < (select hour_of(max(ended_at)) from given_up)
    group by provider, endpoint_id, hour_of(picked_up_at)
),

-- What its endpoint was doing tells why no worker took it.
unserved as (
    select
        given_up.*,
        case
            when jobs.picked_up_at > given_up.submitted_at
                or plus_seconds(jobs.picked_up_at, jobs.execution_s) > given_up.submitted_at then 'queue'
            when starts.has_failed and greatest(starts.began_at, starts.ended_at) > given_up.submitted_at
                then 'failed_starts'
            when coalesce(starts.ended_at, starts.began_at) > given_up.submitted_at then 'boot'
            else 'placement'
        end as cause
    from given_up
    asof left join last_jobs as jobs
        on given_up.provider = jobs.provider and given_up.endpoint_id = jobs.endpoint_id
        and given_up.ended_at >= jobs.picked_up_at
    asof left join silver.starts as starts
        on given_up.provider = starts.provider and given_up.endpoint_id = starts.endpoint_id
        and given_up.ended_at >= starts.began_at
)

select
    request_id, provider, endpoint_id, submitted_at, picked_up_at, is_probe,
    round(in_line_s - loading_s, 6) as queue_s,
    placement_s,
    image_pull_s,
    boot_s,
    failed_starts_s,
    round(own_excess_s + loading_s, 6) as first_job_s,
    round(own_excess_s, 6) as first_job_excess_s,
    has_waited_for_boot,
    is_boot_unsplit,
    at_least_zero(busy_s - first_job_excess_s) as work_s
from served
union all by name
select
    request_id, provider, endpoint_id, submitted_at, is_probe,
    if(cause = 'queue', wait_s, 0) as queue_s,
    if(cause = 'placement', wait_s, 0) as placement_s,
    0 as image_pull_s,
    if(cause = 'boot', wait_s, 0) as boot_s,
    if(cause = 'failed_starts', wait_s, 0) as failed_starts_s,
    0 as first_job_s,
    0 as first_job_excess_s,
    cause != 'queue' as has_waited_for_boot,
    false as is_boot_unsplit
from unserved
