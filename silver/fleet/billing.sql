-- What was each endpoint billed for each hour? A bucket settles late, so its latest reading counts.
select unnest(arg_max(reading, (observed_at, sequence, source_sha256, source_line, source_file)))
from silver.billing_readings as reading
group by endpoint_id, hour
