import json

import pytest

from silver.logs.parse import boots_in
from tests.silver.logs.given import (
    API,
    CONFIG,
    CORE,
    SERVER_PHASES,
    at,
    banner,
    bare,
    boots_of,
    engine,
    initialised,
    pick,
    ready,
    server_boot,
    steps_of,
    vllm,
    worker_life,
    wrapper,
)


def boot_with(*lines, version="0.30.0"):
    [boot] = boots_of([banner(0, version), engine(1, version), *lines, *ready(200)])
    return boot


def rank(n):
    return f"Worker_TP{n} pid={20 + n}"


def test_a_boot_is_split_by_timers_then_markers_then_remainder():
    [boot] = boots_of(server_boot())
    assert boot.phases == SERVER_PHASES
    assert [(step.step, step.seconds, step.backing) for step in boot.steps] == [
        ("model_config", 4, "markers"),
        ("engine_spawn", 6, "markers"),
        ("worker_spawn", 2, "markers"),
        ("distributed_init", 1, "markers"),
        ("device_init", 2, "markers"),
        ("model_build", 3, "markers"),
        ("download", 25, "timer"),
        ("weights_read", 10, "timer"),
        ("weights_postprocess", 2, "markers"),
        ("engine_init_other", 1, "remainder"),
        ("dynamo", 5, "timer"),
        ("inductor", 12, "timer"),
        ("compile_artifacts", 3, "timer"),
        ("memory_profile", 2, "markers"),
        ("engine_init_other", 4, "remainder"),
        ("graph_capture", 8, "timer"),
        ("final_warmup", 2, "markers"),
        ("engine_handshake", 2, "remainder"),
        ("frontend_warmup", 6, "markers"),
    ]


def test_the_facts_of_a_boot():
    expected = {
        "engine": "vllm",
        "engine_version": "0.30.0",
        "model": "acme/tiny-8b",
        "outcome": "ready",
        "start_to_ready_s": 100,
        "remainder_s": 7,
        "start_to_weights_loaded_s": 55,
        "dtype": "bfloat16",
        "quantization": "fp8",
        "context_tokens": 8192,
        "tensor_parallel_size": 1,
        "kv_cache_dtype": "fp8_e4m3",
        "kv_cache_gib": 2.5,
        "kv_cache_tokens": 16384,
        "max_concurrency": 2,
        "attention_backend": "FLASH_ATTN",
        "graph_mode": "PIECEWISE",
        "is_eager": False,
        "weights_gib": 19.5,
        "checkpoint_gib": 20,
        "n_weight_shards": 4,
        "weights_filesystem": "NFS4",
        "download_gib_per_s": 0.8,
        "load_gib_per_s": 2,
        "dynamo_s": 5,
        "inductor_s": 12,
        "compile_s": 20,
        "compile_cache_state": "miss",
        "warmup_s": 4,
        "autotune_s": None,
        "warnings": [],
    }
    [boot] = boots_of(server_boot())
    assert {column: boot[column] for column in expected} == expected


def test_time_between_unknown_wordings_is_unattributed():
    [boot] = boots_of([banner(0), vllm(30, "Conjuring the weights took 29 s"), *ready(40)])
    assert (boot.phases, boot["remainder_s"]) == ({"unattributed": 40}, 40)


def test_ranks_are_not_summed_and_passes_are():
    def captured(t, n, seconds):
        return vllm(t, f"Graph capturing finished in {seconds} secs, took 0.1 GiB", rank(n))

    boot = boot_with(captured(50, 0, 5), captured(51, 1, 6), captured(70, 1, 7), captured(70, 0, 9))
    assert pick(boot, "graph_capture_s", "graph_passes") == (14, 2)
    assert boot.phases["graph_capture"] == 14


def test_ranks_whose_tags_were_stripped_are_still_not_summed():
    lines = [
        vllm(t, f"Loading weights took {s} seconds", None)
        for t, s in ((40, 30.0), (41, 31.0), (50, 4.0), (50, 4.1))
    ]
    assert boot_with(*lines)["weights_load_s"] == pytest.approx(35, abs=0.2)


def test_a_renamed_worker_is_one_rank():
    boot = boot_with(
        vllm(20, "Loading weights took 9.00 seconds", "Worker pid=20"),
        vllm(30, "Loading weights took 2.00 seconds", "Worker pid=20) (Worker_TP0 pid=20"),
    )
    assert boot["weights_load_s"] == 11


@pytest.mark.parametrize(
    ("version", "second_total", "compile_s"),
    [("0.10.2", 25, 25), ("0.17.1", 25, 45), ("0.1.dev9", 25, 25), ("0.15.0", 5, 25)],
)
def test_running_compile_totals_are_not_added_twice(version, second_total, compile_s):
    boot = boot_with(
        vllm(30, "Dynamo bytecode transform time: 5.00 s"),
        vllm(45, "Compiling a graph for dynamic shape takes 15.00 s"),
        vllm(46, "torch.compile takes 20.00 s in total"),
        vllm(70, "Dynamo bytecode transform time: 1.00 s"),
        vllm(74, "Compiling a graph for dynamic shape takes 4.00 s"),
        vllm(75, f"torch.compile takes {second_total}.00 s in total"),
        version=version,
    )
    assert boot["compile_s"] == compile_s


def test_labelled_modules_and_a_partly_warm_cache():
    boot = boot_with(
        vllm(10, "Initializing model took 3.00 seconds"),
        vllm(20, "[backbone] Directly load AOT compilation from path /vol/vllm/torch_compile_cache/ab/model"),
        vllm(20, "[backbone] torch.compile took 2.00 s in total"),
        vllm(21, "[eagle_head] Starting torch.compile"),
        vllm(30, "[eagle_head] Compiling a graph for compile range (1, 8) takes 7.00 s"),
        vllm(31, "[eagle_head] torch.compile took 10.00 s in total"),
    )
    assert pick(boot, "compile_s", "compile_cache_state", "compile_cache_hit") == (12, "partial", None)
    assert (boot["compile_cache_dir"], boot.phases["compile"], steps_of(boot)["model_build"]) == (
        "/vol/vllm",
        12,
        3,
    )


def test_a_cache_hit_has_no_inductor_step():
    boot = boot_with(
        vllm(20, "Dynamo bytecode transform time: 4.00 s"),
        vllm(30, "Directly load the compiled graph(s) for shape None from the cache, took 6.000 s"),
        vllm(31, "torch.compile takes 4.00 s in total"),
    )
    assert "inductor" not in steps_of(boot)
    assert (boot["compile_cache_hit"], boot["compile_s"], boot.phases["compile"]) == (True, 4, 14)


def test_kernel_warm_up_and_autotuning():
    def tuner(t, word):
        return bare(
            t,
            f"{at(t):%Y-%m-%d %H:%M:%S},000 - INFO - autotuner.py:1 - [Autotuner]: Autotuning process {word}",
        )

    boot = boot_with(
        vllm(20, "GPU KV cache size: 100 tokens"),
        bare(
            85,
            "DeepGEMM warmup:   0%|  | 0/9 [00:00<?]\rDeepGEMM warmup: 100%|██| 9/9 [01:05<00:00, 7.2s/it]",
        ),
        tuner(90, "starts ..."),
        tuner(120, "ends"),
    )
    assert pick(boot, "warmup_s", "autotune_s", "is_year_inferred", "started_at") == (65, 30, True, at(0))


def test_background_timers_count_only_after_the_engine_is_up():
    boot = boot_with(
        vllm(50, "Prefetching checkpoint files into page cache finished in 40.0s"),
        initialised(100, 50),
        vllm(110, "Multi-modal warmup completed in 90.000s", API),
        vllm(120, "Chat template warmup completed in 2500.0ms", API),
    )
    assert (steps_of(boot)["frontend_warmup"], boot.phases["engine_init_other"]) == (12.5, 50)


def test_data_parallel_engines_are_one_boot():
    config = CONFIG.replace("data_parallel_size=1", "data_parallel_size=2")
    first, second = "EngineCore_DP0 pid=8", "EngineCore_DP1 pid=9"
    [boot] = boots_of(
        [
            banner(0),
            banner(3, tag="ApiServer_0 pid=5"),
            banner(3, tag="ApiServer_1 pid=6"),
            engine(5, tag=first, config=config),
            vllm(6, "Starting to load model acme/tiny-8b...", first),
            engine(7, tag=second, config=config),
            vllm(8, "Starting to load model acme/tiny-8b...", second),
            vllm(30, "GPU KV cache size: 900 tokens", first),
            vllm(30, "GPU KV cache size: 800 tokens", second),
            initialised(40, 20, first),
            initialised(42, 21, second),
            *ready(50),
        ]
    )
    assert pick(boot, "start_to_ready_s", "init_engine_s", "kv_cache_tokens", "data_parallel_size") == (
        50,
        21,
        800,
        2,
    )


def test_a_restart_loop_is_a_boot_for_each_try():
    def attempt(t):
        return [
            vllm(t, "Automatically detected platform cuda.", None),
            banner(t + 2),
            engine(t + 9, tag="EngineCore_DP0 pid=9"),
        ]

    boots = boots_of([*attempt(0), *attempt(20), *attempt(40), *ready(60)])
    assert [pick(boot, "outcome", "observed_s") for boot in boots] == [
        ("incomplete", 9),
        ("incomplete", 9),
        ("ready", 20),
    ]
    assert len({boot["boot_id"] for boot in boots}) == 3


def test_sleeping_and_reloading_weights_is_no_boot():
    [boot] = boots_of(
        [
            *server_boot(),
            vllm(200, "It took 3.1 seconds to fall asleep."),
            vllm(300, "It took 0.9 seconds to wake up tags {'weights'}."),
            vllm(309, "Loading weights took 7.00 seconds"),
        ]
    )
    assert pick(boot, "start_to_ready_s", "weights_load_s") == (100, 10)


def test_an_offline_run_is_ready_once_initialised():
    def run(t):
        return [vllm(t, "non-default args: {'model': 'm'}", None), engine(t + 5), initialised(t + 30, 10)]

    boots = boots_of([*run(0), bare(35, "ValueError: the script's own fault"), *run(100)])
    assert [pick(boot, "outcome", "start_to_ready_s") for boot in boots] == [("ready", 30)] * 2


def test_another_application_s_ready_line_is_ignored():
    lines = server_boot()[:-2]
    [boot] = boots_of(
        [
            *lines[:8],
            bare(20, "INFO:     Application startup complete."),
            *lines[8:],
            bare(95, "INFO:     Application startup complete."),
        ]
    )
    assert boot["outcome"] == "incomplete"


def test_a_log_that_begins_mid_boot_has_no_time_to_ready():
    [boot] = boots_of(server_boot()[8:])
    # The model load's timer reaches back to second 15.
    assert pick(boot, "is_start_missing", "start_to_ready_s", "observed_s") == (True, None, 85)


def test_a_wrapped_boot_starts_at_the_wrapper_s_line_and_needs_it():
    life = worker_life()
    [whole], [cut] = boots_of(life, "api"), boots_of(life[3:], "api")
    assert pick(whole, "start_to_ready_s", "wrapper", "ready_to_first_job_s") == (110, "worker-vllm", 5)
    assert pick(cut, "start_to_ready_s", "is_start_missing") == (None, True)


def test_the_wrapper_s_health_line_stands_in_for_a_lost_ready_line():
    [boot] = boots_of([wrapper(0, "Starting vLLM: vllm serve acme/a"), wrapper(70, "vLLM is healthy")])
    assert pick(boot, "start_to_ready_s", "model") == (70, "acme/a")


def test_pasted_lines_with_no_clock_give_their_durations():
    paste = [
        "Loading weights took 4.00 seconds",
        "Model loading took 2 GiB and 5.5 seconds",
        "Graph capturing finished in 9 secs",
        "init engine (profile, create kv cache, warmup model) took 12.00 seconds",
    ]
    boots = boots_in([*paste, *paste])
    assert [boot["observed_s"] for boot in boots] == [None, None]
    assert [boot.phases for boot in boots] == [
        {"weights_load": 4, "model_setup": 1.5, "graph_capture": 9, "engine_init_other": 3}
    ] * 2


def test_json_logging():
    def record(said):
        process, _, rest = said.text.partition(") ")
        if "a.py" not in rest:
            return said.text
        name, pid = process[1:].split(" pid=")
        fields = {
            "asctime": f"{said.at:%Y-%m-%d %H:%M:%S},000",
            "levelname": "INFO",
            "processName": name,
            "process": int(pid),
        }
        return json.dumps(fields | {"message": rest.partition("] ")[2]})

    [boot] = boots_in(map(record, server_boot()))
    assert (boot.phases, boot["started_at"], boot["engine_version"]) == (SERVER_PHASES, at(0), "0.30.0")


def test_a_client_that_only_imports_vllm_is_no_boot():
    assert (
        boots_of(
            [vllm(0, "Automatically detected platform cuda.", None), vllm(5, "Using max model len 9", None)]
        )
        == []
    )


def test_a_cache_check_has_no_download_bandwidth():
    boot = boot_with(
        vllm(5, "Time spent downloading weights for m: 0.60 seconds"),
        vllm(9, "Model loading took 15 GiB memory and 4.0 seconds"),
    )
    assert pick(boot, "weights_download_s", "download_gib_per_s") == (0.6, None)


@pytest.mark.parametrize(
    ("message", "column", "value"),
    [
        ("Using Flash Attention backend.", "attention_backend", "Flash Attention"),
        ("Using XFormers backend.", "attention_backend", "XFormers"),
        ("Using Triton backend on V1 engine.", "attention_backend", "Triton"),
        ("Using AttentionBackendEnum.FLASHINFER backend.", "attention_backend", "FLASHINFER"),
        ("Using 'MARLIN' WNA16 MoE backend.", "attention_backend", None),
        ("  attention |  32 | TRITON_MLA [kv_cache=fp8] | layers.[0-31]", "attention_backend", "TRITON_MLA"),
        ("  attention |  27 | FLASH_ATTN | visual.blocks.[0-26].attn", "attention_backend", None),
        ("Loading model weights took 7.5 GB", "weights_gib", 7.5),
        ("Maximum concurrency for 4096 tokens per request: 3.50x", "max_concurrency", 3.5),
        ("the rest of the memory reserved for KV Cache is 5.25GiB.", "kv_cache_gib", 5.25),
        ("vLLM's torch.compile cache is disabled.", "compile_cache_state", "disabled"),
        ("torch.compile and initial profiling/warmup run together took 8.50 s in total", "compile_s", 8.5),
        ("Initial profiling/warmup run took 6.00 s", "warmup_s", 6),
        ("JIT kernel warmup finished in 2.50s.", "warmup_s", 2.5),
        ("Memory profiling takes 3.00 seconds", "warmup_s", 3),
        ("Using KV cache scaling factor 1.0 for fp8_e4m3.", "warnings", ["default_fp8_scales"]),
        ("Using FP8 KV cache but no scaling factors provided.", "warnings", ["default_fp8_scales"]),
        ("Using uncalibrated q_scale 1.0", "warnings", ["default_fp8_scales"]),
        (
            "Warning: You are sending unauthenticated requests to the HF Hub.",
            "warnings",
            ["unauthenticated_download"],
        ),
        ("Default sampling parameters have been overridden by", "warnings", ["sampling_defaults_overridden"]),
        ("Compiling model again due to a load failure from /c", "warnings", ["compile_cache_unreadable"]),
    ],
)
def test_wordings(message, column, value):
    assert boot_with(vllm(50, message, CORE))[column] == value


@pytest.mark.parametrize(
    "message",
    ["vLLM API server version 0.8.5", "vLLM server version 0.8.5, serving model m", "ΓûÇ Γûê  version 0.8.5"],
)
def test_banners(message):
    [boot] = boots_of([vllm(0, message, None), *ready(9)])
    assert pick(boot, "engine_version", "start_to_ready_s") == ("0.8.5", 9)


def test_a_restart_begins_at_its_first_dated_line_whatever_the_wording():
    imports = [
        vllm(500, "Some plugin says hello", None),
        vllm(505, "No fast kernels: ImportError", None, "WARNING"),
    ]
    boots = boots_of([*server_boot(), vllm(490, "Goodbye", API), *imports, *server_boot(512)])
    assert [boot["start_to_ready_s"] for boot in boots] == [100, 112]


ROUTES = [*server_boot()[:-1], vllm(100, "Available routes are:", API)]


@pytest.mark.parametrize(
    ("later", "outcome", "observed_s"),
    [
        ([], "ready", 100),
        ([vllm(900, "CUDA out of memory.", level="ERROR")], "ready", 100),
        ([vllm(101, "OSError: [Errno 98] Address already in use", API, "ERROR")], "failed", 101),
        ([bare(100, f"({API}) INFO:     Waiting for application startup.")], "incomplete", 100),
    ],
)
def test_with_uvicorn_silenced_the_routes_are_the_ready_line(later, outcome, observed_s):
    [boot] = boots_of([*ROUTES, *later])
    assert pick(boot, "outcome", "observed_s") == (outcome, observed_s)


@pytest.mark.parametrize("envelope", ["bare", "docker -t"])
def test_a_streaming_loader_s_bar_times_the_read(envelope):
    bar = "Loading safetensors using Runai Model Streamer: 100% Completed | 200/200 [00:38<00:00, 5.00it/s]"
    lines = server_boot()
    [boot] = boots_of([*lines[:7], bare(53, bar), bare(53, bar), *lines[12:]], envelope)
    assert (boot.phases["weights_load"], boot.phases["model_setup"]) == (38, 2)


def test_flashinfer_s_warm_up_ends_where_capture_begins():
    lines = server_boot()
    [boot] = boots_of([*lines[:18], vllm(79, "Warming up FlashInfer attention."), *lines[18:]])
    assert (steps_of(boot)["kernel_warmup"], steps_of(boot)["graph_capture"]) == (3, 8)
