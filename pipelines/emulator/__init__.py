"""A simulated Runpod account behind a real HTTP server, for the demo, rehearsals and tests."""

from pipelines.emulator.emulator import Emulator
from pipelines.emulator.images import (
    BAKED_IMAGE,
    COMFYUI_IMAGE,
    DOWNLOADING_IMAGE,
    HANDLER_IMAGE,
    LEAN_IMAGE,
    Image,
)
from pipelines.emulator.remote_clock import RemoteClock
from pipelines.emulator.rules import Rules

__all__ = [
    "BAKED_IMAGE",
    "COMFYUI_IMAGE",
    "DOWNLOADING_IMAGE",
    "HANDLER_IMAGE",
    "LEAN_IMAGE",
    "Emulator",
    "Image",
    "RemoteClock",
    "Rules",
]
