-- How long does a full boot keep a caller waiting in each cell?
with attempts as not materialized (
    select
        scope, gpu_pool, gpu_in_scope(scope, gpu_pool, gpu) as gpu, image, variant, canonical_model as model,
        flashboot, provider,
        endpoint_id,
        engine,
        weights,
        intent,
        start_kind,
        outcome,
        case when is_completed_boot then delay_s end as boot_delay_s,
        case when outcome = 'abandoned' then gave_up_after_s end as gave_up_after_s
    from silver.requests, scopes()
    where is_cold_start
),

cells as materialized (
    select
        scope, gpu_pool, gpu, image, variant, model, flashboot, provider,
        -- A number sorts far sooner than the cell's names.
        row_number() over () as cell,
        string_agg(distinct engine, ', ' order by engine) as engine,
        string_agg(distinct weights, ', ' order by weights) as weights,
        count(distinct endpoint_id) as n_endpoints,
        count(boot_delay_s) as n_boots,
        median(boot_delay_s) as delay_p50_s,
        median_low(boot_delay_s) as delay_p50_low_s,
        median_high(boot_delay_s) as delay_p50_high_s,
        quantile_cont(boot_delay_s, 0.9) as delay_p90_s,
        min(boot_delay_s) as delay_min_s,
        max(boot_delay_s) as delay_max_s,
        how_many(boot_delay_s is not null and intent = 'warm') as n_meant_warm,
        how_many(start_kind = 'joined_boot') as n_joined,
        how_many(outcome != 'completed') as n_failed,
        how_many(outcome = 'abandoned') as n_abandoned,
        n_abandoned - count(gave_up_after_s) as n_abandoned_untimed,
        greatest(delay_max_s, max(gave_up_after_s)) as longest_wait_s,
        (ranked_value(boot_delay_s, (n_boots + 1) // 2) + ranked_value(boot_delay_s, n_boots // 2 + 1)) / 2 as middle_s
    from attempts
    group by scope, gpu_pool, gpu, image, variant, model, flashboot, provider
),

-- Kaplan-Meier, which with no abandoned wait is the median. A wait that was abandoned after an unknown time
-- is taken to outlast every boot of its cell.
at_risk as (
    select
        cell,
        boot_delay_s,
        row_number() over (
            partition by cell
            order by coalesce(boot_delay_s, gave_up_after_s) desc nulls first, boot_delay_s nulls first
        ) as n_waiting
    from attempts
    join cells on scoped_cell_of(attempts) is not distinct from scoped_cell_of(cells)
    where n_abandoned > 0 and (boot_delay_s is not null or outcome = 'abandoned')
),

survival as (
    select
        cell,
        boot_delay_s,
        round(product(1 - 1 / n_waiting) over (partition by cell order by n_waiting desc), 9) as share_waiting
    from at_risk
    where boot_delay_s is not null
),

halfway as (
    select
        cell,
        min(boot_delay_s) filter (share_waiting <= 0.5) as reached_s,
        min(boot_delay_s) filter (share_waiting < 0.5) as passed_s
    from survival
    group by cell
)

select
    cells.* exclude (cell),
    if(n_abandoned = 0, middle_s, (coalesce(reached_s, longest_wait_s) + coalesce(passed_s, longest_wait_s)) / 2)
        as delay_p50_censored_s,
    case when longest_wait_s is not null then n_abandoned > 0 and passed_s is null end as is_censored_lower_bound
from cells
left join halfway using (cell)
