-- What happened to each request that was meant cold, met a boot or was abandoned?
with images as (
    select image, min(engine) as engine from silver.requests group by image having min(engine) = max(engine)
),

cold_starts as (
    select
        -- A request that failed may name no engine, though its image has only one.
        requests.* replace (coalesce(requests.engine, images.engine) as engine, canonical_model as model),
        costs.wait_cost_usd,
        costs.billable_cost_usd,
        costs.billed_shared_usd,
        causes.first_job_excess_s
    from silver.requests as requests
    left join gold.request_costs as costs using (request_id)
    left join gold.request_causes as causes using (request_id)
    left join images on requests.image = images.image and outcome != 'completed'
    where is_cold_start
),

sole_engines as (
    select image, min(known_engine) as sole_engine
    from (
        select requests.image, coalesce(requests.engine, images.engine) as known_engine
        from silver.requests as requests
        left join images on requests.image = images.image and outcome != 'completed'
        where is_cold_start
    )
    group by image
    having min(known_engine) = max(known_engine)
)

select
    *,
    concat_ws(
        ' · ',
        -- A request that met no boot may name no engine either.
        coalesce(engine, sole_engine, image, 'engine unknown'),
        weights || ' weights',
        case when (select min(provider) != max(provider) from silver.requests where is_cold_start) then provider end
    ) as engine_group
from cold_starts
left join sole_engines using (image)
