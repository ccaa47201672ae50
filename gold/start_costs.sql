-- For how long was each logged start paid for before it could serve, or until it gave up?
with starts as (
    select
        starts.*,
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
            when not starts.has_failed then starts.usable_at
            when retried_at is not null then least(starts.stopped_at, retried_at)
            when starts.is_crash_loop then coalesce(least(starts.stopped_at, starts.next_began_at), boots.ended_at)
            else coalesce(starts.stopped_at, boots.ended_at)
        end as ended_at
    from silver.starts as starts
    left join silver.boots as boots using (boot_id)
)

select
    *,
    case when has_never_run then 0 else at_least_zero(seconds_between(billable_from, ended_at)) end as billable_s,
    priced(billable_s, usd_per_hour) as billable_cost_usd
from starts
