"""Load sweeps, and the results of `vllm bench serve` and `vllm bench startup`."""

import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from silver.imports.cells.layout import Layout
from silver.imports.columns import LATENCIES, STARTUP_FIELDS, STATISTICS, SWEEP_FIELDS
from silver.imports.jobs import mapping, number

SWEEP_LAYOUT = Layout(SWEEP_FIELDS)
STARTUP_LAYOUT = Layout(STARTUP_FIELDS)

_ENDPOINT_URLS = {
    "queue": r"https?://api\.runpod\.ai/v2/(\w+)",
    "load_balancer": r"https?://(\w+)\.api\.runpod\.ai",
}
# vLLM's name for a timed stage, and ours.
_STAGES = {
    "startup": "startup_s",
    "compilation": "compile_s",
    "encoder_compilation": "encoder_compile_s",
    "ready": "ready_s",
    "first_token": "first_token_s",
}


def is_sweep(record: Mapping[str, Any]) -> bool:
    fields = mapping(record)
    if isinstance(runs := fields.get("runs"), list):
        return any({"request_rate", "summary"} <= mapping(run).keys() for run in runs)
    return len(fields.keys() & {"request_rate", "completed", "request_throughput", "mean_ttft_ms"}) >= 3


def sweep_fields(record: Mapping[str, Any], *, has_zone: bool) -> Iterator[dict[str, Any]]:
    fields = mapping(record)
    if isinstance(fields.get("runs"), list):
        runs = [_sweep_run(fields, mapping(run)) for run in fields["runs"]]
    else:
        # vLLM writes the machine's local time.
        runs = [_serve_result(fields) | {"ran_at": fields.get("date") if has_zone else None}]
    for run in runs:
        if re.fullmatch(r"(?i)inf(inity)?", str(run["request_rate_per_s"])):
            run["request_rate_per_s"] = None
        n_requests, n_completed = number(run["n_requests"]), number(run["n_completed"])
        if run["n_failed"] is None and n_requests is not None and n_completed is not None:
            run["n_failed"] = n_requests - n_completed
        # Where nothing completed, the tools write 0 or NaN.
        yield {name: value for name, value in run.items() if n_completed != 0 or not name.endswith("_ms")}


def _sweep_run(sweep: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    summary = mapping(run.get("summary"))
    return {
        **_endpoint(sweep.get("base_url")),
        "sweep": sweep.get("system"),
        "model": sweep.get("model"),
        "request_rate_per_s": run.get("request_rate", "missing"),
        "max_concurrency": mapping(sweep.get("args")).get("max_concurrency"),
        "n_requests": summary.get("num_requests"),
        "n_completed": summary.get("completed"),
        "n_failed": summary.get("failed"),
        "duration_s": summary.get("duration_s"),
        "prompt_tokens": summary.get("prompt_tokens"),
        "completion_tokens": summary.get("output_tokens"),
        "requests_per_s": summary.get("requests_per_s"),
        "output_tokens_per_s": summary.get("throughput_tok_s"),
        "total_tokens_per_s": summary.get("total_throughput_tok_s"),
        "server_ttft_mean_ms": mapping(run.get("server_latency")).get("ttft_ms_mean"),
        **{
            f"{latency}_{statistic}_ms": mapping(summary.get(f"{latency}_ms")).get(statistic)
            for latency in LATENCIES
            for statistic in STATISTICS
        },
    }


def _serve_result(result: dict[str, Any]) -> dict[str, Any]:
    """Its own `endpoint_type` names the API's dialect, which is not what ours means."""

    def milliseconds(latency: str, statistic: str) -> Any:
        name = "e2el" if latency == "e2e" else latency
        return result.get(
            f"{statistic}_{name}_ms", result.get(f"median_{name}_ms") if statistic == "p50" else None
        )

    return {
        **_endpoint(result.get("base_url")),
        **{name: result.get(name) for name in ("engine", "gpu", "variant", "max_concurrency")},
        "sweep": result.get("label"),
        "model": result.get("model_id"),
        "request_rate_per_s": result.get("request_rate", "missing"),
        "n_requests": result.get("num_prompts"),
        "n_completed": result.get("completed"),
        "n_failed": result.get("failed"),
        "duration_s": result.get("duration"),
        "prompt_tokens": result.get("total_input_tokens"),
        "completion_tokens": result.get("total_output_tokens"),
        "requests_per_s": result.get("request_throughput"),
        "output_tokens_per_s": result.get("output_throughput"),
        "total_tokens_per_s": result.get("total_token_throughput"),
        **{
            f"{latency}_{statistic}_ms": milliseconds(latency, statistic)
            for latency in LATENCIES
            for statistic in STATISTICS
        },
    }


def _endpoint(url: Any) -> dict[str, str]:
    for endpoint_type, pattern in _ENDPOINT_URLS.items():
        if match := re.match(pattern, str(url)):
            return {"endpoint_type": endpoint_type, "endpoint_id": match[1]}
    return {}


def startup_fields(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    result = mapping(record)
    for cache_state in ("cold", "warm"):
        lists = {ours: result.get(f"{cache_state}_{stage}_times") for stage, ours in _STAGES.items()}
        timed = {name: times for name, times in lists.items() if isinstance(times, list)}
        for iteration, seconds in enumerate(zip_longest(*timed.values())):
            yield {
                "cache_state": cache_state,
                "iteration": iteration,
                **dict(zip(timed, seconds, strict=True)),
            }
