-- When did each worker start something, and when could that take a job?
with starts as (
    select
        coalesce(containers.container_id, boots.boot_id) as start_id,
        containers.container_id,
        boots.boot_id,
        coalesce(boots.worker_id, containers.worker_id) as worker_id,
        coalesce(boots.endpoint_id, containers.endpoint_id) as endpoint_id,
        coalesce(containers.image, boots.image) as image,
        coalesce(boots.wrapper, boots.engine) as engine,
        boots.engine_version,
        boots.model,
        coalesce(containers.started_at, boots.started_at, containers.created_at) as began_at,
        coalesce(containers.created_at, boots.container_created_at) as container_created_at,
        coalesce(containers.started_at, boots.container_started_at) as container_started_at,
        boots.started_at as engine_started_at,
        boots.ready_at,
        containers.checks_passed_at,
        coalesce(containers.first_job_at, boots.first_job_at) as first_job_at,
        coalesce(
            containers.checks_passed_at, containers.sdk_started_at, greatest(boots.ready_at, containers.probed_ready_at)
        ) as worker_ready_at,
        coalesce(containers.stopped_at, containers.removed_at) as stopped_at,
        coalesce(boots.outcome = 'failed', false)
            or containers.error is not null
            or coalesce(containers.is_crash_loop, false) as has_failed,
        coalesce(containers.is_crash_loop, false) as is_crash_loop,
        node_wait_s, pull_wait_s, init_containers_s, pod_setup_s, restarts_s, container_start_s, readiness_lag_s,
        created_to_ready_s, probe_period_s, probe_delay_s, boot_limit_s, probed_ready_at, held_from, held_until,
        coalesce(boots.labels, containers.labels) as labels,
        coalesce(containers.source_file, boots.source_file) as source_file,
        coalesce(containers.source_sha256, boots.source_sha256) as source_sha256,
        coalesce(containers.source_line, boots.source_line) as source_line
    from silver.containers as containers
    full join silver.boots as boots on containers.boot_id = boots.boot_id
)
select
    *,
    -- A first job that comes much later was sent to a container that already stood by.
    case
        when seconds_between(worker_ready_at, first_job_at) > 30 then worker_ready_at
        else coalesce(first_job_at, worker_ready_at)
    end as usable_at,
    case
        when worker_id is not null
            then lead(began_at) over (partition by worker_id order by began_at, start_id)
    end as next_began_at
from starts
