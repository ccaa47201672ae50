-- Why do each endpoint's callers wait?
with requests as (
    select period, period_from, period_to, causes.*
    from gold.request_causes as causes
    join gold.endpoint_periods as periods on is_real_traffic_of(causes, periods)
),

totals as (
    select
        provider, endpoint_id, period, period_from, period_to,
        count(*) as n_requests,
        exact_sum(if(is_boot_unsplit, boot_s, 0)) as boot_unsplit_s,
        exact_sum(columns('^(queue|placement|image_pull|boot|failed_starts|first_job)_s$')) as '\1'
    from requests
    group by provider, endpoint_id, period, period_from, period_to
),

causes as (
    from totals unpivot (seconds for cause in (queue, placement, image_pull, boot, failed_starts, first_job))
)

select
    *,
    seconds / n_requests as mean_s,
    ratio(seconds, round(sum(seconds) over whole, 6)) as share,
    if(cause = 'boot', boot_unsplit_s, 0) as unsplit_s,
    row_number() over (whole order by seconds desc, cause) as rank
from causes
window whole as (partition by provider, endpoint_id, period)
