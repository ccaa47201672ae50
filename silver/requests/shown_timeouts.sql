-- Where the idle timeout is unknown, a worker that answers at once after a gap shows that it was kept up.
with gaps as (
    select
        provider,
        endpoint_id,
        day_of(submitted_at) as day,
        case when was_kept_up then idle_gap_s end as kept_s,
        case when was_stopped then idle_gap_s end as stopped_s
    from silver.request_gaps
    where is_past_assumed_timeout
)

-- One such request may have met a spare, so it takes three. Other days count unless this one belies them.
select
    days.provider,
    days.endpoint_id,
    day,
    greatest(days.kept_s, case when ever.kept_s is not null then least(ever.kept_s, stopped_s) end) as kept_s
from (select provider, endpoint_id, day, max(kept_s, 3)[3] as kept_s, min(stopped_s) as stopped_s from gaps group by all) as days
join (select provider, endpoint_id, max(kept_s, 3)[3] as kept_s from gaps group by all) as ever
    on days.provider = ever.provider and days.endpoint_id is not distinct from ever.endpoint_id
where day is not null
