from gold.columns import taken_from
from gold.lineage import behind, same
from gold.promises import rates_are_within_0_and_1
from silver.context.benchmarks import LABELLED_SWEEP_RUNS as RUNS
from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, TEXT, Column, Subject, Table, sql_beside

NAME = "gold.sweep_latency"
SETTINGS = ("endpoint_id", "endpoint_type", "gpu_pool", "gpu", "engine", "model", "variant")
LOAD = ("max_concurrency", "request_rate_per_s")
LATENCIES = [f"{of}_{figure}_s" for of in ("ttft", "tpot", "e2e") for figure in ("mean", "p50", "p90", "p99")]

SWEEP_LATENCY = Table(
    name=NAME,
    grain="sweep and request rate",
    key=("sweep", *SETTINGS, *LOAD),
    subject=Subject.BENCHMARKS,
    worst_first="ttft_p90_s desc",
    step=sql_beside(__file__),
    columns=(
        Column("sweep", TEXT, "The sweep's name, or else its files' folder and name, without rate and time."),
        *taken_from(RUNS, *SETTINGS, *LOAD),
        Column("is_unpaced", BOOLEAN, "True where the requests were sent as fast as they could be."),
        Column("n_runs", INTEGER, "Runs at this rate. With several, each figure is the median of theirs."),
        Column("ran_at", INSTANT, "When the last of them ended."),
        *taken_from(
            RUNS, "n_requests", "n_completed", "n_failed", "n_abandoned", "n_bursts", "is_client_bound"
        ),
        Column("failure_rate", NUMBER, "The part that failed, of those not cut off by a stop."),
        Column("failure_rate_low", NUMBER, "The low end of its 95 % Wilson interval."),
        Column("failure_rate_high", NUMBER, "The high end of that interval."),
        *taken_from(RUNS, *LATENCIES, "server_ttft_mean_s"),
        *taken_from(RUNS, "requests_per_s", "output_tokens_per_s", "total_tokens_per_s"),
    ),
    checks=(rates_are_within_0_and_1(NAME, "failure_rate_low", "failure_rate", "failure_rate_high"),),
    lineage=(
        behind(RUNS.name, same(*SETTINGS, *LOAD, sweep="sweep_name(source.sweep, source.source_file)")),
    ),
)
