-- Over all endpoints, how many starts fail, and of what?
select
    cause,
    count(*) as n_failures,
    sum(count(*)) over () as n_all_failures,
    (select exact_sum(lost_usd) from gold.failed_starts) as all_lost_usd
from gold.failed_starts
group by cause
