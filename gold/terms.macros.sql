create macro scopes() as table select unnest(['pool', 'gpu']) as scope;

-- A card with no known pool is a pool of its own.
create macro unpooled_gpu(gpu_pool, gpu) as case when gpu_pool is null then gpu end;

create macro gpu_in_scope(scope, gpu_pool, gpu) as case when scope = 'gpu' or gpu_pool is null then gpu end;

create macro priced(seconds, usd_per_hour) as seconds * usd_per_hour / 3600;

-- Arithmetic on microseconds is many times quicker than the calendar's.
create macro floored(instant, seconds) as make_timestamptz(
    epoch_us(instant) // (seconds::bigint * 1000000) * seconds::bigint * 1000000
);

create macro hour_of(instant) as floored(instant, 3600);

-- The start of each hour that a span touches.
create macro hours_from(began_at, ended_at) as
    list_transform(range(epoch_us(hour_of(began_at)), epoch_us(ended_at), 3600000000), lambda us: make_timestamptz(us));

create macro slot_of(instant) as floored(instant, 6 * 3600);

create macro month_of(instant) as strftime(day_of(instant), '%Y-%m');

-- The provider's buckets and a sender's clock disagree about a job or two at an hour's ends.
create macro are_all_jobs_known(n_known, n_counted) as n_known >= 0.9 * coalesce(n_counted, 0);

-- `vllm bench serve` names no sweep and writes a file for each run. Files of one folder make a sweep where
-- their names differ only in rate, concurrency and time.
create macro sweep_name(sweep, source_file) as coalesce(
    sweep,
    trim(
        parse_filename(parse_dirpath(source_file)) || '/' || regexp_replace(
            parse_filename(source_file, true),
            '[-_]?(rate[-_]?(inf|[\d.]+)|(inf|[\d.]+)qps|conc(urrency)?[-_]?\d+|\d{8}[-_]\d{6})',
            '',
            'gi'
        ),
        '/'
    )
);

create macro hours_per_month() as 730;

create macro workload_of(job) as (job.provider, job.endpoint_id, job.gpu_pool, job.gpu, job.image, job.variant, job.model);

create macro workload_number(job) as (hash(workload_of(job)) >> 1)::bigint;

-- A job that was as quick as a later one loaded nothing, whatever its endpoint's other boots did.
create macro excess_in(execution_s, estimate) as
    greatest(0, least(estimate.excess_s, execution_s - estimate.later_job_p10_s));

create macro scoped_cell_of(job) as (
    job.scope, job.gpu_pool, job.gpu, job.image, job.variant, job.model, job.flashboot, job.provider
);

-- A row with no time counts only in `all`.
create macro is_in_period(instant, span) as span.period = 'all' or instant > span.period_from;

create macro is_real_traffic_of(request, span) as
    request.provider = span.provider and request.endpoint_id is not distinct from span.endpoint_id
    and not request.is_probe and is_in_period(request.submitted_at, span);

create macro is_same_period(one, other) as
    one.provider = other.provider and one.endpoint_id is not distinct from other.endpoint_id and one.period = other.period;
