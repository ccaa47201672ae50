-- What does the mean job cost on each pool, in all and by the kind of start that it met?
select
    gpu_pool, gpu, provider,
    coalesce(start_kind, 'all') as start_kind,
    sum(n_jobs) as n_jobs,
    sum(n_priced) as n_priced,
    rate_where_known(wait_cost_usd_mean * n_priced, n_priced) as wait_cost_usd_mean,
    sum(n_billable) as n_billable,
    rate_where_known(billable_cost_usd_mean * n_billable, n_billable) as billable_cost_usd_mean,
    sum(n_billed) as n_billed,
    rate_where_known(billed_shared_usd_mean * n_billed, n_billed) as billed_shared_usd_mean
from gold.cost_per_job
where scope = 'pool'
group by gpu_pool, gpu, provider, rollup (cost_per_job.start_kind)
