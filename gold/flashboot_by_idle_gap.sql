-- How long can an endpoint sit idle before FlashBoot stops saving the next request?
with sent_cold as (
    select
        endpoint_id, flashboot, cold_method, start_kind, evidence,
        idle_gap_bucket(idle_gap_s) as bucket,
        outcome_of(status, start_kind, abandoned_after_s) as outcome,
        case when outcome = 'completed' then delay_s end as completed_delay_s,
        completed_delay_s <= thresholds.cold_s as is_hit
    from silver.requests as requests, silver.thresholds as thresholds
    where is_sent_cold(intent, idle_gap_s, coalesce(requests.idle_timeout_s, thresholds.idle_timeout_s))
)

select
    endpoint_id, flashboot, cold_method,
    bucket.name as idle_gap,
    bucket.from_s as idle_gap_from_s,
    bucket.to_s as idle_gap_to_s,
    count(completed_delay_s) as n_cold,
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
from sent_cold
group by endpoint_id, flashboot, cold_method, bucket
