-- When was each endpoint's list of workers read on each day?
select
    endpoint_id,
    min(observed_at) as first_poll_at,
    max(observed_at) as last_poll_at,
    count(distinct observed_at) as n_polls,
    max(n_running) as max_active_workers,
    min(version) as min_version
from silver.worker_listings
group by endpoint_id, day_of(observed_at)
