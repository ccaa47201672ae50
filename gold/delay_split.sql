-- Where does the whole wait of a typical cold request go in each cell?
with boots as (
    select
        request_id,
        delay_s,
        first_job_excess_s,
        -- Logs and the handler's marks divide a wait differently, so they are not mixed.
        dense_rank() over (
            order by gpu_pool, unpooled_gpu(gpu_pool, gpu), image, variant, model, flashboot, provider, evidence
        ) as cell_number,
        {
            'gpu_pool': gpu_pool, 'gpu': unpooled_gpu(gpu_pool, gpu), 'image': image, 'variant': variant,
            'model': model, 'flashboot': flashboot, 'provider': provider, 'evidence': evidence
        } as cell
    from gold.cold_starts
    where is_completed_boot
        and request_id in (select request_id from silver.request_phases where phase != 'unattributed')
),

cells as (
    select cell_number, any_value(cell) as cell, count(*) as n_boots, median(delay_s) as delay_p50_s,
        exact_mean(delay_s) as delay_mean_s, exact_mean(first_job_excess_s) as first_job_excess_mean_s
    from boots
    group by cell_number
),

phases as (
    select cell_number, position, phase, list(seconds) as times_s, exact_sum(seconds) as total_s
    from boots
    join silver.request_phases using (request_id)
    group by cell_number, position, phase
),

-- A request that skipped a phase spent no time in it.
padded as (
    select cell_number, position, unnest(list_resize(times_s, n_boots, 0)) as seconds
    from phases
    join cells using (cell_number)
),

medians as (
    select
        cell_number,
        position,
        median(seconds) as phase_p50_s,
        median_low(seconds) as phase_p50_low_s,
        median_high(seconds) as phase_p50_high_s
    from padded
    group by cell_number, position
)

select
    unnest(cell),
    * exclude (cell),
    len(times_s) as n_with_phase,
    total_s / n_boots as phase_mean_s,
    ratio(phase_mean_s, delay_mean_s) as share
from cells
join phases using (cell_number)
join medians using (cell_number, position)
