-- How long does a full boot keep a caller waiting with each engine, whatever the GPU and model?
with attempts as (
    select *, case when is_completed_boot then delay_s end as boot_delay_s from gold.cold_starts
)

select
    engine_group,
    count(*) as n_requests,
    count(boot_delay_s) as n_boots,
    median(boot_delay_s) as delay_p50_s,
    median_low(boot_delay_s) as delay_p50_low_s,
    median_high(boot_delay_s) as delay_p50_high_s,
    how_many(is_fast and outcome = 'completed') as n_fast,
    how_many(outcome != 'completed') as n_failed,
    how_many(outcome = 'abandoned') as n_abandoned
from attempts
group by engine_group
