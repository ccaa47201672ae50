-- Did each start become ready or fail, and when was it over?
with unserved as (
    select * from silver.placed_starts where usable_at is null and not has_failed and owner_request_id is null
),

-- A boot that hangs logs no failure. It shows as a start that never served, and whose caller gave up.
hung as (
    select unserved.start_id, max(waits.given_up_at) as given_up_at
    from unserved
    join (
        select
            provider, endpoint_id, worker_id, submitted_at,
            plus_seconds(submitted_at, gave_up_after_s) as given_up_at
        from silver.requests
        -- A probe that finds its boot silent records a failure.
        where start_kind is null and (status = 'FAILED' or outcome = 'abandoned')
    ) as waits
        on unserved.endpoint_id = waits.endpoint_id
        and unserved.provider = waits.provider
        and coalesce(unserved.worker_id = waits.worker_id, true)
        -- Waking an endpoint can start a container just before the request is sent.
        and unserved.container_started_at between plus_seconds(waits.submitted_at, -60) and waits.given_up_at
        and coalesce(unserved.stopped_at > waits.submitted_at, true)
    -- A job on its worker shows that only the lines were lost.
    anti join silver.requests as served
        on unserved.worker_id = served.worker_id
        and served.picked_up_at between unserved.began_at and coalesce(unserved.next_began_at, 'infinity')
    group by unserved.start_id
),

attempts as (
    select
        starts.* replace (starts.has_failed or hung.start_id is not null as has_failed),
        hung.start_id is not null as has_hung,
        hung.given_up_at,
        -- A boot may take several attempts at a container.
        case when boot_id is not null then lead(starts.began_at) over of_boot end as retried_at,
        boot_id is null or lead(starts.start_id) over of_boot is null as is_last_attempt
    from silver.placed_starts as starts
    left join hung using (start_id)
    window of_boot as (partition by boot_id order by starts.began_at nulls first, starts.start_id)
)

select
    attempts.*,
    names.canonical_model,
    not has_failed and (usable_at is not null or coalesce(boots.outcome = 'ready', false)) as is_ready,
    coalesce(attempts.container_started_at, case when not boots.is_start_missing then boots.started_at end)
        as running_from,
    case when is_ready then seconds_between(attempts.container_started_at, worker_ready_at) end as container_to_ready_s,
    has_failed and attempts.container_started_at is null and boots.engine is null and container_id is not null
        as has_never_run,
    case
        when has_hung then coalesce(stopped_at, least(given_up_at, next_began_at))
        when not has_failed then usable_at
        when retried_at is not null then least(stopped_at, retried_at)
        when is_crash_loop then coalesce(least(stopped_at, next_began_at), boots.ended_at)
        else coalesce(stopped_at, boots.ended_at)
    end as ended_at
from attempts
left join silver.boots as boots using (boot_id)
left join silver.model_names as names on attempts.model = names.model
