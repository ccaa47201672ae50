-- When did each endpoint last finish a request that was sent before each day?
with days as (
    select
        provider,
        coalesce(endpoint_id, source_file) as endpoint_or_file,
        day_of(submitted_at) as day,
        max(if(has_run(sent), plus_seconds(plus_seconds(submitted_at, delay_s), coalesce(execution_s, 0)), null))
            as finished_at
    from silver.sent_requests as sent
    where submitted_at is not null
    group by all
)

select
    *,
    max(finished_at) over (
        partition by provider, endpoint_or_file order by day rows between unbounded preceding and 1 preceding
    ) as earlier_finished_at
from days
