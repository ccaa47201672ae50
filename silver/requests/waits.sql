-- What did each request wait for? Logs tell best, then the handler's marks, then the delay alone.
with ran as (
    select
        requests.request_id,
        requests.worker_id,
        requests.intent,
        requests.delay_s,
        requests.submitted_at,
        plus_seconds(requests.submitted_at, requests.delay_s) as picked_up_at,
        plus_seconds(requests.submitted_at, requests.delay_s + coalesce(requests.execution_s, 0)) as finished_at,
        -- Jobs taken together are stamped in any order, so a longer wait moves ahead, by less than the slack.
        plus_seconds(
            requests.submitted_at, requests.delay_s - clock_slack_s() * requests.delay_s / (requests.delay_s + 5)
        ) as turn_at,
        requests.delay_s > thresholds.cold_s as is_over_threshold,
        requests.delay_s > thresholds.warm_s as is_over_warm_limit,
        requests.provider not in (select provider from silver.provider_terms where runs_pods) as can_resume,
        thresholds.cold_s,
        thresholds.longest_start_s,
        coalesce(requests.idle_timeout_s, thresholds.idle_timeout_s) as idle_timeout_s,
        coalesce(requests.first_job_at, requests.sdk_ready_at, requests.engine_ready_at) as marked_usable_at,
        -- Requests in one lane may have met the same boot.
        requests.provider || ' ' || case
            when requests.submitted_at is null then 'request ' || requests.request_id
            when requests.worker_id is not null then 'worker ' || requests.worker_id
            else 'endpoint ' || coalesce(requests.endpoint_id, requests.source_file, '')
        end as lane
    from silver.sent_requests as requests, silver.thresholds as thresholds
    where has_run(requests)
),

-- The worker's last start before the pickup, unless the log shows that it cannot have run the job.
served_by as (
    select
        ran.request_id,
        ran.submitted_at,
        ran.picked_up_at,
        ran.is_over_threshold,
        ran.is_over_warm_limit,
        ran.longest_start_s,
        starts.* exclude (worker_id),
        seconds_between(worker_logs.last_line_at, ran.picked_up_at) <= clock_slack_s()
            -- Without the platform's lines, a gap between two exports may hide a start.
            and (worker_logs.has_system_lines or starts.stopped_at is not null or starts.next_began_at is null)
            as is_log_unbroken,
        min(ran.picked_up_at) over (partition by starts.start_id) as first_pickup_at
    from ran
    asof join (select * from silver.start_times where worker_id is not null and began_at is not null) as starts
        on ran.worker_id = starts.worker_id and plus_seconds(ran.picked_up_at, clock_slack_s()) >= starts.began_at
    left join silver.worker_logs as worker_logs on ran.worker_id = worker_logs.worker_id
    where not starts.has_failed
        and (starts.stopped_at is null or seconds_between(starts.stopped_at, ran.picked_up_at) <= clock_slack_s())
),

by_logs as (
    select
        request_id,
        start_id,
        boot_id,
        began_at,
        usable_at,
        is_over_warm_limit and case
            when usable_at is not null then submitted_at < usable_at
            -- The container's own lines were lost, so its first known job stands for its being ready.
            when began_at >= submitted_at then true
            else is_over_threshold
                and submitted_at < first_pickup_at
                and seconds_between(began_at, first_pickup_at) < longest_start_s
        end as has_waited_for_start,
        coalesce(is_log_unbroken, false) as is_log_unbroken
    from served_by
),

-- With no worker named, a pickup just as another job of the endpoint ends is a turn in the queue.
handed_over as (
    select waiting.request_id
    from (select * from ran where worker_id is null and is_over_threshold) as waiting
    asof join (
        select
            lane,
            max(finished_at) as finished_at,
            greatest(plus_seconds(ran.finished_at, -1), plus_seconds(picked_up_at, clock_slack_s())) as freed_at
        from ran
        where worker_id is null and ran.finished_at > picked_up_at
        group by lane, freed_at
    ) as ended on waiting.lane = ended.lane and waiting.picked_up_at >= ended.freed_at
    where abs(seconds_between(ended.finished_at, waiting.picked_up_at)) <= 1
),

weighed as (
    select
        ran.*,
        by_logs.start_id,
        by_logs.boot_id,
        by_logs.began_at,
        coalesce(by_logs.usable_at, ran.marked_usable_at) as usable_at,
        case
            when by_logs.has_waited_for_start or by_logs.is_log_unbroken then 'logs'
            when ran.marked_usable_at is not null and ran.submitted_at is not null then 'timeline'
            else 'delay'
        end as evidence,
        case evidence
            when 'logs' then by_logs.has_waited_for_start
            when 'timeline' then ran.is_over_warm_limit and ran.submitted_at < ran.marked_usable_at
            else ran.is_over_threshold and handed_over.request_id is null
        end as may_have_met_boot
    from ran
    left join by_logs on ran.request_id = by_logs.request_id
    left join handed_over on ran.request_id = handed_over.request_id
),

after_earlier_jobs as (
    select
        *,
        case when worker_id is not null then max(finished_at) over earlier end as busy_until,
        max(picked_up_at) filter (may_have_met_boot) over earlier as last_slow_pickup_at
    from weighed
    window earlier as (
        partition by lane order by turn_at, request_id rows between unbounded preceding and 1 preceding
    )
),

-- A boot ends at a slow request's pickup, unless other jobs explain all of its wait but the threshold.
with_boot_ends as (
    select
        *,
        may_have_met_boot
            and coalesce(seconds_between(last_slow_pickup_at, picked_up_at) > clock_slack_s(), true)
            and coalesce(seconds_between(busy_until, picked_up_at) > least(cold_s, delay_s), true)
            as is_end_of_boot
    from after_earlier_jobs
),

with_last_boot as (
    select
        *,
        last_value(case when is_end_of_boot then {'id': request_id, 'ended_at': picked_up_at, 'start_id': case
            when evidence = 'logs' then start_id
        end} end ignore nulls) over (partition by lane order by turn_at, request_id rows unbounded preceding)
            as last_boot
    from with_boot_ends
),

with_boot_key as (
    select
        *,
        case
            when not may_have_met_boot then null
            when evidence = 'logs' then start_id
            when is_end_of_boot then request_id
            when evidence = 'timeline' and last_boot.ended_at > submitted_at then last_boot.id
            when evidence = 'timeline' then request_id
            when seconds_between(last_boot.ended_at, picked_up_at) <= clock_slack_s()
                then coalesce(last_boot.start_id, last_boot.id)
        end as boot_key
    from with_last_boot
),

owners as (
    select boot_key, arg_min(request_id, (submitted_at, -side_by_side_s, picked_up_at, request_id)) as owner_request_id
    from (
        -- Of jobs sent in one whole second and run side by side, the longest wait began first.
        select
            *,
            if(seconds_between(picked_up_at, min(finished_at) over (partition by boot_key)) > 1, delay_s, 0)
                as side_by_side_s
        from with_boot_key
        where boot_key is not null
    )
    group by boot_key
)

select
    request_id,
    worker_id,
    submitted_at,
    case
        when request_id = owner_request_id then 'boot'
        when owner_request_id is not null then 'joined_boot'
        when is_over_threshold then 'queued'
        when not can_resume then 'warm'
        when is_over_warm_limit
            and evidence != 'delay'
            -- A job on an earlier container does not show that this one was ever ready.
            and (usable_at is not null or busy_until > began_at)
            and seconds_between(greatest(busy_until, usable_at), submitted_at) > idle_timeout_s then 'resume'
        when intent = 'cold' and evidence = 'delay' then 'fast'
        else 'warm'
    end as start_kind,
    evidence,
    picked_up_at,
    case when evidence = 'logs' then start_id end as served_by_start_id,
    case when evidence = 'logs' and may_have_met_boot then start_id end as start_id,
    case when evidence = 'logs' and may_have_met_boot then boot_id end as boot_id,
    owner_request_id,
    case when busy_until is not null then greatest(0, seconds_between(busy_until, submitted_at)) end as worker_idle_s
from with_boot_key
left join owners using (boot_key)
