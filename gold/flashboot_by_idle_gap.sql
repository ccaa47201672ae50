-- How long can an endpoint sit idle before FlashBoot stops saving the next request?
with found_cold as (
    select
        endpoint_id, flashboot, provider, start_kind, evidence, outcome,
        nullif(cold_reason, 'unknown') as cold_method,
        idle_gap_bucket(idle_gap_s) as bucket,
        case when outcome = 'completed' then delay_s end as completed_delay_s,
        case when outcome = 'completed' then is_fast end as is_hit
    from silver.requests
    where cold_reason is not null
        and (is_probe or request_id not in (select request_id from silver.billable_time where is_always_on))
)

select
    endpoint_id, flashboot, provider, cold_method,
    bucket.name as idle_gap,
    bucket.from_s as idle_gap_from_s,
    bucket.to_s as idle_gap_to_s,
    count(is_hit) as n_cold,
    how_many(is_hit) as n_fast,
    ratio(n_fast, n_cold) as hit_rate,
    wilson_low(n_fast, n_cold) as hit_rate_low,
    wilson_high(n_fast, n_cold) as hit_rate_high,
    how_many(outcome != 'completed') as n_failed,
    how_many(is_hit and start_kind = 'resume') as n_resumed,
    how_many(is_hit and start_kind = 'warm' and evidence is distinct from 'delay') as n_still_warm,
    cold_method is distinct from 'forced' as is_headline,
    cold_method is null as is_method_unknown,
    median(completed_delay_s) as delay_p50_s
from found_cold
group by endpoint_id, flashboot, provider, cold_method, bucket
