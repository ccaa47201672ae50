-- What did each logged start cost before it could serve, or until it gave up?
select starts.*, billable.billable_from, billable.billable_s, priced(billable_s, starts.usd_per_hour) as billable_cost_usd
from silver.starts as starts
join silver.billable_time as billable using (start_id)
