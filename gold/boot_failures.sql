-- Why do starts fail on each endpoint, and what does that cost?
select
    endpoint_id, image, cause, provider,
    count(*) as n_failures,
    how_many(is_first_of_loop) as n_crash_loops,
    how_many(is_crash_loop) as n_in_crash_loops,
    count(distinct worker_id) as n_workers,
    count(lost_s) as n_timed,
    exact_sum(lost_s) as lost_s,
    count(lost_usd) as n_priced,
    exact_sum(lost_usd) as lost_usd,
    min(began_at) as first_at,
    max(began_at) as last_at,
    arg_max(message, (began_at is not null, began_at, start_id)) as message
from gold.failed_starts
group by endpoint_id, image, cause, provider
