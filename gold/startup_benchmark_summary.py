from gold.columns import median_with_interval, taken_from
from gold.lineage import behind, same
from silver.context.benchmarks import LABELLED_STARTUPS as STARTS
from silver.contract import INTEGER, NUMBER, Column, Subject, Table, sql_beside

# The files name neither model nor GPU, so two of them are never taken for one benchmark.
KEY = ("gpu_pool", "gpu", "engine", "engine_version", "model", "variant", "source_file", "cache_state")

STARTUP_BENCHMARK_SUMMARY = Table(
    name="gold.startup_benchmark_summary",
    grain="result of `vllm bench startup` and state of the compile cache",
    key=KEY,
    subject=Subject.BENCHMARKS,
    worst_first="startup_p50_s desc",
    step=sql_beside(__file__),
    columns=(
        *taken_from(STARTS, *KEY),
        Column("n_starts", INTEGER, "Starts timed."),
        *median_with_interval("startup", "the times to construct the engine, with no platform around it"),
        Column("startup_min_s", NUMBER, "The shortest of them."),
        Column("startup_max_s", NUMBER, "The longest of them."),
        Column("compile_p50_s", NUMBER, "The median time compiling, which is part of the start."),
        Column("ready_p50_s", NUMBER, "The median time until ready, where a whole server was timed."),
        Column("first_token_p50_s", NUMBER, "The median time until its first token."),
    ),
    lineage=(behind(STARTS.name, same(*KEY)),),
)
