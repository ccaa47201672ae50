"""What an image is like. A name with no profile behaves as `DOWNLOADING_IMAGE`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

DOWNLOADING_IMAGE = "runpod/worker-v1-vllm:v2.28.0"
BAKED_IMAGE = "example/vllm-baked:v1"
LEAN_IMAGE = "example/lean-engine:v1"
COMFYUI_IMAGE = "example/comfyui:v1"
HANDLER_IMAGE = "example/handler:v1"


@dataclass(frozen=True)
class Image:
    engine: Literal["vllm", "lean", "comfyui", "handler"] = "vllm"
    engine_version: str = "0.30.0"
    size_gb: float = 12
    cached_chance: float = 0.75  # That a new worker's host has the image already.
    has_weights: bool = False
    concurrency: int = 30
    min_cuda: str = "12.8"
    boot_factor: float = 1  # Stretches every step of the boot, as a slow release would.
    first_job_load_s: float = 0  # The median time that a container's first job spends loading weights.
    job_s: float | None = None  # A job's median time, for a workload that generates no tokens.


_PROFILES = {
    DOWNLOADING_IMAGE: Image(),
    BAKED_IMAGE: Image(size_gb=28, cached_chance=0.25, has_weights=True),
    LEAN_IMAGE: Image("lean", "1.0.0", size_gb=4, cached_chance=0.6, concurrency=1),
    COMFYUI_IMAGE: Image("comfyui", "0.3.70", 22, 0.5, True, 1, first_job_load_s=45, job_s=9),
    HANDLER_IMAGE: Image("handler", "", 9, 0.6, True, 1, first_job_load_s=20, job_s=4),
}


def profile_of(name: str, own: Mapping[str, Image]) -> Image:
    return own.get(name) or _PROFILES.get(name, _PROFILES[DOWNLOADING_IMAGE])
