-- What does one typical cold start of each endpoint go through, up to its first answer?
with firsts as (
    -- Only the latest count, so earlier ones need no sorting.
    select provider, endpoint_id, max(submitted_at, 200)[200] as first_at
    from silver.requests
    where is_completed_boot and not is_probe
    group by provider, endpoint_id
),

waited as (
    select
        requests.provider, requests.endpoint_id, request_id, start_id, boot_id, submitted_at as began_at, execution_s,
        submitted_at as compared_at,
        delay_s as total_s, request_id in (select request_id from silver.request_phases where phase != 'unattributed') as is_split
    from silver.requests as requests
    join firsts on requests.provider = firsts.provider and requests.endpoint_id is not distinct from firsts.endpoint_id
    where is_completed_boot and not is_probe and (submitted_at >= first_at or first_at is null)
),

logged as (
    select provider, starts.endpoint_id, start_id, boot_id, began_at, observed_s as total_s, true as is_split,
        engine_started_at as compared_at
    from silver.starts as starts
    join silver.boots as boots using (boot_id)
    where is_ready and is_last_attempt and observed_s > 0
        and not exists (from waited where starts.provider = waited.provider and starts.endpoint_id = waited.endpoint_id)
        and (provider, starts.endpoint_id) in (select (provider, endpoint_id) from gold.endpoint_periods where endpoint_id is not null)
),

-- Starts from before a change that moved them are no longer typical.
moved as (
    select provider, endpoint_id, max(changed_at) as moved_at
    from gold.regressions
    where phase = 'overall' and is_current and verdict in ('slower', 'faster')
    group by provider, endpoint_id
),

recent as (
    select *, coalesce(compared_at >= moved_at, false) as is_since_move
    from (from waited union all by name from logged)
    left join moved using (provider, endpoint_id)
    qualify is_since_move or not bool_or(is_since_move) over (partition by provider, endpoint_id)
),

latest as (
    from recent
    qualify row_number() over (partition by provider, endpoint_id order by began_at desc nulls last, request_id, start_id) <= 200
),

measured as (
    select *, count(*) over endpoint as n_boots, median(total_s) over endpoint as total_p50_s
    from latest
    window endpoint as (partition by provider, endpoint_id)
),

-- One whose wait can be split tells more, if it is near enough to the median.
chosen as (
    from measured
    qualify row_number() over (
        partition by provider, endpoint_id
        order by not (is_split and abs(total_s - total_p50_s) <= total_p50_s / 4), abs(total_s - total_p50_s), request_id, start_id
    ) = 1
),

parts as (
    select chosen.*, position, phase, seconds from chosen join silver.request_phases using (request_id) where is_split
    union all
    select chosen.*, position, phase, seconds from chosen join silver.boot_phases using (boot_id) where request_id is null
    union all
    select *, 0, 'whole_wait', total_s from chosen where not is_split
    union all
    select
        chosen.*, unnest([1000, 1001]), unnest(['first_job', 'job']),
        unnest([first_job_excess_s, execution_s - first_job_excess_s])
    from chosen
    join gold.request_causes using (request_id)
    union all
    select chosen.*, 1000, 'first_job', first_job_excess_s
    from chosen
    join gold.endpoint_summary using (provider, endpoint_id)
    where request_id is null and period = 'all'
)

select
    * replace (row_number() over in_order as position),
    round(sum(seconds) over in_order - seconds, 6) as from_s
from parts
where seconds > 0
window in_order as (partition by provider, endpoint_id order by parts.position)
