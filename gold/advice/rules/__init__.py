"""Every rule. A new remedy is one entry here, and one test."""

from gold.advice.rules import compile_cache, crash_loop, requests, warmup, weights

# Those that one log can answer.
BOOT_RULES = (
    crash_loop.CRASH_LOOP,
    compile_cache.COMPILE_CACHE,
    weights.WEIGHTS_DOWNLOAD,
    weights.SLOW_STORAGE,
    weights.SLOW_LOAD,
    warmup.GRAPH_CAPTURE,
    warmup.KERNEL_CACHE,
    warmup.AUTOTUNING,
    warmup.ENCODER_PROFILING,
)
RULES = (
    *BOOT_RULES,
    requests.LARGE_IMAGE,
    requests.SLOW_POOL,
    requests.SLOW_HOURS,
    requests.FLASHBOOT_MISSES,
    requests.FLASHBOOT_OFF,
    requests.INCOMPLETE_WARMUP,
)
