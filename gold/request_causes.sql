-- What did each request wait for?
with excesses as (
    -- A job that was as quick as a later one loaded nothing, whatever its endpoint's other boots did.
    select jobs.request_id, greatest(0, least(excess_s, execution_s - later_job_p10_s)) as excess_s
    from (
        select * replace (unpooled_gpu(gpu_pool, gpu) as gpu, canonical_model as model)
        from silver.requests
        where is_first_job and execution_s is not null
    ) as jobs
    join gold.first_job_excess as estimates
        on is_clear and workload_of(jobs) is not distinct from workload_of(estimates)
),

phases as (
    select
        request_id,
        exact_sum(if(phase in ('placement', 'waiting_for_host'), seconds, 0)) as placement_s,
        exact_sum(if(phase = 'image_pull', seconds, 0)) as image_pull_s,
        exact_sum(if(phase = 'failed_starts', seconds, 0)) as failed_starts_s,
        exact_sum(if(phase = 'pickup', seconds, 0)) as pickup_s
    from silver.request_phases
    where phase in ('placement', 'waiting_for_host', 'image_pull', 'failed_starts', 'pickup')
    group by request_id
),

ran as (
    select
        request_id, provider, endpoint_id, worker_id, start_kind, submitted_at, picked_up_at, execution_s, wait_s,
        before_container_s,
        coalesce(excess_s, 0) as own_excess_s,
        coalesce(placement_s, 0) as placement_s,
        coalesce(image_pull_s, 0) as image_pull_s,
        coalesce(failed_starts_s, 0) as failed_starts_s,
        -- After a boot that it only joined, a request waits for its turn.
        if(start_kind = 'joined_boot', coalesce(pickup_s, 0), 0) as turn_s
    from silver.requests
    left join phases using (request_id)
    left join excesses using (request_id)
    where start_kind is not null
),

boots as (
    select *, greatest(0, wait_s - placement_s - image_pull_s - failed_starts_s) as boot_s
    from ran
    where start_kind = 'boot' and worker_id is not null and picked_up_at is not null
),

-- A request that queued may have come while its worker booted, or loaded weights for another's job.
shared_boots as (
    select
        ran.request_id,
        boots.boot_s,
        boots.failed_starts_s,
        boots.image_pull_s,
        boots.before_container_s is null as is_unsplit,
        least(ran.wait_s, boots.wait_s, at_least_zero(seconds_between(ran.submitted_at, boots.picked_up_at))) as during_boot_s,
        at_least_zero(seconds_between(
            greatest(ran.submitted_at, boots.picked_up_at),
            least(ran.picked_up_at, plus_seconds(boots.picked_up_at, boots.own_excess_s))
        )) as during_loading_s
    from ran
    asof join boots
        on ran.provider = boots.provider and ran.worker_id = boots.worker_id and ran.picked_up_at >= boots.picked_up_at
    where ran.start_kind in ('queued', 'joined_boot')
),

served as (
    select
        ran.request_id,
        ran.own_excess_s,
        if(start_kind = 'queued', coalesce(during_boot_s, 0), 0) as shared_s,
        -- It met the end of that boot, so the last parts come first.
        least(shared_s, coalesce(shared_boots.boot_s, 0)) as shared_boot_s,
        least(shared_s - shared_boot_s, coalesce(shared_boots.failed_starts_s, 0)) as shared_failed_s,
        least(shared_s - shared_boot_s - shared_failed_s, coalesce(shared_boots.image_pull_s, 0)) as shared_pull_s,
        if(start_kind in ('queued', 'warm'), wait_s - shared_s, turn_s) as in_line_s,
        least(in_line_s, coalesce(during_loading_s, 0)) as loading_s,
        in_line_s - loading_s as queue_s,
        ran.placement_s + shared_s - shared_boot_s - shared_failed_s - shared_pull_s as all_placement_s,
        ran.image_pull_s + shared_pull_s as all_pull_s,
        ran.failed_starts_s + shared_failed_s as all_failed_s,
        greatest(0, wait_s - in_line_s - all_placement_s - all_pull_s - all_failed_s) as all_boot_s,
        start_kind in ('boot', 'joined_boot') or shared_s > 0 as has_waited_for_boot,
        if(start_kind = 'queued', shared_s > 0 and shared_boots.is_unsplit, has_waited_for_boot and before_container_s is null)
            as is_boot_unsplit
    from ran
    left join shared_boots using (request_id)
),

given_up as (
    select request_id, provider, endpoint_id, submitted_at, wait_s, plus_seconds(submitted_at, wait_s) as ended_at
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
        given_up.request_id,
        given_up.wait_s,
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
    request_id,
    round(queue_s, 6) as queue_s,
    round(all_placement_s, 6) as placement_s,
    round(all_pull_s, 6) as image_pull_s,
    round(all_boot_s, 6) as boot_s,
    round(all_failed_s, 6) as failed_starts_s,
    round(own_excess_s + loading_s, 6) as first_job_s,
    round(own_excess_s, 6) as first_job_excess_s,
    has_waited_for_boot,
    is_boot_unsplit
from served
union all
select
    request_id,
    if(cause = 'queue', wait_s, 0),
    if(cause = 'placement', wait_s, 0),
    0,
    if(cause = 'boot', wait_s, 0),
    if(cause = 'failed_starts', wait_s, 0),
    0,
    0,
    cause != 'queue',
    false
from unserved
