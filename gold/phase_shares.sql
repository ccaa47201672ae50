-- Over all cells, which part of a boot, and of a wait for one, is the largest?
with boots as (
    select * from gold.boot_anatomy where start_to_ready_s > 0
),

waits as (
    select
        case
            when phase in ('placement', 'waiting_for_host', 'image_pull') then 'before_container'
            else 'in_container'
        end as phase,
        phase_mean_s * n_boots as seconds
    from gold.delay_split
),

split_cells as (
    select distinct gpu_pool, gpu, image, variant, model, flashboot, provider, evidence, n_boots from gold.delay_split
)

select
    'boot' as measure,
    phase,
    (select count(distinct boot_id) from boots) as n_boots,
    exact_sum(share) / (select count(distinct boot_id) from boots) as share
from boots
group by phase
union all
select
    'delay',
    phase,
    (select sum(n_boots) from split_cells),
    ratio(exact_sum(seconds), (select exact_sum(seconds) from waits))
from waits
group by phase
