-- What does a job cost in each cell, by the kind of start that it met?
with priced_jobs as not materialized (
    select *, priced(estimated_s, usd_per_hour) as estimated_cost_usd from gold.request_costs
),

-- Both scopes of a pool with one card have the same figures, which are worked out once.
mixed_pools as (
    select gpu_pool from (select distinct gpu_pool, gpu from priced_jobs)
    where gpu_pool is not null
    group by gpu_pool
    having count(*) > 1
),

jobs as (
    select 'gpu' as scope, * from priced_jobs
    union all
    select 'pool', * replace (null as gpu) from priced_jobs where gpu_pool in (from mixed_pools)
),

figures as (
    select
        scope, gpu_pool, gpu, image, variant, model, flashboot, provider, start_kind,
        count(*) as n_jobs,
        how_many(outcome != 'completed') as n_failed,
        exact_mean(usd_per_hour) as usd_per_hour,
        count(wait_cost_usd) as n_priced,
        median(wait_cost_usd) as wait_cost_usd_p50,
        median_low(wait_cost_usd) as wait_cost_usd_p50_low,
        median_high(wait_cost_usd) as wait_cost_usd_p50_high,
        exact_mean(wait_cost_usd) as wait_cost_usd_mean,
        count(billable_cost_usd) as n_billable,
        median(billable_cost_usd) as billable_cost_usd_p50,
        median_low(billable_cost_usd) as billable_cost_usd_p50_low,
        median_high(billable_cost_usd) as billable_cost_usd_p50_high,
        exact_mean(billable_cost_usd) as billable_cost_usd_mean,
        count(billed_shared_usd) as n_billed,
        median(billed_shared_usd) as billed_shared_usd_p50,
        exact_mean(billed_shared_usd) as billed_shared_usd_mean,
        count(estimated_cost_usd) as n_estimated,
        exact_mean(estimated_cost_usd) as estimated_cost_usd_mean
    from jobs
    group by scope, gpu_pool, gpu, image, variant, model, flashboot, provider, start_kind
),

whole_pools as (
    from figures where gpu_pool is null or gpu_pool not in (from mixed_pools)
)

from figures
union all
select * replace ('pool' as scope, unpooled_gpu(gpu_pool, gpu) as gpu) from whole_pools
