-- For how long was each logged start paid for before it could serve, or until it gave up?
with unserved as (
    select * from silver.starts where usable_at is null and not has_failed and owner_request_id is null
),

-- A boot that hangs logs no failure. It shows as a start that never served, and whose caller gave up.
stuck as (
    select unserved.start_id, max(waits.given_up_at) as given_up_at
    from unserved
    join (
        select
            endpoint_id, worker_id, submitted_at,
            plus_seconds(submitted_at, coalesce(abandoned_after_s, wall_s, delay_s)) as given_up_at
        from silver.requests
        -- A probe that finds its boot silent records a failure.
        where start_kind is null and (status = 'FAILED' or outcome_of(status, start_kind, abandoned_after_s) = 'abandoned')
    ) as waits
        on unserved.endpoint_id = waits.endpoint_id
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

starts as (
    select
        starts.* replace (starts.has_failed or stuck.start_id is not null as has_failed),
        -- An image that never ran, such as one that could not be pulled, is not billed.
        starts.has_failed and starts.container_started_at is null and boots.engine is null
            and starts.container_id is not null as has_never_run,
        coalesce(starts.container_started_at, case when not boots.is_start_missing then boots.started_at end)
            as billable_from,
        -- A boot may take several attempts at a container.
        case
            when boot_id is not null
                then lead(starts.began_at) over (partition by boot_id order by starts.began_at, starts.start_id)
        end as retried_at,
        case
            when stuck.start_id is not null then coalesce(starts.stopped_at, least(given_up_at, starts.next_began_at))
            when not starts.has_failed then starts.usable_at
            when retried_at is not null then least(starts.stopped_at, retried_at)
            when starts.is_crash_loop then coalesce(least(starts.stopped_at, starts.next_began_at), boots.ended_at)
            else coalesce(starts.stopped_at, boots.ended_at)
        end as ended_at
    from silver.starts as starts
    left join silver.boots as boots using (boot_id)
    left join stuck on starts.start_id = stuck.start_id
)

select
    *,
    case when has_never_run then 0 else at_least_zero(seconds_between(billable_from, ended_at)) end as billable_s,
    priced(billable_s, usd_per_hour) as billable_cost_usd
from starts
