-- Which readings of a configuration are their day's first, or differ from the one before?
with readings as (
    select
        endpoint_id, observed_at, sequence,
        hash(*columns(* exclude (observed_at, created_at, sequence, source_file, source_sha256, source_line))) as state
    from silver.endpoint_snapshots
),
news as (
    select endpoint_id, observed_at, sequence
    from readings
    qualify state is distinct from lag(state) over (
        partition by endpoint_id, day_of(observed_at) order by observed_at, sequence, state
    )
)
select * from silver.endpoint_snapshots semi join news using (endpoint_id, observed_at, sequence)
