-- What did each real request wait and cost? The terms are those of gold.endpoint_summary.
with requests as (
    select *, hour_of(coalesce(picked_up_at, submitted_at)) as hour from silver.requests where not is_probe
),

busy_hours as (
    select provider, endpoint_id, hour, count(*) as n_in_hour
    from requests
    where picked_up_at is not null
    group by provider, endpoint_id, hour
),

-- An hour with no job can be billed too, and goes to the jobs before it.
bills as (
    select
        busy_hours.provider, busy_hours.endpoint_id, busy_hours.hour,
        min(n_in_hour) as n_in_hour,
        case when bool_and(is_bill_settled) then exact_sum(billed_usd) / greatest(sum(n_jobs), min(n_in_hour)) end
            as billed_usd
    from gold.endpoint_hourly as hourly
    asof join busy_hours
        on hourly.provider = busy_hours.provider and hourly.endpoint_id = busy_hours.endpoint_id
        and hourly.hour >= busy_hours.hour
    where hourly.billed_usd is not null
    group by busy_hours.provider, busy_hours.endpoint_id, busy_hours.hour
)

select
    request_id as sample_id,
    submitted_at as "at",
    requests.provider, requests.endpoint_id, image, engine, engine_version, canonical_model as model, gpu, gpu_pool,
    gpu_count, data_center, variant, weights, flashboot, host_state, release_version, min_workers,
    wait_s,
    case when wait_s is not null then coalesce(start_kind in ('boot', 'joined_boot'), false) end as is_cold,
    outcome != 'completed' as has_failed,
    case when not is_first_job then execution_s end as later_job_s,
    case when is_first_job then execution_s end as first_job_s,
    picked_up_at is not null as has_run,
    requests.hour,
    n_in_hour,
    case when has_run then billed_usd end as billed_usd,
    priced(billable_s, requests.usd_per_hour) as billable_usd,
    priced(estimated_s, requests.usd_per_hour) as estimated_usd
from requests
left join silver.billable_time using (request_id)
left join bills
    on requests.provider = bills.provider and requests.endpoint_id = bills.endpoint_id and requests.hour = bills.hour
order by submitted_at, request_id
