-- Why did each failed start fail, and what did it waste?
with starts as (
    select
        *,
        is_crash_loop
            and not coalesce(lag(is_crash_loop) over (partition by worker_id order by began_at, start_id), false)
            as is_first_of_loop,
        -- Retries share one `create container`, which the first attempt accounts for.
        case
            when boot_id is not null and row_number() over (partition by boot_id order by began_at, start_id) > 1
                then began_at
            else least(container_created_at, began_at)
        end as lost_from
    from silver.starts
)

select
    starts.start_id, starts.provider, starts.endpoint_id, starts.worker_id, starts.image, starts.began_at,
    starts.is_crash_loop, starts.is_first_of_loop,
    coalesce(
        containers.failure_cause,
        boots.failure_cause,
        boots.failure_kind,
        case when starts.is_crash_loop then 'crash_loop' when starts.has_hung then 'never_ready' else 'container_error' end
    ) as cause,
    coalesce(boots.failure_message, containers.error) as message,
    coalesce(
        containers.lost_s,
        at_least_zero(seconds_between(starts.lost_from, starts.ended_at)),
        boots.observed_s
    ) as lost_s,
    coalesce(priced(containers.lost_s, starts.usd_per_hour), costs.billable_cost_usd) as lost_usd
from starts
join gold.start_costs as costs on starts.start_id = costs.start_id
left join silver.boots as boots on starts.boot_id = boots.boot_id
left join silver.containers as containers on starts.container_id = containers.container_id
where starts.has_failed
