"""What an image is like. A name with no profile behaves as `DOWNLOADING_IMAGE`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

DOWNLOADING_IMAGE = "runpod/worker-v1-vllm:v2.28.0"
BAKED_IMAGE = "example/vllm-baked:v1"
LEAN_IMAGE = "example/lean-engine:v1"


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


_PROFILES = {
    DOWNLOADING_IMAGE: Image(),
    BAKED_IMAGE: Image(size_gb=28, cached_chance=0.25, has_weights=True),
    LEAN_IMAGE: Image("lean", "1.0.0", size_gb=4, cached_chance=0.6, concurrency=1),
}


def profile_of(name: str, own: Mapping[str, Image]) -> Image:
    return own.get(name) or _PROFILES.get(name, _PROFILES[DOWNLOADING_IMAGE])
