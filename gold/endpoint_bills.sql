-- What was each endpoint billed in all, and does the model of its settled hours match?
with hours as (
    select *, is_bill_settled and billing_gap_usd is not null as is_compared
    from gold.endpoint_hourly
    where billed_usd is not null
),

totals as (
    select
        endpoint_id,
        provider,
        count(*) as n_hours,
        how_many(is_bill_settled is not true) as n_unsettled_hours,
        exact_sum(billed_usd) as billed_usd,
        sum(n_jobs) as n_jobs,
        sum(n_cold_starts) as n_cold_starts,
        min(billed_per_job_usd) filter (billed_usd > 0) as billed_per_job_min_usd,
        max(billed_per_job_usd) as billed_per_job_max_usd,
        how_many(is_compared) as n_compared_hours,
        how_many(is_compared and billable_basis in ('jobs', 'metrics')) as n_estimated_hours,
        exact_sum(if(is_compared, billed_usd, null)) as compared_billed_usd,
        exact_sum(if(is_compared, billable_cost_usd, null)) as billable_cost_usd,
        exact_sum(if(is_compared, billing_gap_usd, null)) as billing_gap_usd
    from hours
    group by endpoint_id, provider
)

select
    *,
    -- An hour with a bill and no job still has to be paid for.
    ratio(billed_usd, n_jobs) as billed_per_job_usd,
    ratio(billing_gap_usd, compared_billed_usd) as billing_gap_share
from totals
