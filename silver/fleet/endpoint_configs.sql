-- How was each endpoint configured at each moment?
-- Polls see every setting, but late. Releases date a change of image, environment or GPU count exactly, and
-- reach back before the first poll. Values travel in structs, so that "known to be null" is not "unknown".
with snapshots as (
    select
        endpoint_id, observed_at, created_at, sequence, source_file, source_sha256, source_line,
        {endpoint_name: endpoint_name, endpoint_type: endpoint_type} as identity,
        {image: image} as image_state,
        {env: env, model: model} as env_state,
        {gpu_count: gpu_count} as gpu_count_state,
        struct_pack(
            gpu_pools, excluded_gpus, min_cuda_version, data_centers, network_volumes, global_volumes,
            flashboot, idle_timeout_s, execution_timeout_s, min_workers, max_workers, scaling
        ) as polled_state
    from silver.config_sightings
),
fingerprints as (
    select
        endpoint_id, observed_at, sequence,
        hash(*columns(* exclude (observed_at, created_at, sequence, source_file, source_sha256, source_line))) as state
    from silver.config_sightings
    qualify state is distinct from lag(state) over (
        partition by endpoint_id order by observed_at, sequence, state
    )
),
polls as (
    select snapshots.* from snapshots semi join fingerprints using (endpoint_id, observed_at, sequence)
),
points as (
    select
        * exclude (observed_at, created_at),
        observed_at as valid_from,
        'poll' as evidence,
        2 as precedence,
        image_state as image_before,
        env_state as env_before,
        gpu_count_state as gpu_count_before
    from polls
    union all by name
    select
        endpoint_id, version, source_file, source_sha256, source_line,
        released_at as valid_from,
        'release' as evidence,
        1 as precedence,
        if(image is not null, {image: image}, null) as image_state,
        if(image is not null, {image: previous_image}, null) as image_before,
        if(env is not null, {env: env, model: model}, null) as env_state,
        if(env is not null, {env: previous_env, model: previous_model}, null) as env_before,
        if(gpu_count is not null, {gpu_count: gpu_count}, null) as gpu_count_state,
        if(gpu_count is not null, {gpu_count: previous_gpu_count}, null) as gpu_count_before
    from silver.releases
    where released_at is not null
    union all by name
    -- Only where we know of every release since.
    select
        endpoint_id, source_file, source_sha256, source_line,
        created_at as valid_from,
        'creation' as evidence,
        0 as precedence
    from polls
    where created_at is not null and endpoint_id in (
        select endpoint_id from silver.releases
        union
        select endpoint_id from silver.listing_days where min_version <= 1
    )
    qualify row_number() over (
        partition by endpoint_id order by observed_at, sequence, source_sha256, source_line, source_file
    ) = 1
),
filled as (
    select
        endpoint_id, valid_from, evidence, source_file, source_sha256, source_line,
        row_number() over in_order as position,
        last_value(version ignore nulls) over so_far as version,
        coalesce(
            last_value(identity ignore nulls) over so_far, first_value(identity ignore nulls) over from_here
        ) as identity,
        coalesce(
            last_value(image_state ignore nulls) over so_far, first_value(image_before ignore nulls) over from_here
        ) as image_state,
        coalesce(
            last_value(env_state ignore nulls) over so_far, first_value(env_before ignore nulls) over from_here
        ) as env_state,
        coalesce(
            last_value(gpu_count_state ignore nulls) over so_far,
            first_value(gpu_count_before ignore nulls) over from_here
        ) as gpu_count_state,
        last_value(polled_state ignore nulls) over so_far as polled_state
    from points
    window
        in_order as (
            partition by endpoint_id
            order by valid_from, precedence, version, sequence, source_sha256, source_line, source_file
        ),
        so_far as (in_order rows between unbounded preceding and current row),
        from_here as (in_order rows between current row and unbounded following)
),
last_word_at_each_instant as (
    select *, (version, identity, image_state, env_state, gpu_count_state, polled_state) as state
    from filled
    qualify position = max(position) over (partition by endpoint_id, valid_from)
),
changes as (
    select *
    from last_word_at_each_instant
    qualify state is distinct from lag(state) over (partition by endpoint_id order by valid_from)
)
select
    endpoint_id, valid_from, evidence, version, source_file, source_sha256, source_line,
    lead(valid_from) over (partition by endpoint_id order by valid_from) as valid_to,
    identity.*, image_state.*, env_state.*, gpu_count_state.*, polled_state.*
from changes
