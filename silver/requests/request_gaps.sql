-- How long had each request's endpoint been idle?
with requests as (
    select
        sent.*,
        start_kind,
        picked_up_at,
        coalesce(endpoint_id, source_file) as endpoint_or_file,
        day_of(sent.submitted_at) as day
    from silver.sent_requests as sent
    left join silver.request_waits using (request_id)
),

gaps as (
    select
        requests.* exclude (idle_gap_s),
        greatest(earlier_finished_at, max(plus_seconds(picked_up_at, coalesce(execution_s, 0))) over (
            partition by requests.day, requests.provider, requests.endpoint_or_file
            order by submitted_at, request_id
            rows between unbounded preceding and 1 preceding
        )) as previous_finished_at,
        coalesce(requests.idle_gap_s, at_least_zero(seconds_between(previous_finished_at, submitted_at))) as idle_gap_s
    from requests
    left join silver.busy_days as days
        on requests.day = days.day
        and (requests.provider, requests.endpoint_or_file) is not distinct from (days.provider, days.endpoint_or_file)
)

select
    gaps.*,
    coalesce(gaps.idle_timeout_s is null and not is_probe_of(gaps) and idle_gap_s > thresholds.idle_timeout_s, false)
        as is_past_assumed_timeout,
    coalesce(start_kind = 'warm' and delay_s <= warm_s, false) as was_kept_up,
    coalesce(start_kind in ('boot', 'resume'), false) as was_stopped
from gaps, silver.thresholds as thresholds
