"""From a landed run to its rows. The file is JSON lines: the run, then each request that was sent.

A request's times are seconds from the run's start.
"""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from bronze.observation import Landed
from silver.imports.columns import LATENCIES

Row = dict[str, Any]

# Past either of these, the client's own delay is a visible part of the figures.
MOST_LAG_S = 0.05
MOST_STALLED_SHARE = 0.05

_QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_OF_RUN = (
    *("sweep", "run_index", "request_rate_per_s", "endpoint_id", "endpoint_type", "gpu", "model", "url"),
    *("api", "seed", "max_tokens", "max_concurrency", "n_planned", "stopped_by", "stalled_s", "duration_s"),
)
_OF_REQUEST = (
    *("request_index", "scheduled_s", "prompt_tokens", "cached_prompt_tokens", "completion_tokens"),
    *("n_chunks", "http_status", "error", "worker_id"),
)


def read_run(landed: Landed) -> tuple[Row, list[Row]]:
    """The run's row and its requests' rows."""
    run, *records = (json.loads(line) for line in landed.text().split("\n") if line)
    observation, started_at = landed.observation, datetime.fromisoformat(run["started_at"])
    source = {"source_file": observation.origin, "source_sha256": observation.sha256}
    shared = source | {name: run[name] for name in ("sweep", "run_index", "request_rate_per_s")}
    requests = [
        _request(record, started_at) | shared | {"source_line": line}
        for line, record in enumerate(records, start=2)
    ]
    row = {name: run[name] for name in _OF_RUN} | _totals(requests, run["duration_s"]) | source
    return row | _client_health(requests, run) | {
        "ran_at": started_at + timedelta(seconds=run["duration_s"]),
        "labels": json.dumps(dict(observation.labels), sort_keys=True),
        "record_index": 0,
        "source_line": 1,
    }, requests


def _request(record: Row, started_at: datetime) -> Row:
    sent_s, first_s = record["sent_s"], record["first_output_s"]
    n_chunks, n_tokens = record["n_chunks"], record["completion_tokens"]
    # What came with the first token was made before it, so only the rest can be timed.
    n_later = n_chunks - record["n_first_chunks"]
    is_burst = max(n_chunks, n_tokens or 0) > 1 and n_later < n_chunks / 2
    tpot_s = None
    if record["error"] is None and n_tokens and n_later and not is_burst:
        tpot_s = (record["last_output_s"] - first_s) / (n_tokens * n_later / n_chunks)
    return {name: record[name] for name in _OF_REQUEST} | {
        "sent_at": started_at + timedelta(seconds=sent_s),
        "cap_wait_s": record["allowed_s"] - record["scheduled_s"],
        "lag_s": max(sent_s - record["allowed_s"], 0),
        "ttft_s": None if first_s is None else first_s - sent_s,
        "tpot_s": tpot_s,
        "e2e_s": record["ended_s"] - sent_s,
        "is_burst": is_burst if record["error"] is None else None,
    }


def _totals(requests: Sequence[Row], duration_s: float) -> Row:
    completed = [request for request in requests if request["error"] is None]
    read, generated = _sum(completed, "prompt_tokens"), _sum(completed, "completion_tokens")
    amounts = {
        "requests_per_s": len(completed),
        "output_tokens_per_s": generated,
        "total_tokens_per_s": None if read is None or generated is None else read + generated,
    }
    row: Row = {
        "n_requests": len(requests),
        "n_completed": len(completed),
        "n_failed": len(requests) - len(completed),
        "n_abandoned": sum(request["error"] == "abandoned" for request in requests),
        "n_bursts": sum(request["is_burst"] for request in completed),
        "prompt_tokens": read,
        "completion_tokens": generated,
    }
    row |= {name: n / duration_s for name, n in amounts.items() if n is not None and duration_s > 0}
    for latency in LATENCIES:
        seconds = _series(completed, f"{latency}_s")
        row[f"{latency}_mean_s"] = seconds.mean()
        row |= {f"{latency}_{name}_s": seconds.quantile(q, "linear") for name, q in _QUANTILES.items()}
    return row


def _client_health(requests: Sequence[Row], run: Row) -> Row:
    lags_s = _series(requests, "lag_s")
    lag_p99_s = lags_s.quantile(0.99, "linear")
    return {
        "lag_p50_s": lags_s.median(),
        "lag_p99_s": lag_p99_s,
        "cap_wait_p99_s": _series(requests, "cap_wait_s").quantile(0.99, "linear"),
        "is_client_bound": (lag_p99_s or 0) > MOST_LAG_S
        or run["stalled_s"] > MOST_STALLED_SHARE * run["duration_s"]
        or any(request["error"] == "out_of_sockets" for request in requests),
    }


def _series(requests: Sequence[Row], name: str) -> pl.Series:
    return pl.Series([request[name] for request in requests], dtype=pl.Float64)


def _sum(requests: Sequence[Row], name: str) -> int | None:
    """A total that lacks some of its parts is unknown."""
    counts = [request[name] for request in requests]
    return None if None in counts else sum(counts)
