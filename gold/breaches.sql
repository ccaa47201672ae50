-- What is wrong at the lake's latest observation: which objectives, which crash loops, which workers with no work?
with watched as (
    -- Requests tell nothing of workers, so they do not move this on.
    select greatest(
        (select max(began_at) from silver.starts),
        (select max(observed_at) from silver.counter_sightings),
        (select max(observed_at) from silver.pod_objects),
        (select max(last_poll_at) from silver.listing_days)
    ) as until
),

configs as (
    select endpoint_id, endpoint_name, endpoint_type, idle_timeout_s, min_workers
    from silver.endpoint_configs
    where valid_to is null
),

polled as (
    select provider from silver.provider_terms where is_default
),

settled_starts as (
    select
        provider, endpoint_id, worker_id, start_id, began_at, has_failed, is_crash_loop,
        max(began_at) filter (is_ready) over (partition by provider, endpoint_id) as endpoint_ready_at,
        max(began_at) filter (is_ready) over (partition by provider, endpoint_id, coalesce(worker_id, source_file))
            as worker_ready_at,
        max(began_at) over (partition by provider, endpoint_id, coalesce(worker_id, source_file)) as worker_last_at
    from silver.starts
    where (has_failed or is_ready) and began_at is not null
),

-- One worker fails again and again, or the endpoint's last three starts failed, each on another worker.
looping as (
    select *, has_failed and began_at > coalesce(endpoint_ready_at, '-infinity') as is_since_ready
    from settled_starts, watched
    where has_failed and began_at > coalesce(worker_ready_at, '-infinity')
        and seconds_between(worker_last_at, until) <= 3600
    qualify is_crash_loop or (is_since_ready and how_many(is_since_ready) over (partition by provider, endpoint_id) >= 3)
),

served as (
    select provider, endpoint_id, max(picked_up_at) as served_at
    from silver.requests
    where outcome = 'completed'
    group by provider, endpoint_id
),

logged_loops as (
    select
        looping.provider, looping.endpoint_id,
        arg_max(cause, (looping.began_at, start_id)) as reason,
        count(*) as n_failed_starts,
        nullif(count(distinct looping.worker_id), 0) as n_workers,
        min(looping.began_at) as first_at,
        max(looping.began_at) as last_at
    from looping
    join gold.failed_starts using (start_id)
    left join served on looping.provider = served.provider and looping.endpoint_id is not distinct from served.endpoint_id
    group by looping.provider, looping.endpoint_id
    -- It is over once the endpoint has served since, and nothing has failed for ten minutes.
    having not coalesce(
        max(greatest(served_at, endpoint_ready_at)) > last_at
            and seconds_between(last_at, max(greatest(served_at, until))) > 600,
        false
    )
),

-- Kubernetes retries such a pod for ever, so it is one failed start however long it lasts.
stuck_pods as (
    select
        provider, pods.endpoint_id,
        arg_max(failure_cause, (pods.created_at, uid)) as reason,
        count(*) as n_workers,
        min(pods.created_at) as first_at,
        max(last_seen_at) as last_at
    from silver.pods as pods, watched, (select provider from silver.provider_terms where runs_pods)
    -- Events alone do not show that a pod still exists.
    where is_counted and has_probe is not null and pods.stopped_at is null
        and outcome = 'failed' and container_started_at is null and restarts = 0
        and seconds_between(pods.created_at, last_seen_at) >= 600 and seconds_between(last_seen_at, until) <= 3600
    group by provider, pods.endpoint_id
),

health as (
    select
        endpoint_id, observed_at, n_running, n_unhealthy, n_in_queue,
        -- What happened between readings over 90 minutes apart is unknown.
        coalesce(seconds_between(lag(observed_at) over by_time, observed_at) > 5400, true) as follows_gap,
        follows_gap or n_in_progress > 0
            or (n_completed, n_failed) is distinct from lag((n_completed, n_failed)) over by_time as may_have_worked
    from silver.health_snapshots
    where observed_at > (select plus_seconds(until, -2 * 86400) from watched)
    window by_time as (partition by endpoint_id order by observed_at, sequence, source_sha256, source_line)
),

-- Each state has lasted since the first reading after the last that belied it.
health_now as (
    select
        endpoint_id,
        max(observed_at) as last_at,
        arg_max(columns('^n_'), (observed_at, n_running, n_unhealthy, n_in_queue)),
        min(observed_at) filter (observed_at > coalesce(healthy_at, '-infinity') and observed_at >= gap_at) as unhealthy_from,
        min(observed_at) filter (observed_at > coalesce(no_extra_at, '-infinity') and observed_at >= worked_at) as extra_from,
        min(observed_at) filter (observed_at > coalesce(stopped_at, '-infinity') and observed_at >= worked_at) as running_from
    from (
        select
            health.*,
            max(observed_at) filter (follows_gap) over of_endpoint as gap_at,
            max(observed_at) filter (may_have_worked) over of_endpoint as worked_at,
            max(observed_at) filter (coalesce(n_unhealthy, 0) = 0) over of_endpoint as healthy_at,
            max(observed_at) filter (coalesce(n_running, 0) <= coalesce(min_workers, 0)) over of_endpoint as no_extra_at,
            max(observed_at) filter (coalesce(n_running, 0) = 0) over of_endpoint as stopped_at
        from health
        left join configs using (endpoint_id)
        window of_endpoint as (partition by endpoint_id)
    )
    group by endpoint_id
    having seconds_between(last_at, (select until from watched)) <= 3600
),

crash_loops as (
    from logged_loops
    union all by name
    from stuck_pods anti join logged_loops using (provider, endpoint_id)
    union all by name
    select provider, endpoint_id, 'unhealthy' as reason, n_unhealthy as n_workers, unhealthy_from as first_at, last_at
    from (from health_now, polled)
    anti join logged_loops using (provider, endpoint_id)
    where seconds_between(unhealthy_from, last_at) >= 600
),

-- A worker may boot, and then wait out its idle timeout. An always-on worker gets a day.
idle_workers as (
    select
        provider, endpoint_id, last_at,
        n_running as n_workers,
        coalesce(
            seconds_between(extra_from, last_at) > coalesce(configs.idle_timeout_s, thresholds.idle_timeout_s) + longest_start_s,
            false
        ) as is_extra,
        if(is_extra, extra_from, running_from) as first_at,
        case when n_in_queue > 0 then 'jobs_waiting' when is_extra then 'no_jobs' else 'always_on' end as reason
    from health_now
    left join configs using (endpoint_id), silver.thresholds as thresholds, polled
    -- The job counters leave out a load balancer's requests.
    where endpoint_type is distinct from 'load_balancer'
        and (is_extra or seconds_between(running_from, last_at) >= 86400)
),

unread as (
    select provider, endpoint_id, 'no_health' as reason, max(last_poll_at) as last_at
    from silver.listing_days
    anti join health_now using (endpoint_id)
    left join configs using (endpoint_id), polled
    where endpoint_type is distinct from 'load_balancer'
    group by provider, endpoint_id
    having seconds_between(last_at, (select until from watched)) <= 600
),

of_workers as (
    select 'crash_loop' as kind, 'breached' as state, * from crash_loops
    union all by name select 'idle_worker' as kind, 'breached' as state, * from idle_workers
    union all by name select 'idle_worker' as kind, 'unknown' as state, * from unread
)

select 'objective' as kind, *, covered_to as last_at from gold.objectives where state != 'met'
union all by name
select of_workers.*, endpoint_name, seconds_between(first_at, last_at) as duration_s
from of_workers
left join configs using (endpoint_id)
