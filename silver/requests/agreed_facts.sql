-- Fills a request's missing image, engine and model from other requests of the same release, if all their logs agree.
select
    kin,
    case when min(starts.image) = max(starts.image) then min(starts.image) end as image,
    case when min(starts.engine) = max(starts.engine) then min(starts.engine) end as engine,
    case when min(starts.model) = max(starts.model) then min(starts.model) end as model
from (
    select distinct kin_of(sent) as kin, served_by_start_id
    from silver.sent_requests as sent
    join silver.request_waits using (request_id)
    where served_by_start_id is not null
) as served
join silver.start_times as starts on served.served_by_start_id = starts.start_id
group by kin
