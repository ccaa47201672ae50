"""Log markers of worker-comfyui, Runpod's wrapper around ComfyUI, once named runpod-worker-comfy."""

from silver.logs.markers import Failure, Launch, Marker, Vocabulary

_SAYS = r"^(?:worker-comfyui|runpod-worker-comfy)(?::| -) "
_GONE = "ComfyUI did not answer the handler, and the log gives no cause."

# fmt: off
MARKERS = (
    Launch("launch", rf"{_SAYS}Starting ComfyUI\b", step="imports", says="The start script launches ComfyUI.",
        cue="Starting ComfyUI"),
    Launch("handler_launch", rf"{_SAYS}Starting RunPod Handler", cue="Starting RunPod "),
    Marker("gpu_check", rf"{_SAYS}Checking GPU availability", cue="Checking GPU availability"),
    Failure("no_gpu", rf"{_SAYS}GPU is not available", says="No GPU is visible to the container.",
        cue="GPU is not available", kind="cuda_driver", is_final=True),
    Failure("engine_died", rf"{_SAYS}Failed to connect to server at ", says=_GONE,
        cue="Failed to connect to server at ", is_recurring=True, is_specific=False, is_final=True),
    Failure("engine_died", rf"{_SAYS}ComfyUI process has exited", says=_GONE,
        cue="ComfyUI process has exited", is_recurring=True, is_specific=False, is_final=True),
)
# fmt: on

WORKER_COMFYUI = Vocabulary("worker-comfyui", MARKERS, "comfyui", traffic=(" - Status update: ",))
