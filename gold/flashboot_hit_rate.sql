-- How often does a request to a cold endpoint get a worker at once?
with found_cold as (
    select
        * replace (
            gpu_in_scope(scope, gpu_pool, gpu) as gpu,
            canonical_model as model,
            nullif(cold_reason, 'unknown') as cold_method
        ),
        case when outcome = 'completed' then is_fast end as is_hit
    from silver.requests, scopes()
    where cold_reason is not null
        and (is_probe or request_id not in (select request_id from silver.billable_time where is_always_on))
)

select
    scope, gpu_pool, gpu, image, variant, model, flashboot, provider, endpoint_id, cold_method,
    count(is_hit) as n_cold,
    how_many(is_hit) as n_fast,
    ratio(n_fast, n_cold) as hit_rate,
    wilson_low(n_fast, n_cold) as hit_rate_low,
    wilson_high(n_fast, n_cold) as hit_rate_high,
    how_many(outcome != 'completed') as n_failed,
    how_many(is_hit and start_kind = 'resume') as n_resumed,
    how_many(is_hit and start_kind = 'warm' and evidence is distinct from 'delay') as n_still_warm,
    cold_method is distinct from 'forced' as is_headline,
    cold_method is null as is_method_unknown
from found_cold
group by scope, gpu_pool, gpu, image, variant, model, flashboot, provider, endpoint_id, cold_method
