-- How long does an item take on each backend, and what do a thousand cost?
with batches as (
    select
        batches.* replace (canonical_model as model),
        case
            when price_unit = 'per_m_tokens'
                then (prompt_tokens * usd_per_m_prompt_tokens + completion_tokens * usd_per_m_completion_tokens) / 1e6
            else priced(wall_s, usd_per_hour)
        end as computed_usd,
        coalesce(computed_usd, case when price_unit is not null then estimated_cost_usd end) as cost_usd,
        case when cost_usd is not null then coalesce(price_unit, 'per_gpu_hour') end as priced_by
    from silver.labelled_batches as batches
    left join silver.model_names using (model)
)

select
    backend, model, concurrency,
    string_agg(distinct gpu, ', ' order by gpu) as gpu,
    nullif(concat_ws(', ', string_agg(distinct variant, ', ' order by variant), case
        when count(variant) between 1 and count(*) - 1 then 'unnamed'
    end), '') as variant,
    string_agg(distinct priced_by, ', ' order by priced_by) as price_unit,
    count(*) as n_batches,
    count(cost_usd) as n_priced,
    count(cost_usd) - count(computed_usd) as n_estimated,
    sum(n_items) as n_items,
    sum(n_ok) as n_ok,
    sum(n_parsed) as n_parsed,
    rate_where_known(wall_s, n_items) as item_s,
    exact_sum(cost_usd) as cost_usd,
    1000 * rate_where_known(batches.cost_usd, batches.n_items) as usd_per_1000_items,
    1000 * rate_where_known(batches.cost_usd, batches.n_parsed) as usd_per_1000_parsed_items
from batches
group by backend, model, concurrency
