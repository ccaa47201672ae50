-- What does each endpoint cost, by the best evidence that the lake has?
with bill_windows as (
    -- The whole hours of the period whose bills are final. An hour that cost nothing has no bill.
    select
        periods.provider, periods.endpoint_id, period,
        greatest(hour_of(plus_seconds(covered_from, 3599.999999)), bills.first_hour) as from_at,
        least(hour_of(period_to), hour_of(plus_seconds(bills.read_at, 3600 - bill_settles_after_s))) as to_at
    from gold.endpoint_periods as periods
    join silver.provider_terms as terms on periods.provider = terms.provider and terms.is_default
    join (
        select endpoint_id, min(min(hour)) over () as first_hour, max(max(observed_at)) over () as read_at
        from silver.billing
        group by endpoint_id
    ) as bills on periods.endpoint_id = bills.endpoint_id
),

hours as (
    select
        hourly.*,
        case
            when coalesce(n_jobs, 0) = 0 and n_known_requests is null then 0
            when are_all_jobs_known(n_known_requests, n_jobs) then coalesce(known.work_s, execution_total_s)
            else execution_total_s
        end as work_s
    from gold.endpoint_hourly as hourly
    left join (
        select provider, endpoint_id, hour_of(picked_up_at) as hour, whole_sum(work_s) as work_s
        from gold.request_causes
        group by all
    ) as known using (provider, endpoint_id, hour)
),

by_bill as (
    select
        windows.provider, windows.endpoint_id, period, 'billed' as cost_basis,
        seconds_between(from_at, to_at) as span_s,
        coalesce(exact_sum(billed_usd), 0) as cost_usd,
        sum(n_jobs) as n_jobs,
        whole_sum(if(billed_usd > 0, 3600 * billed_usd / usd_per_hour, 0)) as paid_s,
        whole_sum(work_s) as work_s
    from bill_windows as windows
    left join hours
        on windows.provider = hours.provider and windows.endpoint_id = hours.endpoint_id
        and hour >= from_at and hour < to_at
    group by windows.provider, windows.endpoint_id, period, from_at, to_at
),

by_model as (
    select
        provider, endpoint_id, period, 'billable' as cost_basis,
        seconds_between(min(greatest(covered_from, hour_of(plus_seconds(period_from, 3600)))), min(covered_to)) as span_s,
        whole_sum(if(billable_basis is null and n_jobs is null, 0, billable_cost_usd)) as cost_usd,
        sum(n_jobs) as n_jobs,
        exact_sum(billable_s) as paid_s,
        whole_sum(work_s) as work_s
    from gold.endpoint_periods as periods
    join hours using (provider, endpoint_id)
    where is_in_period(hour, periods)
    group by provider, endpoint_id, period
    having count(billable_cost_usd) > 0
),

counted as (
    select provider, endpoint_id, period, sum(n_jobs) as n_counted
    from gold.endpoint_periods as periods
    join hours using (provider, endpoint_id)
    where is_in_period(hour, periods)
    group by provider, endpoint_id, period
),

waits as (
    select
        periods.provider, periods.endpoint_id, period,
        seconds_between(min(covered_from), min(covered_to)) as span_s,
        count(*) as n_jobs,
        count(priced(estimated_s, usd_per_hour)) as n_priced,
        exact_mean(priced(estimated_s, usd_per_hour)) as mean_usd,
        exact_sum(estimated_s) as paid_s
    from gold.endpoint_periods as periods
    join gold.request_costs as costs on is_real_traffic_of(costs, periods)
    group by periods.provider, periods.endpoint_id, period
),

work as (
    select periods.provider, periods.endpoint_id, period, exact_sum(work_s) as work_s
    from gold.endpoint_periods as periods
    join gold.request_causes as causes on is_real_traffic_of(causes, periods)
    group by periods.provider, periods.endpoint_id, period
),

by_waits as (
    select
        waits.provider, waits.endpoint_id, waits.period, 'estimated' as cost_basis, span_s,
        -- Jobs that could not be timed or priced are taken to cost as the others, if they are few.
        case when are_all_jobs_known(n_priced, n_jobs) then mean_usd * n_jobs end as cost_usd,
        n_jobs, paid_s, work_s
    from waits
    left join counted using (provider, endpoint_id, period)
    join work on is_same_period(waits, work)
    where are_all_jobs_known(n_jobs, n_counted)
),

-- The models see a worker only by its jobs, and would miss most of one that is always on.
with_always_on as (
    select periods.provider, periods.endpoint_id, period
    from gold.endpoint_periods as periods
    join silver.provider_terms as terms on periods.provider = terms.provider and terms.is_default
    join silver.endpoint_configs as configs on periods.endpoint_id = configs.endpoint_id
    where min_workers > 0 and is_in_period(coalesce(valid_to, 'infinity'), periods)
),

modelled as (
    from (from by_model union all from by_waits) anti join with_always_on using (provider, endpoint_id, period)
),

figures as (
    select *, list_position(['billed', 'billable', 'estimated'], cost_basis) as preference
    from (from by_bill union all from modelled)
    where cost_usd is not null and span_s > 0
)

select
    periods.*, cost_basis, cost_usd,
    span_s as cost_span_s,
    ratio(cost_usd, n_jobs) as cost_per_job_usd,
    case when span_s >= 3600 then round(cost_usd / span_s * 3600 * hours_per_month(), 6) end as cost_usd_per_month,
    -- The provider's total counts jobs that ran side by side twice.
    case when work_s <= paid_s then ratio(work_s, paid_s) end as work_share
from figures
join gold.endpoint_periods as periods on is_same_period(figures, periods)
-- A figure from under half of the span gives way to any that covers more.
qualify row_number() over (
    partition by periods.provider, periods.endpoint_id, periods.period
    order by span_s < seconds_between(covered_from, covered_to) / 2, preference
) = 1
