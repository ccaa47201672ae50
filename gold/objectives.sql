-- Does each endpoint keep the limits that its objectives set?
with summary as (
    select *, to_json(summary) as figures from gold.endpoint_summary as summary
),

judged as (
    select
        limits.*,
        summary.* exclude (period, is_simulated),
        (figures ->> measure)::double as value,
        if(is_floor, value < limit_value, value > limit_value) as is_breached,
        measure like 'cost%' as is_cost,
        case
            when evidence is null then 'no_such_endpoint'
            when value is null and evidence = 'none' then 'no_records'
            when value is null and is_cost then 'no_cost'
            when value is null and evidence = 'metrics' then 'only_metrics'
            when value is null then 'no_figure'
            -- A bill is whole even where the requests are not.
            when is_partial and not is_breached and not coalesce(is_cost and cost_basis = 'billed', false) then 'partial'
        end as reason
    from silver.objective_limits as limits
    left join summary
        on limits.period = summary.period
        and (endpoint is null or endpoint = endpoint_id or endpoint = endpoint_name)
    -- An id wins over a name. A name that several endpoints share covers them all.
    qualify endpoint = endpoint_id or not coalesce(bool_or(endpoint = endpoint_id) over (partition by rule), false)
)

select *, case when reason is not null then 'unknown' when is_breached then 'breached' else 'met' end as state
from judged
