-- Which endpoints have real traffic, and what span of each period does the lake cover for them?
with requests as (
    select
        provider,
        endpoint_id,
        how_many(not is_probe) as n_real,
        how_many(is_probe) as n_probes,
        min(submitted_at) filter (not is_probe) as first_at,
        max(submitted_at) as last_at
    from silver.requests
    group by provider, endpoint_id
),

hours as (
    select
        provider,
        endpoint_id,
        sum(n_jobs) filter (jobs_basis != 'requests') as n_counted,
        min(hour) filter (billed_usd is not null or jobs_basis != 'requests' or n_boots > 0 or billable_basis = 'pods')
            as first_at,
        max(hour) as last_at
    from gold.endpoint_hourly
    group by provider, endpoint_id
),

polls as (
    select
        (select provider from silver.provider_terms where is_default) as provider,
        endpoint_id,
        min(observed_at) as first_at,
        max(observed_at) as last_at
    from (
        select endpoint_id, observed_at from silver.job_counts
        union all select endpoint_id, observed_at from silver.endpoint_metrics
        union all select endpoint_id, observed_at from silver.billing
    )
    group by endpoint_id
),

-- The time of an import is no observation of an endpoint.
lake as (
    select greatest(
        (select max(last_at) from requests), (select max(last_at) from polls),
        (select max(greatest(began_at, held_until)) from silver.starts), (select max(observed_at) from silver.pod_objects)
    ) as ended_at
),

endpoints as (
    select
        provider,
        endpoint_id,
        least(requests.first_at, hours.first_at, polls.first_at) as first_at,
        greatest(requests.last_at, hours.last_at, polls.last_at) as last_at
    from requests
    full join hours using (provider, endpoint_id)
    full join polls using (provider, endpoint_id)
    -- The provider counts a campaign's probes as jobs too.
    where n_real > 0 or n_probes is null or not are_all_jobs_known(n_probes, n_counted)
),

periods as (
    from (values ('24h', 1), ('7d', 7), ('30d', 30), ('all', null)) as periods (period, n_days)
)

select
    provider,
    endpoint_id,
    period,
    n_days,
    plus_seconds(lake.ended_at, -86400 * n_days) as period_from,
    lake.ended_at as period_to,
    greatest(period_from, first_at) as covered_from,
    -- A quiet day is part of an endpoint's traffic. A longer silence may be the end of its records.
    if(seconds_between(last_at, lake.ended_at) <= 86400, lake.ended_at, last_at) as covered_to
from endpoints, periods, lake
