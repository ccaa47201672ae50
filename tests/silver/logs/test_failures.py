import pytest

from tests.silver.logs.given import API, CORE, bare, boots_of, pick, server_boot, system, vllm, wrapper

LOADED = server_boot()[:13]
DEATH = bare(62, f"({API}) RuntimeError: Engine core initialization failed. See root cause above.")


def error(t, text):
    return vllm(t, text, CORE, "ERROR")


@pytest.mark.parametrize(
    ("message", "kind", "cause"),
    [
        ("Failed to load model - not enough GPU memory.", "out_of_memory", "gpu_out_of_memory"),
        (
            "RuntimeError: CUDA out of memory occurred when warming up sampler",
            "out_of_memory",
            "gpu_out_of_memory",
        ),
        (
            "torch.OutOfMemoryError: HIP out of memory. Tried to allocate",
            "out_of_memory",
            "gpu_out_of_memory",
        ),
        (
            "ValueError: Free memory on startup is less than desired GPU memory utilization",
            "out_of_memory",
            "gpu_occupied",
        ),
        ("AssertionError: Error in memory profiling.", "other", "gpu_shared"),
        ("ValueError: No available memory for the cache blocks.", "kv_cache_too_small", "kv_cache_too_small"),
        (
            "is larger than the maximum number of tokens that can be stored in KV cache (9)",
            "kv_cache_too_small",
            "kv_cache_too_small",
        ),
        (
            "ValueError: To serve at least one request with the models's max seq len",
            "kv_cache_too_small",
            "kv_cache_too_small",
        ),
        (
            "ValueError: max_num_seqs (9) exceeds available Mamba cache blocks",
            "kv_cache_too_small",
            "kv_cache_too_small",
        ),
        (
            "  Value error, Invalid repository ID or local directory specified: 'x'",
            "model_access",
            "model_not_found",
        ),
        ("RuntimeError: Cannot find any model weights with `x`", "model_access", "model_not_found"),
        ("huggingface_hub.errors.RepositoryNotFoundError: 404", "model_access", "model_not_found"),
        ("huggingface_hub.errors.GatedRepoError: 401 Client Error.", "model_access", "model_gated"),
        ("OSError: You are trying to access a gated repo.", "model_access", "model_gated"),
        (
            "OSError: We couldn't connect to 'https://huggingface.co' to load",
            "model_access",
            "hub_unreachable",
        ),
        ("ValueError: Model architectures ['X'] are not supported for now.", "other", "unsupported_model"),
        ("ValueError: Model architectures ['X'] failed to be inspected.", "other", "unsupported_model"),
        ("ValueError: max_model_len (9) is greater than the derived max_model_len", "other", "bad_settings"),
        ("ValueError: heads (7) must be divisible by tensor parallel size (2).", "other", "bad_settings"),
        (
            "ValueError: World size (2) is larger than the number of available GPUs (1)",
            "other",
            "bad_settings",
        ),
        ("RuntimeError: Failed to infer device type", "cuda_driver", "no_gpu"),
        (
            "ValueError: The quantization method fp8 is not supported for the current GPU.",
            "cuda_driver",
            "unsupported_gpu",
        ),
        ("RuntimeError: The NVIDIA driver on your system is too old", "cuda_driver", "driver_too_old"),
        ("RuntimeError: CUDA error: no kernel image is available", "cuda_driver", "unsupported_gpu"),
        (
            "CUDA error: the provided PTX was compiled with an unsupported toolchain.",
            "cuda_driver",
            "driver_too_old",
        ),
        (
            "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 803: system",
            "cuda_driver",
            "driver_too_old",
        ),
        ("RuntimeError: Error 804: forward compatibility was attempted", "cuda_driver", "driver_too_old"),
        ("OSError: [Errno 28] No space left on device", "other", "disk_full"),
        ("RuntimeError: Data processing error: Disk quota exceeded (os error 122)", "other", "disk_full"),
        ("TimeoutError: Timed out waiting for engine core processes to start.", "other", "startup_timeout"),
        ("KeyboardInterrupt", "other", "interrupted"),
        ("acme.errors.WidgetError: no widget", "other", "exception"),
    ],
)
def test_the_cause_is_named_and_not_its_wrappers(message, kind, cause):
    [boot] = boots_of([*LOADED, error(60, "EngineCore failed to start."), error(60, message), DEATH])
    assert pick(boot, "outcome", "failure_kind", "failure_cause", "failure_line") == (
        "failed",
        kind,
        cause,
        15,
    )
    assert pick(boot, "failure_message", "observed_s", "start_to_ready_s") == (message.strip(), 60, None)


def test_the_source_that_a_traceback_quotes_is_not_the_cause_s_line():
    [boot] = boots_of(
        [
            *LOADED,
            error(60, '    raise ValueError("No available memory for the cache blocks.")'),
            error(60, "ValueError: No available memory for the cache blocks."),
        ]
    )
    assert boot["failure_line"] == 15


@pytest.mark.parametrize(
    "line",
    [
        vllm(60, "Free memory on device (23/24 GiB) on startup. Desired GPU memory utilization is (0.9)"),
        vllm(60, "No available shared memory broadcast block found in 60 seconds."),
        vllm(60, "CUDA out of memory while tuning, falling back", level="WARNING"),
        vllm(60, "ImportError: an optional kernel is missing", level="WARNING"),
        vllm(60, "Received request 1: prompt: 'why CUDA out of memory?'"),
    ],
)
def test_these_are_not_fatal(line):
    [boot] = boots_of([*LOADED, line])
    assert pick(boot, "outcome", "failure_kind") == ("incomplete", None)


def test_an_error_that_the_boot_outlived_is_not_its_end():
    lines = server_boot()
    [boot] = boots_of([*lines[:3], error(5, "OSError: one more try"), *lines[3:13]])
    assert boot["outcome"] == "incomplete"


def test_a_crash_after_ready_leaves_the_boot_ready():
    [boot] = boots_of([*server_boot(), error(500, "torch.OutOfMemoryError: CUDA out of memory.")])
    assert pick(boot, "outcome", "failure_kind", "observed_s") == ("ready", None, 100)


def test_another_rank_s_progress_does_not_hide_the_cause():
    [boot] = boots_of(
        [
            *LOADED,
            error(60, "CUDA out of memory."),
            vllm(61, "Dynamo bytecode transform time: 5.00 s", "Worker_TP1 pid=3"),
            DEATH,
        ]
    )
    assert boot["failure_cause"] == "gpu_out_of_memory"


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("vLLM serve exited during startup with code 1", "engine_died"),
        ("vLLM did not become healthy within 1200s", "startup_timeout"),
    ],
)
def test_the_wrapper_s_own_verdicts(last, cause):
    [boot] = boots_of([wrapper(0, "Starting vLLM: vllm serve m"), wrapper(30, last, "ERROR")])
    assert pick(boot, "failure_cause", "observed_s") == (cause, 30)


def test_a_boot_that_dies_before_its_banner():
    [boot] = boots_of(
        [
            vllm(0, "No platform detected, vLLM is running on UnspecifiedPlatform", None),
            bare(3, "RuntimeError: Failed to infer device type"),
        ]
    )
    assert pick(boot, "engine", "failure_kind") == ("vllm", "cuda_driver")


def test_an_unknown_error_with_no_engine_is_no_boot():
    assert boots_of([bare(0, "Traceback (most recent call last):"), bare(0, "KeyError: 'user'")]) == []


@pytest.mark.parametrize(
    "status",
    [
        "requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: {url}",
        "httpx.HTTPStatusError: Client error '401 Unauthorized' for url '{url}'",
        "huggingface_hub.errors.HfHubHTTPError: 403 Client Error: Forbidden for url: {url}",
    ],
)
@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ("huggingface_hub.errors.GatedRepoError: 401 Client Error.", "model_gated"),
        ("huggingface_hub.errors.RepositoryNotFoundError: 401 Client Error.", "model_not_found"),
        ("OSError: something else", "hub_unreachable"),
    ],
)
def test_a_bare_refusal_of_the_hub_yields_to_the_cause_beneath_it(status, later, cause):
    url = "https://huggingface.co/acme/m/resolve/main/config.json"
    [boot] = boots_of([LOADED[0], bare(1, status.format(url=url)), bare(1, later)])
    assert boot["failure_cause"] == cause


def test_a_hub_that_is_down_stays_the_cause_of_what_follows():
    down = "HTTPError: 503 Server Error: Unavailable for url: https://huggingface.co/acme/m"
    [boot] = boots_of(
        [LOADED[0], bare(1, down), bare(1, "Invalid repository ID or local directory specified")]
    )
    assert boot["failure_cause"] == "hub_unreachable"


def refused(t):
    return [
        system(t, "start container for acme/worker:1: begin"),
        system(t + 1, "error starting container: Error response from daemon: error running prestart hook #0"),
        system(t + 1, "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8"),
    ]


@pytest.mark.parametrize("envelope", ["bare", "docker -t", "api"])
def test_a_refusal_s_cause_may_have_a_line_of_its_own_and_retries_are_one_boot(envelope):
    [boot] = boots_of([*refused(0), *refused(20)], envelope)
    assert pick(boot, "failure_cause", "failure_line", "image") == ("driver_too_old", 3, "acme/worker:1")
