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

ordered as (
    select
        *,
        is_counted and lag(flashboot) over alike != flashboot
            and seconds_between(lag(submitted_at) over alike, submitted_at) <= 3600 as follows_other_side,
        case when is_completed_boot then before_container_s end as placed_s
    from requests
    window alike as (partition by gpu_pool, gpu, image, variant, model, provider order by submitted_at, request_id)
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
        how_many(flashboot = 'on' and outcome != 'completed') as n_on_failed,
        count(placed_s) filter (flashboot = 'off') as n_off_placed,
        median(placed_s) filter (flashboot = 'off') as off_placement_p50_s,
        count(placed_s) filter (flashboot = 'on') as n_on_placed,
        median(placed_s) filter (flashboot = 'on') as on_placement_p50_s,
        how_many(follows_other_side and flashboot = 'on') as n_on_after_off,
        how_many(follows_other_side and flashboot = 'off') as n_off_after_on
    from ordered
    group by gpu_pool, gpu, image, variant, model, provider
)

select
    *,
    on_p50_s - off_p50_s as difference_s,
    on_bounds.low - off_bounds.high as difference_low_s,
    on_bounds.high - off_bounds.low as difference_high_s,
    difference_low_s > 0 or difference_high_s < 0 as is_clear,
    case
        when n_on_after_off > greatest(1, n_on / 2, 2 * n_off_after_on) then 'on'
        when n_off_after_on > greatest(1, n_off / 2, 2 * n_on_after_off) then 'off'
    end as later_side
from sides
where n_off > 0 and n_on > 0
