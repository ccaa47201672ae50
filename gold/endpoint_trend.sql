-- How have each endpoint's waits moved over time, and when was it changed?
with requests as not materialized (
    select provider, endpoint_id, submitted_at as at_, wait_s, start_kind
    from silver.requests
    where not is_probe and submitted_at is not null and wait_s is not null
),

timed_extents as (
    select provider, endpoint_id, min(at_) as first_at, max(at_) as last_at, count(*) as n, true as is_timed
    from requests
    group by provider, endpoint_id
),

hours as (
    select provider, endpoint_id, hour as at_, n_jobs, n_cold_starts, delay_mean_s, delay_max_s
    from gold.endpoint_hourly
    anti join timed_extents using (provider, endpoint_id)
    where jobs_basis != 'requests' and n_jobs > 0
),

extents as (
    from timed_extents
    union all
    select provider, endpoint_id, min(at_), max(at_), sum(n_jobs), false from hours group by provider, endpoint_id
),

-- The shortest step that gives at most 60 points, and up to a day, enough requests in each for a p95.
steps as (
    select extents.provider, extents.endpoint_id, first_at, last_at, min(step_s) as step_s
    from extents
    join gold.endpoint_periods as periods
        on extents.provider = periods.provider and extents.endpoint_id is not distinct from periods.endpoint_id
    cross join (select 3600 * unnest([1, 3, 6, 24, 168, 720]) as step_s)
    where period = 'all' and (step_s = 720 * 3600 or (
        seconds_between(first_at, last_at) <= 60 * step_s
        and (not is_timed or step_s >= 86400 or seconds_between(first_at, last_at) <= greatest(3, n / 20) * step_s)
    ))
    group by extents.provider, extents.endpoint_id, first_at, last_at
),

timed as (
    select
        steps.provider, steps.endpoint_id, step_s, floored(at_, step_s) as from_at,
        count(*) as n_requests,
        median(wait_s) as wait_p50_s,
        quantile_cont(wait_s, 0.95) as wait_p95_s,
        exact_mean(wait_s) as wait_mean_s,
        max(wait_s) as wait_max_s,
        how_many(start_kind = 'boot') as n_boots
    from requests
    join steps on requests.provider = steps.provider and requests.endpoint_id is not distinct from steps.endpoint_id
    group by all
),

counted as (
    select
        provider, endpoint_id, step_s, floored(at_, step_s) as from_at,
        sum(n_jobs) as n_requests,
        rate_where_known(delay_mean_s * n_jobs, n_jobs) as wait_mean_s,
        max(delay_max_s) as wait_max_s,
        sum(n_cold_starts) as n_boots
    from hours
    join steps using (provider, endpoint_id)
    group by provider, endpoint_id, step_s, from_at
),

-- A change of scaling makes no release, and only polls show it.
changes as (
    select endpoint_id, released_at, changed_fields from silver.releases
    union all
    select
        endpoint_id,
        valid_from,
        list_filter(
            [
                if(idle_timeout_s != lag(idle_timeout_s) over earlier, 'idle timeout', null),
                if(min_workers != lag(min_workers) over earlier, 'always-on workers', null),
                if(max_workers != lag(max_workers) over earlier, 'max workers', null),
                if(flashboot != lag(flashboot) over earlier, 'FlashBoot', null)
            ],
            lambda field: field is not null
        )
    from silver.endpoint_configs
    window earlier as (partition by endpoint_id order by valid_from)
),

releases as (
    select
        steps.provider, steps.endpoint_id, step_s, floored(released_at, step_s) as from_at,
        count(distinct released_at) as n_releases,
        max(released_at) as released_at,
        list_sort(list_distinct(flatten(list(changed_fields)))) as changed_fields
    from changes
    join steps using (endpoint_id)
    where provider in (select provider from silver.provider_terms where is_default)
        and len(changed_fields) > 0 and released_at between first_at and plus_seconds(last_at, 3600)
    group by steps.provider, steps.endpoint_id, step_s, from_at
)

select *
from (from timed union all by name from counted)
full join releases using (provider, endpoint_id, step_s, from_at)
