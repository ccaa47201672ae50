-- Where did the delay of each request that met a boot go? All offsets are seconds after submission.
with requests as (
    select * from silver.requests where start_kind in ('boot', 'joined_boot')
),

-- The owner's pickup is the container's first job, which sets the sender's clock by the worker's.
clock_offsets as (
    select requests.start_id, seconds_between(requests.picked_up_at, starts.first_job_at) as offset_s
    from requests
    join silver.start_times as starts using (start_id)
    where requests.start_kind = 'boot' and abs(offset_s) <= clock_slack_s()
),

logged as (
    select
        requests.request_id,
        requests.worker_id,
        requests.boot_id,
        requests.delay_s,
        plus_seconds(requests.submitted_at, coalesce(clock_offsets.offset_s, 0)) as origin,
        seconds_between(origin, starts.began_at) as began_s,
        seconds_between(origin, coalesce(starts.container_created_at, starts.container_started_at)) as created_s,
        seconds_between(origin, starts.container_started_at) as container_s,
        seconds_between(origin, starts.engine_started_at) as engine_s,
        seconds_between(origin, starts.ready_at) as ready_s,
        seconds_between(origin, starts.checks_passed_at) as checked_s,
        seconds_between(origin, starts.probed_ready_at) as probed_s
    from requests
    join silver.start_times as starts using (start_id)
    left join clock_offsets using (start_id)
),

first_failures as (
    select logged.request_id, min(seconds_between(origin, attempts.began_at)) as failed_s
    from logged
    join silver.start_times as attempts
        on logged.worker_id = attempts.worker_id
        and attempts.has_failed
        and attempts.next_began_at > logged.origin
        and seconds_between(origin, attempts.began_at) < logged.began_s
    group by logged.request_id
),

pulls as (
    select
        logged.request_id,
        seconds_between(origin, pulls.started_at) as from_s,
        least(seconds_between(origin, pulls.ended_at), began_s) as to_s
    from logged
    join silver.image_pulls as pulls
        on logged.worker_id = pulls.worker_id
        and coalesce(pulls.ended_at, pulls.started_at) > logged.origin
        and seconds_between(origin, pulls.started_at) < logged.began_s
),

inits as (
    select
        logged.request_id,
        seconds_between(origin, pods.init_started_at) as from_s,
        seconds_between(origin, pods.init_ended_at) as to_s
    from logged
    join silver.pods as pods on logged.worker_id = pods.worker_id
    where to_s <= logged.began_s
),

-- The handler's marks serve wherever no engine's lines do.
marked as (
    select
        request_id,
        start_id,
        before_container_s,
        engine_boot_s,
        seconds_between(submitted_at, container_started_at) as container_s,
        seconds_between(submitted_at, coalesce(engine_started_at, handler_started_at)) as engine_s,
        seconds_between(submitted_at, engine_ready_at) as ready_s,
        seconds_between(submitted_at, sdk_ready_at) as sdk_s,
        delay_s
    from requests
    where boot_id is null or boot_id in (select boot_id from silver.boots where engine = 'handler')
),

-- Spans may overlap: an instant goes to the one of highest rank.
spans as (
    select request_id, 'waiting_for_host' as phase, 1 as rank, 0 as from_s, created_s as to_s from logged
    union all select request_id, 'failed_starts', 2, failed_s, began_s from first_failures join logged using (request_id)
    union all select request_id, 'container_start', 1, created_s, coalesce(engine_s, container_s) from logged
    union all select request_id, 'init_containers', 2.5, from_s, to_s from inits
    union all select request_id, 'readiness_lag', 2, ready_s, probed_s from logged
    union all select request_id, 'image_pull', 3, from_s, to_s from pulls
    union all
    select
        request_id,
        steps.phase,
        if(steps.phase = 'unattributed', 1.5, 4),
        engine_s + steps.offset_s,
        engine_s + steps.offset_s + steps.seconds
    from logged
    join silver.boot_steps as steps using (boot_id)
    -- With no log, a pod boots until its probe passes.
    union all select request_id, 'engine_boot', 2, container_s, probed_s from logged where boot_id is null
    union all select request_id, 'sdk_checks', 2, ready_s, checked_s from logged
    union all select request_id, 'pickup', 1, coalesce(checked_s, ready_s, probed_s), delay_s from logged
    union all select request_id, 'placement', 1, 0, before_container_s from marked where start_id is null
    union all select request_id, 'container_start', 2, container_s, engine_s from marked
    union all
    select
        request_id,
        'engine_boot',
        3,
        coalesce(engine_s, before_container_s, 0) as from_s,
        coalesce(case when engine_s is not null then ready_s end, from_s + engine_boot_s)
    from marked
    -- The SDK runs its checks after the handler's last mark, so they cannot be told from the pickup.
    union all select request_id, 'pickup', 2, coalesce(sdk_s, ready_s), delay_s from marked
),

known as (
    select request_id, phase, rank, greatest(spans.from_s, 0) as low_s, least(spans.to_s, delay_s) as high_s
    from spans
    join requests using (request_id)
    where spans.from_s is not null and spans.to_s is not null and low_s < high_s
),

clipped as (
    from known
    union all
    select request_id, 'unattributed', 0, 0, delay_s from requests semi join known using (request_id) where delay_s > 0
),

edges as (
    select distinct request_id, unnest([low_s, high_s]) as edge_s from clipped
),

slices as (
    select request_id, edge_s, lead(edge_s) over (partition by request_id order by edge_s) - edge_s as seconds
    from edges
),

owned as (
    select slices.request_id, slices.seconds, arg_max(phase, (rank, low_s, phase)) as phase
    from slices
    join clipped on slices.request_id = clipped.request_id and low_s <= edge_s and edge_s < high_s
    group by slices.request_id, slices.edge_s, slices.seconds
    -- With no log and no marks, there is nothing to slice.
    union all
    select request_id, delay_s, 'unattributed' from requests anti join known using (request_id)
)

select
    request_id,
    list_position([
        'placement', 'waiting_for_host', 'image_pull', 'init_containers', 'failed_starts', 'container_start',
        'engine_boot', 'setup_script', 'process_start', 'weights_download', 'weights_load', 'model_setup', 'compile',
        'graph_capture', 'engine_init_other', 'api_server', 'sdk_checks', 'readiness_lag', 'pickup', 'unattributed'
    ], phase) - 1 as position,
    phase,
    round(sum(seconds), 3) as seconds,
    worker_id,
    submitted_at
from owned
join requests using (request_id)
group by request_id, worker_id, submitted_at, phase
having sum(seconds) >= 0.0005
