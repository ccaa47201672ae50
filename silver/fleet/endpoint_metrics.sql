-- What do the provider's own metrics say of each hour?
-- Buckets of other lengths overlap the hours, so only whole hours count, each by its latest reading.
with latest as (
    select unnest(arg_max(reading, (observed_at, sequence, source_sha256, source_line, source_file)))
    from silver.metric_readings as reading
    where interval_s = 3600 and epoch_us(bucket_at) % 3600000000 = 0
    group by endpoint_id, bucket_at, metric
)
select
    endpoint_id,
    bucket_at as hour,
    -- Each figure comes from one of the three metrics, and is null in the others.
    max(columns('^(n|delay|execution|cold_start|workers)_')),
    max(observed_at) as observed_at,
    first(columns('^source_') order by metric != 'requests', metric)
from latest
group by endpoint_id, bucket_at
