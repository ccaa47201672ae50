-- What did each request cost: by its wait, by the provider's rules, and as a share of the bill?
with charged as (
    select
        billable.*,
        gpu_pool, gpu, image, variant, canonical_model as model, flashboot,
        submitted_at, is_probe, start_kind, outcome, is_cold_start,
        requests.worker_id is not null and execution_s is not null as is_timed,
        requests.delay_s + requests.execution_s as wait_s,
        hour_of(requests.picked_up_at) as hour
    from silver.billable_time as billable
    join silver.requests as requests using (request_id)
),

shareable_bills as (
    select known.*, billing.billed_usd
    from (
        select
            provider,
            endpoint_id,
            hour,
            count(*) as n_known,
            count(usd_per_hour) = count(*) as are_priced,
            -- Time alone divides a bill only where nothing says that the prices differ.
            coalesce(min(usd_per_hour) = max(usd_per_hour), true) and coalesce(min(gpu_pool) = max(gpu_pool), true)
                as is_one_price,
            whole_sum(billable_s) as billable_s,
            exact_sum(wait_s) as wait_s,
            whole_sum(billable_s * usd_per_hour) as billable_weight,
            exact_sum(wait_s * usd_per_hour) as wait_weight
        from charged
        where provider in (select provider from silver.provider_terms where is_default)
        group by provider, endpoint_id, hour
    ) as known
    join silver.billing as billing using (endpoint_id, hour)
    left join silver.endpoint_metrics as metrics using (endpoint_id, hour)
    where are_all_jobs_known(known.n_known, metrics.n_completed)
)

select
    charged.*,
    priced(charged.wait_s, usd_per_hour) as wait_cost_usd,
    priced(charged.billable_s, usd_per_hour) as billable_cost_usd,
    bills.billed_usd * case
        when bills.is_one_price
            then coalesce(ratio(charged.billable_s, bills.billable_s), ratio(charged.wait_s, bills.wait_s))
        when bills.are_priced then usd_per_hour
            * coalesce(ratio(charged.billable_s, bills.billable_weight), ratio(charged.wait_s, bills.wait_weight))
    end as billed_shared_usd
from charged
left join shareable_bills as bills using (provider, endpoint_id, hour)
