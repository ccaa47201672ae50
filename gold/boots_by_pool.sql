-- How long do workers take to start in each cell and data centre, by their logs alone?
with phases as (
    select
        boot_id,
        sum(if(phase = 'setup_script', seconds, 0)) as setup_script,
        sum(if(phase = 'process_start', seconds, 0)) as process_start,
        sum(if(phase = 'weights_download', seconds, 0)) as weights_download,
        sum(if(phase = 'weights_load', seconds, 0)) as weights_load,
        sum(if(phase = 'model_setup', seconds, 0)) as model_setup,
        sum(if(phase = 'compile', seconds, 0)) as compile,
        sum(if(phase = 'graph_capture', seconds, 0)) as graph_capture,
        sum(if(phase = 'engine_init_other', seconds, 0)) as engine_init_other,
        sum(if(phase = 'api_server', seconds, 0)) as api_server,
        sum(if(phase = 'sdk_checks', seconds, 0)) as sdk_checks,
        sum(if(phase = 'unattributed', seconds, 0)) as unattributed
    from silver.boot_phases
    group by boot_id
),

starts as (
    select
        starts.* replace (unpooled_gpu(starts.gpu_pool, starts.gpu) as gpu, canonical_model as model),
        case when not starts.has_failed then boots.start_to_ready_s end as start_to_ready_s,
        -- A handler with no engine that we can read starts with its container.
        (boots.outcome in ('ready', 'failed') and not coalesce(boots.is_start_missing, false))
            or (boots.engine is null and starts.container_started_at is not null
                and (starts.container_to_ready_s is not null or (starts.has_failed and not starts.has_hung)))
            as is_caught,
        case when not starts.has_failed then costs.billable_cost_usd end as billable_cost_usd,
        phases.* exclude (boot_id)
    from silver.starts as starts
    join gold.start_costs as costs on starts.start_id = costs.start_id
    left join silver.boots as boots on starts.boot_id = boots.boot_id
    left join phases on starts.boot_id = phases.boot_id and boots.start_to_ready_s is not null and not starts.has_failed
)

select
    gpu_pool, gpu, image, variant, model, flashboot, provider, data_center,
    count(*) as n_boots,
    how_many(is_ready) as n_ready,
    how_many(has_failed) as n_failed,
    how_many(is_caught) as n_caught,
    n_caught / n_boots as caught_share,
    count(container_to_ready_s) as n_container_to_ready,
    median(container_to_ready_s) as container_to_ready_p50_s,
    median_low(container_to_ready_s) as container_to_ready_p50_low_s,
    median_high(container_to_ready_s) as container_to_ready_p50_high_s,
    quantile_cont(container_to_ready_s, 0.9) as container_to_ready_p90_s,
    count(start_to_ready_s) as n_start_to_ready,
    median(start_to_ready_s) as start_to_ready_p50_s,
    median_low(start_to_ready_s) as start_to_ready_p50_low_s,
    median_high(start_to_ready_s) as start_to_ready_p50_high_s,
    median(setup_script) as setup_script_p50_s,
    median(process_start) as process_start_p50_s,
    median(weights_download) as weights_download_p50_s,
    median(weights_load) as weights_load_p50_s,
    median(model_setup) as model_setup_p50_s,
    median(compile) as compile_p50_s,
    median(graph_capture) as graph_capture_p50_s,
    median(engine_init_other) as engine_init_other_p50_s,
    median(api_server) as api_server_p50_s,
    median(sdk_checks) as sdk_checks_p50_s,
    median(unattributed) as unattributed_p50_s,
    count(created_to_ready_s) as n_created_to_ready,
    median(created_to_ready_s) as created_to_ready_p50_s,
    median_low(created_to_ready_s) as created_to_ready_p50_low_s,
    median_high(created_to_ready_s) as created_to_ready_p50_high_s,
    median(node_wait_s) filter (created_to_ready_s is not null) as node_wait_p50_s,
    median(pull_wait_s) filter (created_to_ready_s is not null) as pull_wait_p50_s,
    median(init_containers_s) filter (created_to_ready_s is not null) as init_containers_p50_s,
    median(pod_setup_s) filter (created_to_ready_s is not null) as pod_setup_p50_s,
    median(restarts_s) filter (created_to_ready_s is not null) as restarts_p50_s,
    median(container_start_s) filter (created_to_ready_s is not null) as container_start_p50_s,
    median(readiness_lag_s) filter (created_to_ready_s is not null) as readiness_lag_p50_s,
    median(billable_cost_usd) as billable_cost_usd_p50,
    median(excess_s) as first_job_excess_s,
    min(excess_low_s) as first_job_excess_low_s,
    max(excess_high_s) as first_job_excess_high_s,
    median(billable_cost_usd + coalesce(excess_cost_usd, 0)) as cold_start_cost_usd_p50
from starts
left join (
    select workload_of(estimates) as workload, excess_s, excess_low_s, excess_high_s, excess_cost_usd
    from gold.first_job_excess as estimates
    where is_clear
) on workload is not distinct from workload_of(starts)
group by gpu_pool, gpu, image, variant, model, flashboot, provider, data_center
