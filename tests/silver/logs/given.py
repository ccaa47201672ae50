"""Made-up logs with round figures, and the envelopes that platforms put around them."""

import json
import re
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

from silver.logs.parse import boots_in

T0 = datetime(2026, 3, 2, 10, 0, tzinfo=UTC)
WORKER, OTHER_WORKER = "ab12cd34ef56gh", "zy98xw76vu54ts"
API, CORE = "APIServer pid=7", "EngineCore pid=9"
CONFIG = (
    "model='acme/tiny-8b', speculative_config=None, tokenizer='acme/tiny-8b', dtype=torch.bfloat16, "
    "max_seq_len=8192, load_format=auto, tensor_parallel_size=1, pipeline_parallel_size=1, "
    "data_parallel_size=1, quantization=fp8, enforce_eager=False, kv_cache_dtype=fp8_e4m3, "
    "compilation_config={'cudagraph_mode': <CUDAGraphMode.PIECEWISE: 1>}"
)


class Said(NamedTuple):
    at: datetime
    text: str
    source: str = "container"


def at(seconds):
    return T0 + timedelta(seconds=seconds)


def bare(seconds, text):
    return Said(at(seconds), text)


def system(seconds, text):
    return Said(at(seconds), text, "system")


def vllm(seconds, text, tag=CORE, level="INFO"):
    return bare(seconds, f"{f'({tag}) ' if tag else ''}{level} {at(seconds):%m-%d %H:%M:%S} [a.py:1] {text}")


def wrapper(seconds, text, level="INFO"):
    return bare(seconds, f"{at(seconds):%Y-%m-%d %H:%M:%S},000 {level} root: {text}")


def sdk(seconds, text, job=None):
    return bare(seconds, json.dumps({"requestId": job, "message": text, "level": "INFO"}))


def banner(seconds, version="0.30.0", tag=API):
    return vllm(seconds, f" ▄▄ ▄█ █ ▀▄▀ █  version {version}", tag)


def engine(seconds, version="0.30.0", tag=CORE, config=CONFIG):
    return vllm(seconds, f"Initializing a V1 LLM engine (v{version}) with config: {config}", tag)


def initialised(seconds, took, tag=CORE):
    return vllm(seconds, f"init engine (profile, create kv cache, warmup model) took {took} s", tag)


def ready(seconds):
    return [
        vllm(seconds, "Starting vLLM server on http://0.0.0.0:8000", API),
        bare(seconds, f"({API}) INFO:     Application startup complete."),
    ]


def server_boot(t=0, model_load_s=40.0):
    """100 s from the banner to ready."""
    return [
        banner(t),
        vllm(t, "non-default args: {'model': 'acme/tiny-8b'}", API),
        vllm(t + 4, "Resolved architecture: TinyForCausalLM", API),
        engine(t + 10),
        vllm(t + 12, "world_size=1 rank=0 local_rank=0 distributed_init_method=tcp://h:1 backend=nccl"),
        vllm(t + 13, "rank 0 in world size 1 is assigned as DP rank 0"),
        vllm(t + 15, "Starting to load model acme/tiny-8b..."),
        vllm(t + 16, "Using FLASH_ATTN attention backend out of potential backends: ['FLASH_ATTN']."),
        vllm(t + 43, "Time spent downloading weights for acme/tiny-8b: 25.000000 seconds"),
        vllm(
            t + 43, "Filesystem type for checkpoints: NFS4. Checkpoint size: 20.00 GiB. Available RAM: 9 GiB."
        ),
        bare(t + 43, "Loading safetensors checkpoint shards:   0% Completed | 0/4 [00:00<?, ?it/s]"),
        vllm(t + 53, "Loading weights took 10.00 seconds"),
        vllm(t + 55, f"Model loading took 19.5 GiB memory and {model_load_s:.6f} seconds"),
        vllm(t + 61, "Dynamo bytecode transform time: 5.00 s"),
        vllm(t + 73, "Compiling a graph for compile range (1, 2048) takes 12.00 s"),
        vllm(t + 76, "torch.compile took 20.00 s in total"),
        vllm(t + 78, "Available KV cache memory: 2.50 GiB"),
        vllm(
            t + 78,
            "GPU KV cache size: 16,384 tokens, Maximum concurrency for 8,192 tokens per request: 2.00x",
        ),
        vllm(t + 90, "Graph capturing finished in 8 secs, took 0.30 GiB"),
        initialised(t + 92, 37.0),
        vllm(t + 94, "Supported tasks: ['generate']", API),
        *ready(t + 100),
    ]


SERVER_PHASES = {
    "process_start": 15,
    "weights_download": 25,
    "weights_load": 10,
    "model_setup": 5,
    "compile": 20,
    "graph_capture": 8,
    "engine_init_other": 9,
    "api_server": 8,
}


def traffic(t, n=3):
    for job in range(n):
        yield sdk(t + job, "Jobs in queue: 1")
        yield sdk(t + job, f"Jobs in progress: {job + 1}")
        yield bare(t + job, f'({API}) INFO:     127.0.0.1:1 - "POST /v1/completions HTTP/1.1" 200 OK')
        yield sdk(t + job, "Finished.", f"job-{job}")


def worker_life(t=0, model_load_s=40.0):
    """A container from creation to removal. Its boot runs from t + 5 to t + 115."""
    return [
        system(t, "create container acme/worker:1"),
        system(t + 2, "start container for acme/worker:1: begin"),
        wrapper(t + 5, "Starting vLLM: vllm serve --model acme/tiny-8b"),
        *server_boot(t + 15, model_load_s),
        wrapper(t + 116, "vLLM is healthy"),
        bare(t + 117, "--- Starting Serverless Worker |  Version 1.12.0 ---"),
        sdk(t + 119, "All fitness checks passed. (2000.00ms)"),
        *traffic(t + 120),
        system(t + 140, "stop container 0123abcd"),
        system(t + 143, "remove container"),
    ]


BANNER = "--- Starting Serverless Worker |  Version 1.9.0 ---"


def bar(t, name, took):
    return bare(
        t, f"\r{name}:   0%|  | 0/7 [00:00<?, ?it/s]\r{name}: 100%|██| 7/7 [00:{took:02d}<00:00,  1.00s/it]"
    )


def crash(t, error="ModuleNotFoundError: No module named 'x'"):
    said = ("Traceback (most recent call last):", '  File "/app/main.py", line 3, in <module>', error)
    return [bare(t, text) for text in said]


def job(t, took, name):
    return [sdk(t, "Started.", name), sdk(t + took, "Finished.", name)]


def handler_life(t=0):
    """Ready after 60 s. Its first job takes 40 s, of which it loads for 25, and its second 5."""
    started, finished = job(t + 61, 40, f"first-{t}")
    return [
        bare(t, "== CUDA =="),
        bare(t + 1, "Warming up"),
        bare(t + 25, "Imports are done"),
        bar(t + 36, "Fetching 7 files", 10),
        bar(t + 57, "Loading pipeline components...", 20),
        bare(t + 58, BANNER),
        sdk(t + 60, "All fitness checks passed. (2000.00ms)"),
        started,
        bar(t + 90, "Loading checkpoint shards", 25),
        finished,
        *job(t + 110, 5, f"second-{t}"),
    ]


def comfyui_life(t=0):
    """Ready after 33 s. Its first job takes 45 s, of which it loads for 20, and its second 15."""
    said = [
        (0, "== CUDA =="),
        (1, "worker-comfyui: Starting ComfyUI"),
        (2, "** ComfyUI startup time: 2026-03-02 10:00:02.000"),
        (5, "Prestartup times for custom nodes:"),
        (5, "   4.0 seconds: /comfyui/custom_nodes/ComfyUI-Manager"),
        (9, "Total VRAM 24000 MB, total RAM 64000 MB"),
        (15, "ComfyUI version: 0.3.68"),
        (15, "[Prompt Server] web root: /venv/static"),
        (20, "Traceback (most recent call last):"),
        (20, "ModuleNotFoundError: No module named 'cv2'"),
        (
            20,
            "Cannot import /comfyui/custom_nodes/broken-node module for custom nodes: No module named 'cv2'",
        ),
        (29, "Import times for custom nodes:"),
        (29, "   0.5 seconds (IMPORT FAILED): /comfyui/custom_nodes/broken-node"),
        (29, "  12.0 seconds: C:\\ComfyUI\\custom_nodes\\slow node"),
        (30, "To see the GUI go to: http://127.0.0.1:8188"),
        (31, "worker-comfyui: Starting RunPod Handler"),
        (33, BANNER),
        (35, "got prompt"),
        (45, "Requested to load Flux"),
        (65, "loaded completely; 20000.00 MB usable, 11350.07 MB loaded, full load: True"),
        (80, "Prompt executed in 45.00 seconds"),
        (100, "got prompt"),
        (115, "Prompt executed in 15.00 seconds"),
    ]
    return [bare(t + seconds, text) for seconds, text in said]


def iso(said):
    return f"{said.at:%Y-%m-%dT%H:%M:%S}{'' if said.source == 'system' else f'.{said.at:%f}000'}Z"


def api(said, **more):
    return json.dumps({**more, "source": said.source, "line": said.text, "ts": iso(said)})


def polled(said, worker=WORKER):
    return api(said, endpoint_id="ep1", worker_id=worker, n=0)


def table(said, worker=WORKER, late_s=0):
    local = said.at + timedelta(hours=5.5, seconds=late_s)
    return f"{local:%Y-%m-%d %H:%M:%S}.000 | info | {worker} | {said.text}\\n"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _docker(said, text):
    return json.dumps({"log": text, "stream": "stdout", "time": iso(said)}, separators=(",", ":"))


STAMPED = {
    "docker -t": lambda s: f"{iso(s)} {s.text}",
    "console": lambda s: (
        f"{s.at.astimezone(timezone(timedelta(hours=-7))):%a %b %d %Y %H:%M:%S} GMT-0700 (PDT) {s.text}"
    ),
    "table": table,
    "table in brackets": lambda s: re.sub(r"\| info \| (\w+) \|", r"[\1] [info]", table(s), count=1),
    "api": api,
    "polled": polled,
    "sse": lambda s: f"id: {iso(s)}\r\ndata: {api(s)}\r\n\r\n: keep-alive",
    "compose -t": lambda s: f"llm-1  | {iso(s)} {s.text}",
    "kubectl": lambda s: f"[pod/llm-0/server] {iso(s)} {s.text}",
    "cri": lambda s: f"{iso(s)} stdout F {s.text}",
    "cri in parts": lambda s: "{0} stderr P {1}\n{0} stderr F {2}".format(iso(s), *_halves(s.text)),
    "docker json": lambda s: _docker(s, s.text + "\n"),
    "docker json in parts": lambda s: "\n".join(_docker(s, part) for part in _halves(s.text + "\n")),
    "journald iso": lambda s: f"{s.at:%Y-%m-%dT%H:%M:%S}+0000 host vllm[12]: {s.text}",
    "journald json": lambda s: json.dumps(
        {"MESSAGE": s.text, "__REALTIME_TIMESTAMP": f"{s.at.timestamp() * 1e6:.0f}"}
    ),
    "github": lambda s: f"build\tRun the server\t{iso(s)} {s.text}",
    "journald bytes": lambda s: json.dumps(
        {
            "MESSAGE": list(f"\x1b[0m{s.text}".encode()),
            "__REALTIME_TIMESTAMP": f"{s.at.timestamp() * 1e6:.0f}",
        }
    ),
    "gitlab": lambda s: f"{iso(s)} 01O {s.text}",
    "jenkins": lambda s: f"[{iso(s)}] {s.text}",
}
UNSTAMPED = {
    "bare": lambda s: s.text,
    "crlf": lambda s: s.text + "\r",
    "ansi": lambda s: f"\x1b[1;36m{s.text}".replace(") ", ")\x1b[0;0m ", 1).replace(
        "INFO ", "\x1b[32mINFO\x1b[0m "
    ),
    "compose": lambda s: f"llm-1  | {s.text}",
    "journald": lambda s: f"{s.at:%b %d %H:%M:%S} host vllm[12]: {s.text}",
    "docker desktop": lambda s: f"{s.at:%Y-%m-%d %H:%M:%S} {s.text}",
    "slurm": lambda s: f" 0: {s.text}",
    "ray": lambda s: f"\x1b[36m(ServeReplica:llm:Server pid=3, ip=10.0.0.1)\x1b[0m {s.text}",
    "buildkite": lambda s: f"\x1b_bk;t=1772445600000\x07{s.text}",
    "unknown prefix": lambda s: f"<6>app/web.1 :: {s.text}",
    "glued to a bar": lambda s: (
        f"Tuning:  10%|█ | 1/9 [00:01<00:08]\rTuning:  50%|██| 5/9 [00:05<00:04]{s.text}"
    ),
}
ENVELOPES = STAMPED | UNSTAMPED


def text_of(lines, envelope="bare"):
    return "".join(f"{ENVELOPES[envelope](said)}\n" for said in lines)


def boots_of(lines, envelope="bare", **options):
    return boots_in(text_of(lines, envelope), **options)


def pick(boot, *columns):
    return tuple(boot[column] for column in columns)


def steps_of(boot):
    totals = {}
    for step in boot.steps:
        totals[step.step] = round(totals.get(step.step, 0) + step.seconds, 3)
    return totals
