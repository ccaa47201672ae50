-- How much shorter is a cold request's wait with FlashBoot on than off?
with requests as (
    select
        * replace (unpooled_gpu(gpu_pool, gpu) as gpu, canonical_model as model),
        -- FlashBoot works by turning boots into resumes, so both count.
        outcome = 'completed' and start_kind in ('boot', 'resume', 'fast') as is_counted,
        case when is_counted and flashboot = 'off' then delay_s end as off_s,
        case when is_counted and flashboot = 'on' then delay_s end as on_s
    from silver.requests
    where flashboot in ('off', 'on') and (is_counted or (intent = 'cold' and outcome != 'completed'))
),

sides as (
    select
        gpu_pool, gpu, image, variant, model, provider,
        count(off_s) as n_off,
        count(on_s) as n_on,
        median(off_s) as off_p50_s,
        median_low(off_s) as off_p50_low_s,
        median_high(off_s) as off_p50_high_s,
        median(on_s) as on_p50_s,
        median_low(on_s) as on_p50_low_s,
        median_high(on_s) as on_p50_high_s,
        median_bounds(off_s, paired_tail()) as off_bounds,
        median_bounds(on_s, paired_tail()) as on_bounds,
        how_many(on_s is not null and start_kind != 'boot') as n_on_fast,
        how_many(on_s is not null and cold_reason = 'forced') as n_on_forced,
        how_many(on_s is not null and cold_reason = 'unknown') as n_on_method_unknown,
        how_many(flashboot = 'off' and outcome != 'completed') as n_off_failed,
        how_many(flashboot = 'on' and outcome != 'completed') as n_on_failed
    from requests
    group by gpu_pool, gpu, image, variant, model, provider
)

select
    *,
    on_p50_s - off_p50_s as difference_s,
    on_bounds.low - off_bounds.high as difference_low_s,
    on_bounds.high - off_bounds.low as difference_high_s,
    difference_low_s > 0 or difference_high_s < 0 as is_clear
from sides
where n_off > 0 and n_on > 0
