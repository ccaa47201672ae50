-- Does a cell's cold start depend on when it is asked for?
with attempts as (
    select
        * replace (unpooled_gpu(gpu_pool, gpu) as gpu),
        slot_of(submitted_at) as slot,
        case when is_completed_boot then delay_s end as boot_delay_s
    from gold.cold_starts
    where submitted_at is not null and (boot_delay_s is not null or outcome != 'completed')
)

select
    gpu_pool, gpu, image, variant, model, flashboot, provider, slot,
    hour(slot) as slot_hour,
    count(boot_delay_s) as n_boots,
    median(boot_delay_s) as delay_p50_s,
    median_low(boot_delay_s) as delay_p50_low_s,
    median_high(boot_delay_s) as delay_p50_high_s,
    min(boot_delay_s) as delay_min_s,
    max(boot_delay_s) as delay_max_s,
    how_many(outcome != 'completed') as n_failed,
    how_many(outcome = 'abandoned') as n_abandoned
from attempts
group by gpu_pool, gpu, image, variant, model, flashboot, provider, slot
