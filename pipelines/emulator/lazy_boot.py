"""Boots and jobs of workloads that are ready at once and load their weights in their first job."""

from pipelines.emulator.boot import Boot
from pipelines.emulator.images import Image

# Lines of one job, each with its seconds since the job began.
JobLines = list[tuple[float, str]]

_NODES = "/comfyui/custom_nodes"
_NODE_IMPORTS_S = {"websocket_image_save.py": 0.01, "example-video-nodes": 0.6, "example-face-nodes": 3.0}


def plan_comfyui_boot(boot: Boot, *, must_fail: bool) -> None:
    _start_container(boot)
    boot.say("worker-comfyui: Starting ComfyUI")
    boot.spend("imports", boot.draw(2.5))
    boot.say(
        f"Total VRAM {boot.setup.gpu_memory_gb * 1024} MB, total RAM 64000 MB", "pytorch version: 2.9.0+cu128"
    )
    boot.spend("imports", boot.draw(3))
    if must_fail:
        _die(boot, "/comfyui/main.py", "ModuleNotFoundError: No module named 'torchsde'")
        return
    boot.say(f"ComfyUI version: {boot.setup.image.engine_version}", "[Prompt Server] web root: /comfyui/web")
    nodes = {name: boot.spend("node_import", boot.draw(seconds)) for name, seconds in _NODE_IMPORTS_S.items()}
    boot.say("Import times for custom nodes:")
    boot.say(*(f"{seconds:6.1f} seconds: {_NODES}/{name}" for name, seconds in nodes.items()))
    boot.spend("http_start", boot.draw(0.3))
    boot.say("Starting server", "To see the GUI go to: http://127.0.0.1:8188")
    boot.spend("handler_start", boot.draw(1.2))


def plan_handler_boot(boot: Boot, *, must_fail: bool) -> None:
    _start_container(boot)
    boot.spend("imports", boot.draw(7))
    if must_fail:
        _die(boot, "/app/handler.py", "KeyError: 'MODEL_PATH'")
        return
    boot.say("handler: imports done")
    boot.spend("handler_start", boot.draw(0.4))


def job_lines(image: Image, load_s: float, total_s: float) -> JobLines:
    """`load_s` is 0 for all but a container's first job."""
    if image.engine == "comfyui":
        loading = [(0.05, "Requested to load Flux"), (load_s, "loaded completely 21000.0 11350.1 True")]
        ending = (total_s - 0.001, f"Prompt executed in {total_s:.2f} seconds")
        return [(0.001, "got prompt"), *(loading if load_s else ()), ending]
    minutes, seconds = divmod(int(load_s), 60)
    bar = f"100%|██████████| 7/7 [{minutes:02}:{seconds:02}<00:00, {load_s / 7:.2f}s/it]"
    return [(load_s, f"Loading pipeline components...: {bar}")] if load_s else []


def _start_container(boot: Boot) -> None:
    boot.spend(None, boot.draw(0.3))
    boot.say("==========", "== CUDA ==", "==========", "CUDA Version 12.8.1")


def _die(boot: Boot, path: str, error: str) -> None:
    boot.say("Traceback (most recent call last):", f'  File "{path}", line 12, in <module>', error)
    boot.failure = "engine"
