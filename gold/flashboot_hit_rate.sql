-- How often does a request to a cold endpoint get a worker at once?
with meant_cold as (
    select
        * replace (gpu_in_scope(scope, gpu_pool, gpu) as gpu),
        outcome = 'completed' and is_fast as is_hit
    from gold.cold_starts, scopes()
    where intent = 'cold'
)

select
    scope, gpu_pool, gpu, image, variant, model, flashboot, endpoint_id, cold_method,
    how_many(is_hit is not null and outcome = 'completed') as n_cold,
    how_many(is_hit) as n_fast,
    ratio(n_fast, n_cold) as hit_rate,
    wilson_low(n_fast, n_cold) as hit_rate_low,
    wilson_high(n_fast, n_cold) as hit_rate_high,
    how_many(outcome != 'completed') as n_failed,
    how_many(is_hit and start_kind = 'resume') as n_resumed,
    how_many(is_hit and start_kind = 'warm') as n_still_warm,
    cold_method is distinct from 'forced' as is_headline,
    cold_method is null as is_method_unknown
from meant_cold
group by scope, gpu_pool, gpu, image, variant, model, flashboot, endpoint_id, cold_method
