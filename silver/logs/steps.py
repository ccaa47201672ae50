"""The phases of a boot, and the steps beneath them."""

from typing import NamedTuple

PHASES = (
    "setup_script",
    "process_start",
    "weights_download",
    "weights_load",
    "model_setup",
    "compile",
    "graph_capture",
    "engine_init_other",
    "api_server",
    "sdk_checks",
    "unattributed",
)


class StepKind(NamedTuple):
    phase: str
    meaning: str


STEPS = {
    "apt_install": StepKind("setup_script", "apt fetches and installs system packages."),
    "git_clone": StepKind("setup_script", "git clones a repository."),
    "pip_install": StepKind("setup_script", "pip or uv installs Python packages."),
    "install": StepKind("setup_script", "A launcher prepares its environment: packages and repositories."),
    "model_copy": StepKind("setup_script", "The start script copies models from one disk to another."),
    "node_prestartup": StepKind("setup_script", "Custom nodes run their prestartup scripts."),
    "imports": StepKind("process_start", "Python imports the engine and its libraries."),
    "extensions": StepKind("process_start", "Extensions and their scripts are loaded."),
    "model_config": StepKind("process_start", "The model's configuration is fetched and inspected."),
    "engine_spawn": StepKind(
        "process_start", "The tokenizer loads; the engine's process starts and imports."
    ),
    "worker_spawn": StepKind("process_start", "The GPU workers start and import."),
    "distributed_init": StepKind("process_start", "The ranks find each other and set up communication."),
    "device_init": StepKind("process_start", "The model runner is set up on the GPU."),
    "node_import": StepKind("process_start", "The built-in and custom nodes are imported."),
    "handler_start": StepKind(
        "process_start", "The script sees the server answer, and the handler is imported."
    ),
    "process_start_other": StepKind("process_start", "Start-up before the model loads that no line names."),
    "download": StepKind("weights_download", "The weights are downloaded, or found in the cache."),
    "weights_read": StepKind("weights_load", "The weights are read from storage into GPU memory."),
    "model_build": StepKind("model_setup", "The model's layers are built and its files are looked up."),
    "weights_postprocess": StepKind("model_setup", "The loaded weights are repacked for their kernels."),
    "predictor_setup": StepKind("model_setup", "The model's own set-up code runs, and loads its weights."),
    "model_setup_other": StepKind("model_setup", "Model loading that no line names."),
    "dynamo": StepKind("compile", "Dynamo traces the model's Python into a graph."),
    "inductor": StepKind("compile", "Inductor generates kernels for the graph: the compile cache missed."),
    "compile_cache_load": StepKind("compile", "Compiled graphs are loaded from the cache."),
    "compile_artifacts": StepKind("compile", "The rest of compiling, such as saving or loading its result."),
    "xla_compile": StepKind("compile", "XLA compiles the model for one input shape."),
    "graph_estimate": StepKind("graph_capture", "A few graphs are captured to estimate their memory."),
    "graph_capture": StepKind("graph_capture", "A CUDA graph is recorded for each batch size."),
    "encoder_profile": StepKind("engine_init_other", "The multimodal encoder is run on its largest input."),
    "memory_profile": StepKind(
        "engine_init_other", "A dummy batch measures the memory left for the KV cache."
    ),
    "first_run": StepKind(
        "engine_init_other", "The compiled model runs for the first time, building kernels."
    ),
    "kv_allocation": StepKind("engine_init_other", "The KV cache is allocated."),
    "kernel_warmup": StepKind("engine_init_other", "Kernels are built and run ahead of the first request."),
    "autotune": StepKind("engine_init_other", "Kernels are timed to pick the fastest."),
    "final_warmup": StepKind("engine_init_other", "A last dummy batch warms the model and its sampler."),
    "engine_init_other": StepKind("engine_init_other", "Engine initialisation that no line names."),
    "engine_handshake": StepKind("api_server", "The engine reports to the API server that it is up."),
    "frontend_warmup": StepKind("api_server", "The chat template and input processors are loaded."),
    "http_start": StepKind("api_server", "The HTTP server starts."),
    "warmup_request": StepKind("api_server", "The server sends itself a request."),
    "api_server_other": StepKind("api_server", "Start-up of the API server that no line names."),
    "sdk_checks": StepKind("sdk_checks", "The SDK checks the GPU, memory, disk and network."),
    "unattributed": StepKind("unattributed", "No known line says what happened here."),
}


def meaning_of(step: str) -> str:
    return STEPS[step].meaning if step in STEPS else "A marker in coldstart.toml names this step."
