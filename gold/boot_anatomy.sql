-- Where did each boot's seconds go?
-- A boot may take several attempts at a container.
with last_starts as (
    select *
    from silver.starts
    where boot_id is not null
    qualify row_number() over (partition by boot_id order by began_at desc, start_id) = 1
),

boots as (
    select
        boots.* exclude (endpoint_id, worker_id, image, engine, engine_version, model),
        starts.endpoint_id, starts.worker_id, starts.gpu_pool, starts.gpu, starts.data_center, starts.image,
        starts.variant, starts.engine, starts.engine_version, starts.model, starts.weights, starts.flashboot,
        starts.host_state
    from silver.boots as boots
    left join last_starts as starts using (boot_id)
)

select boots.*, phases.phase, phases.position, phases.seconds, ratio(phases.seconds, boots.observed_s) as share
from boots
left join silver.boot_phases as phases using (boot_id)
