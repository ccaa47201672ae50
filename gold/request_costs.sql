-- What did each request cost: by its wait, by the provider's rules, and as a share of the bill?
with ran as (
    select
        requests.request_id,
        requests.endpoint_id,
        requests.worker_id,
        requests.gpu_pool,
        requests.usd_per_hour,
        requests.picked_up_at,
        requests.delay_s + requests.execution_s as wait_s,
        plus_seconds(requests.picked_up_at, requests.execution_s) as finished_at,
        coalesce(requests.idle_timeout_s, thresholds.idle_timeout_s) as idle_timeout_s,
        case
            when requests.start_kind = 'boot' then coalesce(
                requests.container_started_at,
                plus_seconds(requests.submitted_at, requests.before_container_s),
                case when requests.engine_boot_s is not null then starts.engine_started_at end
            )
            when requests.start_kind in ('resume', 'fast') then requests.submitted_at
            else requests.picked_up_at
        end as woken_at
    from silver.requests as requests
    cross join silver.thresholds as thresholds
    left join silver.starts as starts on requests.start_id = starts.start_id
    where requests.start_kind is not null
),

-- A second in which a worker runs several jobs goes to the one that began first.
among_neighbours as (
    select
        *,
        least(woken_at, picked_up_at) as began_at,
        max(finished_at) over (by_worker rows between unbounded preceding and 1 preceding) as busy_until,
        lead(least(woken_at, picked_up_at)) over by_worker as next_began_at
    from ran
    window by_worker as (partition by worker_id order by least(woken_at, picked_up_at), request_id)
),

charged as (
    select
        *,
        worker_id is not null and woken_at is not null and finished_at is not null as is_known,
        case when is_known then greatest(began_at, busy_until) end as billable_from,
        greatest(finished_at, busy_until) as idle_from,
        case
            when is_known then at_least_zero(least(idle_timeout_s, seconds_between(idle_from, next_began_at)))
        end as idle_s,
        seconds_between(billable_from, idle_from) + idle_s as billable_s,
        hour_of(picked_up_at) as hour
    from among_neighbours
),

shareable_bills as (
    select known.*, billing.billed_usd
    from (
        select
            endpoint_id,
            hour,
            count(*) as n_known,
            count(usd_per_hour) = count(*) as are_priced,
            -- Time alone divides a bill only where nothing says that the prices differ.
            coalesce(min(usd_per_hour) = max(usd_per_hour), true) and coalesce(min(gpu_pool) = max(gpu_pool), true)
                as is_one_price,
            whole_sum(billable_s) as billable_s,
            exact_sum(wait_s) as wait_s,
            whole_sum(billable_s * usd_per_hour) as billable_weight,
            exact_sum(wait_s * usd_per_hour) as wait_weight
        from charged
        group by endpoint_id, hour
    ) as known
    join silver.billing as billing using (endpoint_id, hour)
    left join silver.endpoint_metrics as metrics using (endpoint_id, hour)
    where are_all_jobs_known(known.n_known, metrics.n_completed)
)

select
    charged.*,
    priced(charged.wait_s, usd_per_hour) as wait_cost_usd,
    priced(charged.billable_s, usd_per_hour) as billable_cost_usd,
    bills.billed_usd * case
        when bills.is_one_price
            then coalesce(ratio(charged.billable_s, bills.billable_s), ratio(charged.wait_s, bills.wait_s))
        when bills.are_priced then usd_per_hour
            * coalesce(ratio(charged.billable_s, bills.billable_weight), ratio(charged.wait_s, bills.wait_weight))
    end as billed_shared_usd
from charged
left join shareable_bills as bills using (endpoint_id, hour)
