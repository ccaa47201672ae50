-- Each request, with what it waited for and the state of its host.
with requests as (
    select
        sent.* replace (gaps.idle_gap_s as idle_gap_s),
        waits.* exclude (request_id, worker_id, submitted_at),
        kin_of(sent) as kin,
        coalesce(waits.start_kind in ('boot', 'joined_boot'), false) as has_met_boot,
        is_probe_of(sent) as is_probe
    from silver.sent_requests as sent
    left join silver.request_waits as waits using (request_id)
    left join silver.request_gaps as gaps using (request_id)
),

slow as (
    select request_id, worker_id, submitted_at, picked_up_at from requests where has_met_boot
),

pulled as (
    select distinct slow.request_id
    from slow
    join silver.image_pulls as pulls
        on slow.worker_id = pulls.worker_id
        and pulls.started_at < slow.picked_up_at
        and coalesce(pulls.ended_at, pulls.started_at) > slow.submitted_at
),

-- Attempts that failed come before the container that served.
first_creates as (
    select slow.request_id, min(attempts.container_created_at) as created_at
    from slow
    join silver.start_times as attempts
        on slow.worker_id = attempts.worker_id
        and attempts.container_created_at between slow.submitted_at and slow.picked_up_at
    group by slow.request_id
),

first_jobs as (
    select worker_id, min(picked_up_at) as first_pickup_at from requests group by worker_id
),

first_served as (
    select arg_min(request_id, (picked_up_at, request_id)) as request_id
    from requests
    where served_by_start_id is not null
    group by served_by_start_id
),

joined as (
    select
        requests.*,
        coalesce(starts.container_started_at, case when has_met_boot then requests.container_started_at end)
            as known_container_start,
        least(first_creates.created_at, starts.container_created_at) as known_create,
        coalesce(served_by.engine, agreed.engine) as logged_engine,
        served_by.engine_version as logged_version,
        abs(seconds_between(served_by.first_job_at, requests.picked_up_at)) <= clock_slack_s()
            and first_served.request_id is not null as is_first_in_log,
        coalesce(served_by.model, agreed.model) as logged_model,
        coalesce(served_by.image, agreed.image) as logged_image,
        boots.start_to_ready_s,
        pulled.request_id is not null as has_pulled,
        first_jobs.first_pickup_at < requests.submitted_at as has_earlier_job,
        -- The platform's lines have whole seconds, and only they reach back to a worker's birth.
        worker_logs.first_line_at < date_trunc('second', requests.submitted_at) as has_earlier_line,
        worker_logs.has_system_lines
    from requests
    left join silver.start_times as starts on requests.start_id = starts.start_id
    left join silver.start_times as served_by on requests.served_by_start_id = served_by.start_id
    left join silver.boots as boots on requests.boot_id = boots.boot_id
    left join silver.worker_logs as worker_logs on requests.worker_id = worker_logs.worker_id
    left join silver.agreed_facts as agreed on requests.kin = agreed.kin
    left join first_jobs on requests.worker_id = first_jobs.worker_id
    left join first_served on requests.request_id = first_served.request_id
    left join pulled on requests.request_id = pulled.request_id
    left join first_creates on requests.request_id = first_creates.request_id
),

described as (
    select
        * replace (
            coalesce(image, logged_image) as image,
            coalesce(engine, logged_engine) as engine,
            coalesce(engine_version, logged_version) as engine_version,
            coalesce(model, logged_model) as model,
            case
                when has_pulled then 'image_pulled'
                when has_earlier_job or has_earlier_line then 'known_worker'
                when has_system_lines and not has_earlier_line then 'new_worker'
                else host_state
            end as host_state,
            known_container_start as container_started_at,
            case
                when has_met_boot then coalesce(
                    at_least_zero(seconds_between(submitted_at, known_container_start)), before_container_s
                )
            end as before_container_s,
            case
                when has_met_boot
                    then coalesce(start_to_ready_s, engine_boot_s, seconds_between(engine_started_at, engine_ready_at))
            end as engine_boot_s
        ),
        at_least_zero(seconds_between(submitted_at, known_create)) as before_create_s
    from joined
)

select
    described.*,
    names.canonical_model,
    outcome_of(status, start_kind, abandoned_after_s) as outcome,
    coalesce(start_kind = 'boot' and outcome = 'completed', false) as is_completed_boot,
    case when start_kind is not null then delay_s <= thresholds.cold_s end as is_fast,
    case when start_kind is null and outcome != 'completed' then coalesce(abandoned_after_s, wall_s, delay_s) end
        as gave_up_after_s,
    case when start_kind is not null then delay_s when outcome = 'abandoned' then gave_up_after_s end as wait_s,
    coalesce(described.idle_timeout_s, kept_s, thresholds.idle_timeout_s) as effective_idle_timeout_s,
    -- An assumed timeout is no match for a worker that shows itself to be up.
    case
        when described.provider in (select provider from silver.provider_terms where runs_pods) then null
        when intent = 'cold'
            or (coalesce(min_workers, 0) = 0 and not coalesce(described.idle_timeout_s is null and delay_s <= warm_s, false))
            then cold_reason_of(intent, cold_method, idle_gap_s, effective_idle_timeout_s)
    end as cold_reason,
    -- A job that ran beside the first one may have waited for the same weights.
    case
        when start_kind = 'boot' or is_first_in_log then true
        when start_kind in ('warm', 'queued', 'resume', 'fast') then false
    end as is_first_job,
    coalesce(intent = 'cold' or start_kind in ('boot', 'joined_boot') or outcome = 'abandoned', false)
        as is_cold_start
from described
cross join silver.thresholds as thresholds
left join silver.shown_timeouts as shown
    on described.provider = shown.provider
    and described.endpoint_id is not distinct from shown.endpoint_id
    and day_of(described.submitted_at) = shown.day
left join silver.model_names as names on described.model = names.model
