-- These fill columns of silver.requests, which everything else reads.

create macro has_run(request) as request.delay_s is not null
    and request.status is distinct from 'IN_QUEUE'
    and not (
        coalesce(request.status in ('CANCELLED', 'TIMED_OUT'), false)
        and request.worker_id is null
        and request.execution_s is null
    );

-- A request has a start_kind exactly if a worker took it.
create macro outcome_of(status, start_kind, abandoned_after_s) as case
    when status = 'COMPLETED' or (status is null and start_kind is not null) then 'completed'
    when start_kind is null and (status in ('IN_QUEUE', 'CANCELLED', 'TIMED_OUT') or abandoned_after_s is not null)
        then 'abandoned'
    when status is not null then 'failed'
end;

-- A method may be a whole file's label, so it does not make a request cold that is known to be warm.
create macro cold_reason_of(intent, cold_method, idle_gap_s, idle_timeout_s) as case
    when intent = 'cold' then coalesce(cold_method, 'unknown')
    when idle_gap_s > idle_timeout_s then coalesce(cold_method, 'idled')
    when intent is null and idle_gap_s is null then cold_method
end;

create macro is_sent_cold(intent, idle_gap_s, idle_timeout_s) as
    cold_reason_of(intent, null, idle_gap_s, idle_timeout_s) is not null;

create macro is_probe_of(request) as request.intent is not null or request.probe_id is not null;

-- Requests that are alike in all that their senders and the polls say of what they ran on.
create macro kin_of(request) as (hash(
    request.provider, coalesce(request.endpoint_id, request.source_file), request.release_version, request.image,
    request.variant, request.engine, request.model
) >> 1)::bigint;

create macro is_timed_job(request) as
    request.outcome = 'completed' and request.execution_s is not null and request.is_first_job is not null;
