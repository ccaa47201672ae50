-- On one GPU and model, which engine keeps a cold caller waiting least, and do its cohorts agree?
with attempts as (
    select
        -- With no engine named, two images may hold two engines.
        * replace (case when engine is null then image end as image),
        month_of(submitted_at) as period,
        case when is_completed_boot then delay_s end as boot_delay_s,
        case when boot_delay_s is not null then engine_boot_s end as boot_engine_s
    from gold.cold_starts
    where boot_delay_s is not null or outcome != 'completed'
),

groups as (
    select
        gpu_pool, gpu, model, engine, weights, provider, image, host_state, engine_version, period,
        grouping(host_state) = 1 as is_pooled,
        count(boot_delay_s) as n_boots,
        median(boot_delay_s) as delay_p50_s,
        median_low(boot_delay_s) as delay_p50_low_s,
        median_high(boot_delay_s) as delay_p50_high_s,
        min(boot_delay_s) as delay_min_s,
        max(boot_delay_s) as delay_max_s,
        count(boot_engine_s) as n_engine_boot,
        median(boot_engine_s) as engine_boot_p50_s,
        how_many(outcome != 'completed') as n_failed,
        how_many(outcome = 'abandoned') as n_abandoned
    from attempts
    group by gpu_pool, gpu, model, engine, weights, provider, image, rollup ((host_state, engine_version, period))
)

select
    *,
    if(is_pooled, 'pooled', concat_ws(', ', coalesce(host_state, 'unknown host'), engine_version, period)) as cohort,
    row_number() over (
        partition by gpu_pool, gpu, model, engine, weights, provider, image
        order by is_pooled desc, period, engine_version, host_state
    ) - 1 as position
from groups
