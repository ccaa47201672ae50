-- What happened to each request that was meant cold, met a boot or was abandoned?
with kinds as (
    select distinct provider, image, engine, outcome != 'completed' as has_failed, is_cold_start from silver.requests
),

-- A request that failed may name no engine, though its image has only one.
images as (
    select image, min(engine) as engine from kinds group by image having min(engine) = max(engine)
),

-- One that met no boot may name no engine either.
sole_engines as (
    select image, min(known_engine) as sole_engine
    from (
        select kinds.image, coalesce(kinds.engine, images.engine) as known_engine
        from kinds
        left join images on kinds.image = images.image and has_failed
        where is_cold_start
    )
    group by image
    having min(known_engine) = max(known_engine)
),

cold_starts as (
    select
        requests.* replace (
            coalesce(requests.engine, if(requests.outcome != 'completed', images.engine, null)) as engine,
            canonical_model as model
        ),
        costs.wait_cost_usd,
        costs.billable_cost_usd,
        costs.billed_shared_usd,
        case when wait_s is not null then coalesce(causes.first_job_excess_s, 0) end as first_job_excess_s
    from silver.requests as requests
    left join (from gold.request_costs where is_cold_start) as costs using (request_id)
    left join (from gold.request_causes where first_job_excess_s > 0) as causes using (request_id)
    left join images on requests.image = images.image
    where requests.is_cold_start
)

select
    *,
    concat_ws(
        ' · ',
        coalesce(engine, sole_engine, image, 'engine unknown'),
        weights || ' weights',
        case when (select min(provider) != max(provider) from kinds where is_cold_start) then provider end
    ) as engine_group
from cold_starts
left join sole_engines using (image)
