"""Every rule. A new remedy is one entry here, and one test."""

from gold.advice.rules import (
    compile_cache,
    crash_loop,
    download,
    first_job,
    pods,
    process_start,
    requests,
    warmup,
    weights,
)

# Those that one log can answer.
BOOT_RULES = (
    crash_loop.CRASH_LOOP,
    compile_cache.COMPILE_CACHE,
    compile_cache.SLOW_CACHE_LOAD,
    download.WEIGHTS_DOWNLOAD,
    download.MODEL_COPY,
    weights.SLOW_STORAGE,
    weights.SLOW_LOAD,
    warmup.GRAPH_CAPTURE,
    warmup.KERNEL_CACHE,
    warmup.AUTOTUNING,
    warmup.ENCODER_PROFILING,
    process_start.PYTHON_IMPORTS,
    process_start.WORKER_PROCESS,
    process_start.START_INSTALLS,
    process_start.SLOW_NODE,
    first_job.FIRST_JOB_LOADING,
)
POD_RULES = pods.RULES
RULES = (
    *BOOT_RULES,
    *POD_RULES,
    requests.LARGE_IMAGE,
    requests.SLOW_POOL,
    requests.SLOW_HOURS,
    requests.FLASHBOOT_MISSES,
    requests.FLASHBOOT_OFF,
    first_job.INCOMPLETE_WARMUP,
)
