-- What changed on each endpoint, and when?
select *
from silver.release_readings
qualify row_number() over (
    partition by endpoint_id, release_id
    order by observed_at desc, sequence desc, source_sha256, source_line, source_file
) = 1
