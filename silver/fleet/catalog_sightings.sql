-- Which readings of the catalog are their day's first, or differ from the one before in a pool or a price?
with readings as (
    select observed_at, sum(distinct hash(gpu, gpu_pool, usd_per_hour)) as state
    from silver.gpu_catalog
    group by observed_at
),
news as (
    select observed_at
    from readings
    qualify state is distinct from lag(state) over (partition by day_of(observed_at) order by observed_at)
)
select distinct observed_at, gpu, gpu_pool, usd_per_hour
from silver.gpu_catalog semi join news using (observed_at)
