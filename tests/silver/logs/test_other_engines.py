import json

import pytest

from dashboards.explain.account import account_of
from silver.logs.parse import boots_in
from tests.silver.logs.given import at, bare, boots_of, pick, server_boot, text_of


def sglang(t, text, rank=""):
    return f"[{at(t):%Y-%m-%d %H:%M:%S}{rank and ' '}{rank}] {text}"


def tgi(t, target, text):
    return f"\x1b[2m{at(t):%Y-%m-%dT%H:%M:%S}.000000Z\x1b[0m  INFO text_generation_{target}: {text}"


def ollama(t, text):
    return f"time={at(t):%Y-%m-%dT%H:%M:%S}.000Z level=INFO source=a.go:1 msg={text}"


def sglang_boot(t=0):
    return [
        sglang(t, "Attention backend not specified."),
        sglang(
            t + 1,
            "server_args=ServerArgs(model_path='acme/m', dtype='auto', tp_size=2, x=1)",
        ),
        sglang(t + 9, "Init parallel begin.", "TP0"),
        sglang(t + 10, "Init parallel ends. elapsed=1.00 s", "TP0"),
        sglang(t + 10, "Load weight begin. avail mem=70 GB", "TP0"),
        sglang(
            t + 29, "Load weight end. elapsed=19.00 s, type=M, dtype=torch.float16, mem usage=8.00 GB.", "TP1"
        ),
        sglang(
            t + 30, "Load weight end. elapsed=20.00 s, type=M, dtype=torch.float16, mem usage=8.00 GB.", "TP0"
        ),
        sglang(t + 31, "KV Cache is allocated. #tokens: 700, K size: 2.00 GB, V size: 2.00 GB", "TP0"),
        sglang(t + 32, "Memory pool end. avail mem=9 GB", "TP0"),
        sglang(t + 32, "Capture cuda graph begin. This can take up to several minutes.", "TP0"),
        sglang(t + 42, "Capture cuda graph end. Time elapsed: 10.00 s. mem usage=1.00 GB.", "TP0"),
        sglang(t + 42, "Load weight begin. avail mem=8 GB", "TP0"),
        sglang(t + 45, "Load weight end. elapsed=3.00 s, type=Draft, mem usage=1.00 GB.", "TP0"),
        sglang(t + 50, "Capture draft CUDA graph end. elapsed=5.00 s, mem usage=0.10 GB", "TP0"),
        sglang(t + 50, "max_total_num_tokens=900, context_len=4096", "TP0"),
        sglang(t + 52, "INFO:     Application startup complete."),
        sglang(t + 60, "The server is fired up and ready to roll!"),
    ]


def test_sglang_with_ranks_and_a_draft_model():
    first, second = boots_in([*sglang_boot(), *sglang_boot(500)])
    assert first.phases == {
        "process_start": 10,
        "weights_load": 23,
        "graph_capture": 15,
        "engine_init_other": 2,
        "api_server": 10,
    }
    assert pick(
        first, "weights_load_s", "weights_gib", "graph_passes", "kv_cache_tokens", "kv_cache_gib"
    ) == (23, 9, 2, 900, 4)
    assert pick(first, "model", "dtype", "tensor_parallel_size", "is_timezone_assumed") == (
        "acme/m",
        "float16",
        2,
        True,
    )
    assert second["start_to_ready_s"] == 60


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (
            "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.",
            "kv_cache_too_small",
        ),
        ("ValueError: Loaded weights leave no GPU memory for the KV cache", "kv_cache_too_small"),
        ("Exception: Capture cuda graph failed: CUDA out of memory.", "out_of_memory"),
        ("Exception: Capture cuda graph failed: no ninja", "other"),
    ],
)
def test_sglang_failures(message, kind):
    [boot] = boots_in(
        [*sglang_boot()[:8], sglang(33, "Scheduler hit an exception: Traceback", "TP0"), message]
    )
    assert pick(boot, "failure_kind", "failure_line") == (kind, 10)


TGI = [
    (0, "launcher", 'Args {\n    model_id: "acme/m",\n}'),
    (1, "launcher", "Starting check and download process for acme/m"),
    (11, "launcher", "Successfully downloaded weights for acme/m"),
    (11, "launcher", "Starting shard rank=0"),
    (30, "launcher", "Shard ready in 19.0s rank=0"),
    (31, "launcher", "Starting Webserver"),
    (32, "router_v3", "Warming up model"),
    (38, "router_v3", "Setting max batch total tokens to 16000"),
    (40, "router", "Connected"),
]


@pytest.mark.parametrize(
    "write",
    [
        tgi,
        lambda t, target, text: json.dumps(
            {"timestamp": at(t).isoformat(), "level": "INFO", "fields": {"message": text}}
        ),
    ],
)
def test_tgi(write):
    [boot] = boots_in(write(*line) for line in TGI)
    assert pick(boot, "engine", "model", "start_to_ready_s") == ("tgi", "acme/m", 40)
    assert boot.phases == {
        "process_start": 1,
        "weights_download": 10,
        "weights_load": 20,
        "engine_init_other": 6,
        "api_server": 3,
    }


def test_tgi_failure():
    lines = [tgi(*line) for line in TGI[:4]]
    [boot] = boots_in(
        [
            *lines,
            "torch.OutOfMemoryError: CUDA out of memory.",
            tgi(20, "launcher", "Shard 0 failed to start"),
        ]
    )
    assert boot["failure_kind"] == "out_of_memory"


LLAMA = [
    (0, "build: 7000 (abc1234) with GNU 13 for Linux"),
    (1, "main: HTTP server is listening, hostname: 0.0.0.0"),
    (1, "main: loading model"),
    (1, "srv    load_model: loading model '/m/tiny.gguf'"),
    (2, "load_tensors: loading model tensors, this can take a while..."),
    (62, "llama_context: constructing llama_context"),
    (62, "llama_context: n_ctx         = 4096"),
    (63, "common_init_from_params: warming up the model with an empty run"),
    (65, "srv    load_model: initializing slots, n_slots = 1"),
    (66, "main: model loaded"),
]


def test_llama_cpp_is_ready_when_loaded_and_not_when_listening():
    assert [boot["outcome"] for boot in boots_in(text for _, text in [*LLAMA[:5], *LLAMA])] == [
        "incomplete",
        "ready",
    ]


def test_llama_cpp_s_elapsed_clock_gives_durations_and_no_date():
    [boot] = boots_in((f"{t // 60}.{t % 60:02d}.000.000 I {text}" for t, text in LLAMA), year=2026)
    assert pick(boot, "start_to_ready_s", "started_at", "engine_version", "context_tokens") == (
        66,
        None,
        "7000",
        4096,
    )
    assert boot.phases["weights_load"] == 60


def test_llama_cpp_failure():
    lines = [text for _, text in LLAMA[:5]]
    [boot] = boots_in(
        [
            *lines,
            "ggml_backend_cuda: cudaMalloc failed: out of memory",
            "main: exiting due to model loading error",
        ]
    )
    assert pick(boot, "failure_kind", "failure_line") == ("out_of_memory", 6)


def test_ollama_s_model_loads_are_not_boots():
    def load(t, seconds):
        return [
            ollama(t, '"starting llama server" cmd=x'),
            *(text for _, text in LLAMA),
            ollama(t + seconds, f'"llama runner started in {seconds}.00 seconds"'),
        ]

    start = [
        ollama(0, '"server config" env="map[]"'),
        ollama(0, '"total blobs: 3"'),
        ollama(2, '"Listening on [::]:11434 (version 0.9.1)"'),
    ]
    [boot] = boots_in([*start, *load(100, 7), *load(900, 3)])
    assert pick(boot, "engine", "engine_version", "start_to_ready_s", "model_load_s") == (
        "ollama",
        "0.9.1",
        2,
        7,
    )


def test_ranks_are_told_apart_behind_a_ray_prefix():
    [boot] = boots_in(f"(Server pid=5) {line}" for line in sglang_boot())
    assert boot["weights_load_s"] == 23


def test_two_engines_one_after_the_other_in_one_file():
    boots = boots_in([text_of(server_boot()), *sglang_boot(90 * 86400)])
    assert [pick(boot, "engine", "start_to_ready_s") for boot in boots] == [("vllm", 100), ("sglang", 60)]


OLLAMA_START = [ollama(0, '"server config" env="map[]"'), ollama(1, '"Listening on [::]:1 (version 0.30.1)"')]
OLLAMA_LOAD = ollama(5, '"starting llama-server" cmd=x')


@pytest.mark.parametrize(
    ("lines", "verdict", "warning"),
    [
        ([], "no model was loaded in this log", ""),
        ([OLLAMA_LOAD], "the log stops while its first model loads", ""),
        (
            [OLLAMA_LOAD, ollama(30, '"llama-server started in 25.00 seconds"')],
            "its first model loaded in 25.0 s, when a request asked for it",
            "",
        ),
        (
            [
                OLLAMA_LOAD,
                ollama(
                    305, '"error loading llama server" error="timed out waiting for llama runner to start"'
                ),
            ],
            "its first model failed to load after 300.0 s",
            "OLLAMA_LOAD_TIMEOUT",
        ),
        (
            [
                OLLAMA_LOAD,
                ollama(9, '"Load failed" error="llama runner process has terminated: out of memory"'),
            ],
            "its first model failed to load after 4.0 s",
            "does not fit",
        ),
    ],
)
def test_ollama_is_never_called_ready_without_its_model(lines, verdict, warning):
    [boot] = boots_in([*OLLAMA_START, *lines])
    account = account_of(boot)
    assert account.verdict == f"Listening in 1.0 s; {verdict}"
    assert warning in str(account.sections)


def test_a_quiet_llama_cpp_s_load_is_named_and_its_clock_needs_no_year():
    [boot] = boots_in(
        [
            "0.00.000.000 I cmn  common_param: common_params_print_info: verbosity = 3",
            "0.01.000.000 I srv    load_model: loading model '/m/tiny.gguf'",
            "0.20.000.000 I srv  llama_server: model loaded",
        ]
    )
    assert (boot["start_to_ready_s"], boot.phases["weights_load"]) == (20, 19)
    assert "--year" not in str(account_of(boot).sections)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("ROCm error: unspecified launch failure", "gpu_error"),
        ("CUDA error: out of memory", "gpu_out_of_memory"),
        ("/src/ggml.c:9: GGML_ASSERT(n > 0) failed", "engine_died"),
    ],
)
def test_llama_cpp_aborts(last, cause):
    [boot] = boots_in([*(text for _, text in LLAMA[:5]), last, "#2  0x01 in ggml_abort () from libggml.so"])
    assert pick(boot, "failure_cause", "failure_line") == (cause, 6)


def test_nvidia_s_banner_gives_sglang_s_version_and_start():
    banner = [bare(-30, "== SGLang =="), bare(-30, "NVIDIA Release 25.10"), bare(-30, "SGLang Version 0.5.3")]
    lines = [*banner, *(bare(int(line[15:17]) * 60 + int(line[18:20]), line) for line in sglang_boot())]
    for envelope, start_to_ready_s in (("bare", 60), ("docker -t", 90)):
        [boot] = boots_of(lines, envelope)
        assert pick(boot, "engine_version", "start_to_ready_s") == ("0.5.3", start_to_ready_s)


@pytest.mark.parametrize(
    "first",
    [
        "INFO 03-02 09:59:50 [__init__.py:216] Automatically detected platform cuda.",
        "W0302 09:59:50.000000 7 torch/utils/cpp_extension.py:118] No CUDA runtime is found",
        "2026-03-02 09:59:50,000 - INFO - flashinfer.jit: Prebuilt kernels not found",
        "[2026-03-02 09:59:50] launching",
    ],
)
def test_a_boot_counts_from_its_first_dated_line_whoever_printed_it(first):
    assert [boot["start_to_ready_s"] for boot in boots_in([first, *sglang_boot()])] == [70]
    assert [boot["start_to_ready_s"] for boot in boots_in([first, text_of(server_boot())])] == [110]


@pytest.mark.parametrize(
    "earlier",
    [["2026-03-02 09:50:00,000 INFO done"], ["2026-03-02 09:59:50,000 INFO done", "root@pod:~# ./serve"]],
)
def test_an_earlier_command_s_lines_are_no_part_of_it(earlier):
    [boot] = boots_in([*earlier, text_of(server_boot())])
    assert boot["start_to_ready_s"] == 100


def test_a_start_script_s_work_before_the_engine_keeps_its_own_name():
    script = [
        bare(-400, "== CUDA =="),
        bare(-390, "Collecting einops"),
        bare(-20, "Successfully installed einops"),
    ]
    [boot] = boots_of([*script, *server_boot()], "docker -t")
    assert (boot["start_to_ready_s"], boot.phases["setup_script"], boot.phases["unattributed"]) == (
        500,
        370,
        30,
    )
