-- Which seconds does the provider bill for each request and each start?
-- A worker is billed from its container's start until its idle timeout is over.
with ran as (
    select
        requests.request_id,
        requests.provider,
        requests.endpoint_id,
        requests.worker_id,
        requests.usd_per_hour,
        requests.start_kind,
        requests.delay_s,
        requests.picked_up_at,
        plus_seconds(requests.picked_up_at, requests.execution_s) as finished_at,
        requests.effective_idle_timeout_s,
        requests.min_workers,
        case
            when requests.start_kind = 'boot' then coalesce(
                seconds_between(requests.submitted_at, requests.container_started_at),
                requests.before_container_s,
                seconds_between(requests.submitted_at, starts.running_from)
            )
            when requests.start_kind in ('resume', 'fast') then 0
            else requests.delay_s
        end as unbilled_wait_s,
        plus_seconds(requests.submitted_at, unbilled_wait_s) as woken_at
    from silver.requests as requests
    left join silver.starts as starts on requests.start_id = starts.start_id
    where requests.start_kind is not null
),

-- A second in which a worker runs several jobs goes to the one that began first.
among_neighbours as (
    select
        *,
        least(woken_at, picked_up_at) as began_at,
        max(finished_at) over (by_worker rows between unbounded preceding and 1 preceding) as busy_until,
        lead(least(woken_at, picked_up_at)) over by_worker as next_began_at,
        lead(delay_s) over by_worker as next_delay_s,
        coalesce(lead(start_kind in ('boot', 'resume')) over by_worker, true) as is_last_of_run,
        count(case when start_kind in ('boot', 'resume') then 1 end) over by_worker as run
    from ran
    window by_worker as (partition by provider, worker_id order by least(woken_at, picked_up_at), request_id)
),

gaps as (
    select
        *,
        greatest(finished_at, busy_until) as idle_from,
        seconds_between(idle_from, next_began_at) as gap_s,
        not is_last_of_run and gap_s > effective_idle_timeout_s as outlasts_timeout
    from among_neighbours
),

-- A worker that goes a day with no start, and answers at once after gaps that should have stopped it, is always on.
always_on as (
    select provider, worker_id, run, true as is_always_on
    from gaps, silver.thresholds as thresholds
    where outlasts_timeout and min_workers is distinct from 0
    group by provider, worker_id, run
    having count(*) >= 3 and count(*) filter (next_delay_s <= warm_s) >= 0.9 * count(*)
        and seconds_between(min(idle_from), max(next_began_at)) >= 86400
),

requests as (
    select
        request_id, provider, endpoint_id, usd_per_hour, unbilled_wait_s, worker_id, picked_up_at, is_always_on,
        worker_id is not null and finished_at is not null and coalesce(not terms.runs_pods, false) as is_timed,
        at_least_zero(if(is_always_on and not is_last_of_run, gap_s, least(effective_idle_timeout_s, gap_s))) as known_idle_s,
        case when is_timed then greatest(if(start_kind = 'boot', picked_up_at, began_at), busy_until) end
            as serving_from,
        seconds_between(serving_from, idle_from) + known_idle_s as serving_s,
        case when is_timed and woken_at is not null then greatest(began_at, busy_until) end as billable_from,
        seconds_between(billable_from, idle_from) + known_idle_s as billable_s,
        case when billable_from is not null then known_idle_s end as idle_s,
        coalesce(billable_s, serving_s + delay_s) as estimated_s,
        case when is_timed then seconds_between(greatest(picked_up_at, busy_until), idle_from) end as busy_s
    from gaps
    left join always_on using (provider, worker_id, run)
    left join silver.provider_terms as terms using (provider)
),

-- A saved listing has no time, but a pod is still there while it serves.
served as (
    select provider, worker_id, max(coalesce(finished_at, picked_up_at)) as served_until from ran group by all
),

starts as (
    select
        start_id, provider, endpoint_id, usd_per_hour, worker_id, began_at,
        case when terms.provider is not null then coalesce(held_from, running_from) end as billable_from,
        case
            when terms.provider is null then null
            when held_from is not null
                then at_least_zero(seconds_between(coalesce(container_created_at, running_from), ended_at))
            when has_never_run then 0
            else at_least_zero(seconds_between(running_from, ended_at))
        end as billable_s,
        -- A start that a request waited for idles after that request's job.
        case
            when billable_s is not null and owner_request_id is null and not terms.runs_pods
                then if(has_failed, 0, coalesce(starts.idle_timeout_s, thresholds.idle_timeout_s))
        end as spare_idle_s,
        stopped_at is null and next_began_at is null as may_still_run,
        at_least_zero(seconds_between(held_from, greatest(held_until, if(may_still_run, served_until, null)))) as held_s
    from silver.starts as starts
    left join served using (provider, worker_id)
    cross join silver.thresholds as thresholds
    left join silver.provider_terms as terms using (provider)
)

select * rename (picked_up_at as began_at) from requests union all by name from starts
