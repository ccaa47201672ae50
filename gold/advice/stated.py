"""What a boot was already given, read from the lines that print its settings."""

import polars as pl

MARKERS = ("vllm.engine", "vllm.arguments", "sglang.arguments", "worker-vllm.wrapper", "vllm.storage")


def _value(name: str, value: str) -> pl.Expr:
    """As a flag, as `name=value` or as a dictionary's entry."""
    pattern = rf"\b(?:{name.replace('_', '[-_]')})'?(?:: |=| )[\['\"]?({value})"
    return pl.col("message").str.extract(pattern)


_CAPTURE_SIZES = 'max_cudagraph_capture_size|max_capture_size"?|cuda_graph_max_bs(?:_decode)?'
STATED = {
    "capture_size": _value(_CAPTURE_SIZES, r"\d{1,9}").cast(pl.Int64),
    # SGLang prints no version, but its arguments show whether its graph flags are the reworked ones.
    "splits_graph_flags": _value("cuda_graph_max_bs_decode", r"\w+"),
    "load_strategy": _value("safetensors_load_strategy", "eager|prefetch"),
    "download_dir": _value("download_dir", r"/[^\s'\",]*"),
    "kv_cache_bytes": _value("kv_cache_memory_bytes", r"\d+"),
    "skips_warmup": _value("skip_server_warmup", "True"),
    "skips_mm_profiling": _value("skip_mm_profiling|language_model_only", "True"),
    "ram_gib": _value("Available RAM", r"\d+(?:\.\d+)?").cast(pl.Float64),
}


def stated_in_lake(boots: pl.LazyFrame, events: pl.LazyFrame) -> pl.DataFrame:
    """By `boot_id`. No event names its boot, so each boot takes the nearest of its file and worker."""
    stream = pl.concat_str("source_sha256", "worker_id", ignore_nulls=True).alias("stream")
    lines = events.filter(pl.col("marker").is_in(MARKERS))
    told = lines.select(stream, "source_line", "marker", "message").collect()
    # A fleet prints the same few long lines again and again.
    read = told.select(pl.col("message").unique()).with_columns(**STATED)
    told = told.join(read, on="message").sort("source_line", "message").drop("message")
    places = boots.select("boot_id", stream, "source_line").sort("source_line").collect()
    nearest = (
        places.join_asof(
            told.filter(marker=marker),
            on="source_line",
            by="stream",
            strategy="nearest",
            check_sortedness=False,
        )
        for marker in MARKERS
    )
    return first_stated(pl.concat(nearest))


def first_stated(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.group_by("boot_id").agg(pl.col(*STATED).drop_nulls().first())
