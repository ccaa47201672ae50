"""What a person should know about a run before trusting its figures."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from pipelines.sweep.reply import Reply
from silver.sweeps.runs import Row

# A chat template's own opening is always found in the cache.
_MOST_CACHED_SHARE = 0.25


def findings(run: Row, replies: Sequence[Reply], showable: Callable[[str], str]) -> Iterator[str]:
    failed = [reply for reply in replies if reply.record.error]
    complaints = {_cause(reply): reply.complaint for reply in reversed(failed) if reply.complaint}
    for cause, count in Counter(map(_cause, failed)).most_common():
        yield f"{count:,} failed: {cause}" + (
            f" ({showable(complaints[cause])})" if cause in complaints else ""
        )
    if run["is_client_bound"]:
        yield (
            f"Warning: this client was a bottleneck. It sent {run['lag_p99_s']:.3f} s late (p99), and was "
            f"too busy to read for {run['stalled_s']:.2f} s. Lower the load, or use a quieter machine."
        )
    if run["n_bursts"]:
        yield (
            f"Warning: {run['n_bursts']:,} replies came in one burst, as through a proxy that buffers. Their "
            "time to the first token includes generation, and they have no time per token."
        )
    if run["completion_tokens"] is None:
        yield "Warning: the server did not count tokens, so token throughput and time per token are unknown."
    n_cached = sum(reply.record.cached_prompt_tokens or 0 for reply in replies if not reply.record.error)
    if run["prompt_tokens"] and n_cached > _MOST_CACHED_SHARE * run["prompt_tokens"]:
        yield (
            f"Warning: {n_cached / run['prompt_tokens']:.0%} of prompt tokens came from the server's cache, "
            "probably its chat template. Raise --prompt-tokens, or use --api completions."
        )


def _cause(reply: Reply) -> str:
    record = reply.record
    return f"HTTP {record.http_status}" if record.error == "http_error" else str(record.error)
