"""Made-up logs of Triton, TensorRT-LLM, TEI, Cog and A1111, each 60 s from start to ready."""

import json

from tests.silver.logs.given import at, bare

STARTUP_TIME = (
    "Startup time: 60.0s (prepare environment: 30.0s, import torch: 8.0s, import gradio: 2.0s, "
    "odd part: 1.0s, load scripts: 12.0s, create ui: 6.0s)."
)


def glog(t, text, level="I"):
    return bare(t, f"{level}{at(t):%m%d %H:%M:%S.%f} 1 a.cc:1] {text}")


def trt(t, text, level="I"):
    return bare(t, f"[{at(t):%m/%d/%Y-%H:%M:%S}] [TRT-LLM] [{level}] {text}")


def rust(t, target, text, level="INFO"):
    return bare(t, f"{at(t):%Y-%m-%dT%H:%M:%S.%f}Z {level:>5} text_embeddings_{target}: src/a.rs:1: {text}")


def rust_json(t, target, text, level="INFO"):
    record = {"timestamp": at(t).isoformat(), "level": level, "message": text}
    return bare(t, json.dumps(record | {"target": f"text_embeddings_{target}"}))


def structlog(t, text, logger="cog.server.runner"):
    return bare(t, json.dumps({"logger": logger, "timestamp": at(t).isoformat(), "message": text}))


def triton_boot(t=0, quote='"'):
    def said(seconds, text):
        return glog(t + seconds, f"{quote}{text}{quote}")

    return [
        said(0, "Pinned memory pool is created at '0x1' with size 268435456"),
        said(2, "loading: small:1"),
        said(2, "loading: large:1"),
        said(7, "successfully loaded 'small'"),
        said(59, "successfully loaded 'large'"),
        bare(t + 59, "| server_version                   | 2.49.0 |"),
        said(60, "Started GRPCInferenceService at 0.0.0.0:8001"),
        said(60, "Started HTTPService at 0.0.0.0:8000"),
    ]


def tensorrt_boot(t=0):
    version = "[TensorRT-LLM] TensorRT LLM version: 1.1.0"
    return [
        bare(t, version),
        trt(t, "Using LLM with PyTorch backend"),
        trt(t + 2, "rank 0 using MpiPoolSession to spawn MPI processes"),
        bare(t + 9, version),
        trt(t + 10, "ATTENTION RUNTIME FEATURES:  AttentionRuntimeFeatures(chunked_prefill=False)"),
        trt(t + 12, "Use 16.00 GB for model weights."),
        bare(t + 40, "Model init total -- 28.00s"),
        trt(t + 40, "Using Sampler: TorchSampler"),
        trt(t + 41, "[Autotuner] Autotuning process starts ..."),
        trt(t + 45, "[Autotuner] Autotuning process ends"),
        trt(t + 45, "Creating CUDA graph instances for 3 batch sizes."),
        trt(t + 46, "Run generation only CUDA graph warmup for batch size=16, draft_len=0"),
        trt(t + 55, "Run generation only CUDA graph warmup for batch size=1, draft_len=0"),
        bare(t + 60, "model='acme/m' tokenizer=None tokenizer_mode='auto' skip_tokenizer_init=False"),
        trt(t + 60, "get signal from executor worker"),
        bare(t + 60, "INFO:     Waiting for application startup."),
        bare(t + 60, "INFO:     Application startup complete."),
    ]


def tei_boot(t=0, said=rust):
    return [
        said(t, "router", 'Args { model_id: "acm*/*m", revision: None, dtype: Some(Float16) }'),
        said(t + 1, "core::download", "Starting download"),
        said(t + 3, "core::download", "Model artifacts downloaded in 2.0s"),
        said(t + 4, "router", "Starting model backend"),
        said(t + 4, "backend", "Downloading `model.safetensors`"),
        said(t + 34, "backend", "Model weights downloaded in 30.0s"),
        said(t + 35, "backend_candle", "Starting FlashBert model on Cuda(CudaDevice(DeviceId(1)))"),
        said(t + 50, "router", "Warming up model"),
        said(t + 59, "router::http::server", "Starting HTTP server: 0.0.0.0:80"),
        said(t + 60, "router::http::server", "Ready"),
    ]


def cog_boot(t=0):
    return [
        structlog(t, "starting setup"),
        structlog(t, "Application startup complete.", "uvicorn.error"),
        bare(t + 44, "[ Complete ] dest=/src/m size=9 total_elapsed=39.000s"),
        bare(t + 45, "downloading took:  40.0"),
        structlog(t + 60, "setup succeeded"),
    ]


def a1111_boot(t=0):
    return [
        bare(t, "Version: v1.10.1"),
        bare(t, f"Commit hash: {'a1' * 20}"),
        bare(t + 30, "Launching Web UI with arguments: --api"),
        bare(t + 35, "Total VRAM 24000 MB, total RAM 64000 MB"),
        bare(t + 50, "Loading weights [6ce0161689] from /m/tiny.safetensors"),
        bare(t + 59, "Running on local URL:  http://127.0.0.1:7860"),
        bare(t + 60, STARTUP_TIME),
        bare(t + 70, "Model loaded in 20.0s (load weights from disk: 15.0s, apply weights to model: 5.0s)."),
    ]


BOOTS = {
    "triton": triton_boot,
    "tensorrt-llm": tensorrt_boot,
    "tei": tei_boot,
    "cog": cog_boot,
    "a1111": a1111_boot,
}
