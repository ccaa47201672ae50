"""The boot of worker-vllm: the wrapper's lines and vLLM's, with timers that agree with the timestamps."""

from pipelines.emulator.boot import Boot
from pipelines.emulator.timeline import as_datetime

_SERVER = "(APIServer pid=58)"
_CORE = "(EngineCore pid=458)"
_KV_TOKENS_PER_GIB = 7280
_DEFAULT_CAPTURE_SIZE = 512
# The share of the imports' time that is left once their bytecode is kept.
_WITH_BYTECODE = 0.6
_SECONDS_PER_GIB = {"hub": 0.2, "image": 0.35, "volume": 0.9}


def wrapper_line(instant: float, message: str, level: str = "INFO") -> str:
    moment = as_datetime(instant)
    return f"{moment:%Y-%m-%d %H:%M:%S},{moment.microsecond // 1000:03d} {level} root: {message}"


def plan_vllm_boot(boot: Boot, *, must_fail: bool) -> None:
    max_length = boot.setup.number("max-model-len", 4096)
    _start_processes(boot, max_length)
    _load_model(boot)
    init_began = boot.now
    compile_s = 0 if boot.setup.is_eager else _compile(boot)
    profile_s = boot.spend("engine_init_other", boot.draw(0.2))
    _log(boot, "monitor.py:81", f"Initial profiling/warmup run took {profile_s:.2f} s")
    if not boot.setup.number("kv-cache-memory-bytes", 0):
        # This pass only measures memory.
        _capture_graphs(boot, 4)
    boot.spend("engine_init_other", boot.draw(2.5))
    free_gib = -0.42 if must_fail else boot.setup.gpu_memory_gb * 0.93 - boot.setup.weights_gib - 1.9
    _log(boot, "gpu_worker.py:640", f"Available KV cache memory: {free_gib:.2f} GiB")
    n_tokens = int(free_gib * _KV_TOKENS_PER_GIB) // 16 * 16
    if n_tokens < max_length:
        _fail(boot, max_length, free_gib)
        return
    _log(
        boot,
        "kv_cache_utils.py:2395",
        f"GPU KV cache size: {n_tokens:,} tokens, Maximum concurrency for {max_length:,} tokens per "
        f"request: {n_tokens / max_length:.2f}x",
    )
    boot.spend("engine_init_other", boot.draw(3.5))
    _capture_graphs(boot, 5.5)
    boot.spend("engine_init_other", boot.draw(1.6))
    _log(
        boot,
        "core.py:372",
        f"init engine (profile, create kv cache, warmup model) took {boot.now - init_began:.2f} s"
        + (f" (compilation: {compile_s:.2f} s)" if compile_s else ""),
    )
    _start_server(boot)


def _log(boot: Boot, place: str, message: str, process: str = _CORE, level: str = "INFO") -> None:
    boot.say(f"{process} {level} {as_datetime(boot.now):%m-%d %H:%M:%S} [{place}] {message}")


def _start_processes(boot: Boot, max_length: int) -> None:
    setup = boot.setup
    model, version = setup.model, setup.image.engine_version
    flags = [f"--host 127.0.0.1 --port 8000 --max-model-len {max_length} --model {model}"]
    arguments: dict[str, object] = {"host": "127.0.0.1", "model": model, "max_model_len": max_length}
    if setup.is_eager:
        flags.append("--enforce-eager")
        arguments["enforce_eager"] = True
    for name, value in setup.flags.items():
        if name not in ("max-model-len", "enforce-eager"):
            flags.append({"true": f"--{name}", "false": f"--no-{name}"}.get(value, f"--{name} {value}"))
            as_parsed = int(value) if value.isdecimal() else {"true": True, "false": False}.get(value, value)
            arguments[name.replace("-", "_")] = as_parsed
    has_bytecode = boot.finds(setup.env.get("PYTHONPYCACHEPREFIX", ""), f"bytecode/{version}")
    imports = _WITH_BYTECODE if has_bytecode else 1
    if token := setup.env.get("HF_TOKEN"):
        flags.append(f"--hf-token {token}")

    boot.spend(None, boot.draw(1.5))
    boot.say(wrapper_line(boot.now, f"Model pre-flight: {model} is fetchable"))
    boot.say(wrapper_line(boot.now, f"Starting vLLM: vllm serve {' '.join(flags)}"))
    boot.spend("process_start", boot.draw(15.5 * imports))
    for banner in (
        "",
        f" ▄▄ ▄█ █     █     █ ▀▄▀ █  version {version}",
        f"  █▄█▀ █     █     █     █  model   {model}",
        "",
    ):
        _log(boot, "api_utils.py:347", banner, _SERVER)
    _log(boot, "api_utils.py:286", f"non-default args: {arguments}", _SERVER)
    boot.spend("process_start", boot.draw(10))
    _log(boot, "model.py:2030", f"Using max model len {max_length}", _SERVER)
    if setup.is_eager:
        message = "Enforce eager set, disabling torch.compile and CUDAGraphs."
        _log(boot, "vllm.py:1042", message, _SERVER, "WARNING")
    boot.spend("process_start", boot.draw(14 * imports))
    _log(
        boot,
        "core.py:123",
        f"Initializing a V1 LLM engine (v{version}) with config: model='{model}', speculative_config=None, "
        f"tokenizer='{model}', dtype=torch.bfloat16, max_seq_len={max_length}, download_dir=None, "
        f"load_format={setup.flags.get('load-format', 'auto')}, tensor_parallel_size=1, "
        "pipeline_parallel_size=1, quantization=None, "
        f"enforce_eager={setup.is_eager}, kv_cache_dtype=auto, enable_prefix_caching=True",
    )
    boot.spend("process_start", boot.draw(1.3))


def _load_model(boot: Boot) -> None:
    setup, began = boot.setup, boot.now
    _log(boot, "model_runner.py:396", "Loading model from scratch...")
    boot.spend("model_setup", boot.draw(3.2))
    source = boot.weights_source()
    if source == "hub":
        seconds = boot.spend("weights_download", boot.draw_download())
        message = f"Time spent downloading weights for {setup.model}: {seconds:.6f} seconds"
        _log(boot, "weight_utils.py:558", message)
    _log(
        boot,
        "weight_utils.py:895",
        f"Filesystem type for checkpoints: {'FUSE' if source == 'volume' else 'OVERLAY'}. "
        f"Checkpoint size: {setup.weights_gib:.2f} GiB. Available RAM: 62.10 GiB.",
    )
    boot.say("Loading safetensors checkpoint shards:   0% Completed | 0/4 [00:00<?, ?it/s]")
    seconds_per_gib = _SECONDS_PER_GIB[source]
    if source == "volume" and setup.flags.get("safetensors-load-strategy") in ("eager", "prefetch"):
        seconds_per_gib /= 2
    seconds = boot.spend("weights_load", boot.draw(setup.weights_gib * seconds_per_gib, 0.35))
    boot.say(f"Loading safetensors checkpoint shards: 100% Completed | 4/4 {_bar_end(seconds, 4)}")
    _log(boot, "default_loader.py:430", f"Loading weights took {seconds:.2f} seconds")
    boot.spend("model_setup", boot.draw(0.7))
    message = f"Model loading took {setup.weights_gib:.2f} GiB memory and {boot.now - began:.6f} seconds"
    _log(boot, "model_runner.py:428", message)


def _compile(boot: Boot) -> float:
    setup = boot.setup
    root = setup.env.get("VLLM_CACHE_ROOT", "/root/.cache/vllm")
    cache = f"{root}/torch_compile_cache"
    artifact = f"{cache}/torch_aot_compile/5d1c09e7b2/rank_0_0/model"
    boot.spend("engine_init_other", boot.draw(1.1))
    if boot.finds(root, f"{setup.model}/{setup.gpu}/{setup.image.engine_version}"):
        total_s = boot.spend("compile", boot.draw(1.2))
        _log(boot, "decorators.py:313", f"Directly load AOT compilation from path {artifact}")
    else:
        dynamo_s = boot.spend("compile", boot.draw(6))
        message = f"Using cache directory: {cache}/5d1c09e7b2/rank_0_0/backbone for vLLM's torch.compile"
        _log(boot, "backends.py:1094", message)
        _log(boot, "backends.py:1155", f"Dynamo bytecode transform time: {dynamo_s:.2f} s")
        graph_s = boot.spend("compile", boot.draw(16, 0.25))
        _log(boot, "backends.py:393", f"Compiling a graph for compile range (1, 2048) takes {graph_s:.2f} s")
        total_s = dynamo_s + graph_s + boot.spend("compile", boot.draw(4))
        _log(boot, "decorators.py:719", f"saved AOT compiled function to {artifact}")
    _log(boot, "monitor.py:53", f"torch.compile took {total_s:.2f} s in total")
    return total_s


def _capture_graphs(boot: Boot, median_s: float) -> None:
    if boot.setup.is_eager:
        return
    median_s *= (
        min(boot.setup.number("max-cudagraph-capture-size", _DEFAULT_CAPTURE_SIZE) / _DEFAULT_CAPTURE_SIZE, 4)
        ** 0.6
    )
    boot.say("Capturing CUDA graphs (PIECEWISE):   0%|          | 0/51 [00:00<?, ?it/s]")
    seconds = boot.spend("graph_capture", max(1, round(boot.draw(median_s, 0.2))))
    boot.say(f"Capturing CUDA graphs (PIECEWISE): 100%|██████████| 51/51 {_bar_end(seconds, 51)}")
    _log(boot, "model_runner.py:1066", f"Graph capturing finished in {seconds} secs, took 0.31 GiB")


def _bar_end(seconds: float, n_steps: int) -> str:
    return (
        f"[{int(seconds) // 60:02d}:{int(seconds) % 60:02d}<00:00, {n_steps / max(seconds, 0.01):5.2f}it/s]"
    )


def _start_server(boot: Boot) -> None:
    boot.spend("api_server", boot.draw(2.5))
    _log(boot, "entry.py:139", "Starting vLLM server on http://127.0.0.1:8000", _SERVER)
    boot.spend("api_server", boot.draw(0.35))
    boot.say(f"{_SERVER} INFO:     Application startup complete.")
    # The wrapper looks every two seconds.
    boot.spend(None, round(boot.dice.uniform(0.05, 2), 2))
    boot.say(wrapper_line(boot.now, "vLLM is healthy"))
    boot.spend(None, boot.draw(1.6))


def _fail(boot: Boot, max_length: int, free_gib: float) -> None:
    cause = (
        "No available memory for the cache blocks. Try increasing `gpu_memory_utilization`."
        if free_gib <= 0
        else f"To serve at least one request with the model's max seq len ({max_length}), "
        f"({max_length / _KV_TOKENS_PER_GIB:.2f} GiB KV cache is needed, which is larger than the "
        f"available KV cache memory ({free_gib:.2f} GiB)."
    )
    for text in ("EngineCore failed to start.", "Traceback (most recent call last):", f"ValueError: {cause}"):
        _log(boot, "core.py:1231", text, level="ERROR")
    boot.spend(None, boot.draw(2))
    boot.say(f"{_SERVER} RuntimeError: Engine core initialization failed. See root cause above.")
    boot.say(wrapper_line(boot.now, "vLLM serve exited during startup with code 1", "ERROR"))
    boot.failure = "engine"
