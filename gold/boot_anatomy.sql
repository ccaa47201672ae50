-- Where did each boot's seconds go?
with boots as (
    select
        boots.* exclude (endpoint_id, worker_id, image, engine, engine_version, model),
        starts.endpoint_id, starts.worker_id, starts.gpu_pool, starts.gpu, starts.data_center, starts.image,
        starts.variant, starts.engine, starts.engine_version, starts.weights, starts.flashboot,
        starts.canonical_model as model, starts.provider, starts.host_state,
        node_wait_s, pull_wait_s, init_containers_s, pod_setup_s, restarts_s, container_start_s, readiness_lag_s,
        created_to_ready_s
    from silver.boots as boots
    left join silver.starts as starts on boots.boot_id = starts.boot_id and starts.is_last_attempt
)

select boots.*, phases.phase, phases.position, phases.seconds, ratio(phases.seconds, boots.observed_s) as share
from boots
left join silver.boot_phases as phases using (boot_id)
