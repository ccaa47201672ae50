-- Is a cell's cold start spent waiting for a container, or booting the engine?
with boots as (
    select * replace (unpooled_gpu(gpu_pool, gpu) as gpu)
    from gold.cold_starts
    where is_completed_boot and before_container_s is not null
)

select
    gpu_pool, gpu, image, variant, model, flashboot, provider,
    count(*) as n_boots,
    median(delay_s) as delay_p50_s,
    median(before_container_s) as before_container_p50_s,
    median_low(before_container_s) as before_container_p50_low_s,
    median_high(before_container_s) as before_container_p50_high_s,
    count(engine_boot_s) as n_engine_boot,
    median(engine_boot_s) as engine_boot_p50_s,
    median_low(engine_boot_s) as engine_boot_p50_low_s,
    median_high(engine_boot_s) as engine_boot_p50_high_s,
    median(least(1, before_container_s / delay_s)) as before_container_share_p50
from boots
group by gpu_pool, gpu, image, variant, model, flashboot, provider
