-- How long does the engine take to start on a bench, with and without its compile cache?
select
    gpu_pool, gpu, engine, engine_version, canonical_model as model, variant, source_file, cache_state,
    count(startup_s) as n_starts,
    median(startup_s) as startup_p50_s,
    median_low(startup_s) as startup_p50_low_s,
    median_high(startup_s) as startup_p50_high_s,
    min(startup_s) as startup_min_s,
    max(startup_s) as startup_max_s,
    median(compile_s) as compile_p50_s,
    median(ready_s) as ready_p50_s,
    median(first_token_s) as first_token_p50_s
from silver.labelled_startup_benchmarks
left join silver.model_names using (model)
group by gpu_pool, gpu, engine, engine_version, canonical_model, variant, source_file, cache_state
