-- What does the mean job cost on each pool, in all and by the kind of start that it met?
with pooled as (
    select
        gpu_pool, gpu, provider,
        coalesce(start_kind, 'all') as start_kind,
        sum(n_jobs) as n_jobs,
        sum(n_priced) as n_priced,
        rate_where_known(wait_cost_usd_mean * n_priced, n_priced) as wait_cost_usd_mean,
        sum(n_billable) as n_billable,
        pooled_mean(billable_cost_usd_mean, n_jobs, cost_per_job.start_kind) as billable_cost_usd_mean,
        sum(n_billed) as n_billed,
        pooled_mean(billed_shared_usd_mean, n_jobs, cost_per_job.start_kind) as billed_shared_usd_mean,
        pooled_mean(estimated_cost_usd_mean, n_jobs, cost_per_job.start_kind) as estimated_usd,
        coalesce(exact_sum(billable_cost_usd_mean * n_billable), 0) / sum(n_jobs) as known_usd
    from gold.cost_per_job
    where scope = 'pool'
    group by gpu_pool, gpu, provider, rollup (cost_per_job.start_kind)
),

-- A pool has one basis, so that its rows add up.
based as (
    select
        *,
        case
            when bool_and(billed_shared_usd_mean is not null) over pool then 'billed'
            when bool_and(billable_cost_usd_mean is not null) over pool then 'billable'
            when estimated_usd is not null then 'estimated'
        end as cost_basis
    from pooled
    window pool as (partition by gpu_pool, gpu, provider)
)

select
    *,
    case cost_basis
        when 'billed' then billed_shared_usd_mean when 'billable' then billable_cost_usd_mean else estimated_usd
    end as cost_usd_mean,
    case when cost_basis = 'estimated' and n_billable < n_jobs then round(known_usd, 9) end as cost_usd_mean_low
from based
