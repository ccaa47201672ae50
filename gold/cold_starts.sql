-- What happened to each request that was meant cold or met a boot?
with images as (
    select image, min(engine) as engine from silver.requests group by image having min(engine) = max(engine)
)

select
    -- A request that failed may name no engine, though its image has only one.
    requests.* replace (coalesce(requests.engine, images.engine) as engine),
    outcome_of(status, start_kind, abandoned_after_s) as outcome,
    case when start_kind is not null then delay_s <= thresholds.cold_s end as is_fast,
    costs.wait_cost_usd,
    costs.billable_cost_usd,
    costs.billed_shared_usd
from silver.requests as requests
cross join silver.thresholds as thresholds
left join gold.request_costs as costs using (request_id)
left join images on requests.image = images.image and outcome_of(status, start_kind, abandoned_after_s) != 'completed'
where intent = 'cold' or start_kind in ('boot', 'joined_boot')
