-- What did each request that ran wait for, before loading in a first job is told from the queue?
with phases as (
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
        before_container_s, is_probe,
        case when is_first_job and execution_s is not null then workload_number(requests) end as workload,
        coalesce(placement_s, 0) as placement_s,
        coalesce(image_pull_s, 0) as image_pull_s,
        coalesce(failed_starts_s, 0) as failed_starts_s,
        -- After a boot that it only joined, a request waits for its turn.
        if(start_kind = 'joined_boot', coalesce(pickup_s, 0), 0) as turn_s
    from (select * replace (unpooled_gpu(gpu_pool, gpu) as gpu, canonical_model as model) from silver.requests) as requests
    left join phases using (request_id)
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
        boots.workload as boot_workload,
        boots.picked_up_at as boot_picked_up_at,
        boots.execution_s as boot_execution_s
    from ran
    asof join boots
        on ran.provider = boots.provider and ran.worker_id = boots.worker_id and ran.picked_up_at >= boots.picked_up_at
    where ran.start_kind in ('queued', 'joined_boot')
),

served as (
    select
        ran.request_id, provider, endpoint_id, worker_id, submitted_at, picked_up_at, is_probe,
        workload, execution_s, boot_workload, boot_picked_up_at, boot_execution_s,
        if(start_kind = 'queued', coalesce(during_boot_s, 0), 0) as shared_s,
        -- It met the end of that boot, so the last parts come first.
        least(shared_s, coalesce(shared_boots.boot_s, 0)) as shared_boot_s,
        least(shared_s - shared_boot_s, coalesce(shared_boots.failed_starts_s, 0)) as shared_failed_s,
        least(shared_s - shared_boot_s - shared_failed_s, coalesce(shared_boots.image_pull_s, 0)) as shared_pull_s,
        if(start_kind in ('queued', 'warm'), wait_s - shared_s, turn_s) as in_line_s,
        ran.placement_s + shared_s - shared_boot_s - shared_failed_s - shared_pull_s as all_placement_s,
        ran.image_pull_s + shared_pull_s as all_pull_s,
        ran.failed_starts_s + shared_failed_s as all_failed_s,
        greatest(0, wait_s - in_line_s - all_placement_s - all_pull_s - all_failed_s) as all_boot_s,
        start_kind in ('boot', 'joined_boot') or shared_s > 0 as has_waited_for_boot,
        if(start_kind = 'queued', shared_s > 0 and shared_boots.is_unsplit, has_waited_for_boot and before_container_s is null)
            as is_boot_unsplit
    from ran
    left join shared_boots using (request_id)
)

select
    served.*,
    round(all_placement_s, 6) as placement_s,
    round(all_pull_s, 6) as image_pull_s,
    round(all_boot_s, 6) as boot_s,
    round(all_failed_s, 6) as failed_starts_s,
    busy_s
from served
left join silver.billable_time using (request_id)
