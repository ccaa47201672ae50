-- Over all cells, how often does FlashBoot save a cold start?
with counts as (
    select
        flashboot,
        sum(if(is_headline, n_cold, 0)) as n_cold,
        sum(if(is_headline, n_fast, 0)) as n_fast,
        sum(if(is_headline, n_failed, 0)) as n_failed,
        sum(if(is_method_unknown, n_cold, 0)) as n_method_unknown,
        sum(if(is_headline, 0, n_cold)) as n_forced
    from gold.flashboot_hit_rate
    where scope = 'pool'
    group by flashboot
)

select
    *,
    ratio(n_fast, n_cold) as hit_rate,
    wilson_low(n_fast, n_cold) as hit_rate_low,
    wilson_high(n_fast, n_cold) as hit_rate_high
from counts
