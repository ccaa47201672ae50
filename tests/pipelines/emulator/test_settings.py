"""What a worker's variables do to its boot."""

import pytest

from pipelines.emulator.boot import Boot, Setup
from pipelines.emulator.dice import Dice
from pipelines.emulator.images import Image
from pipelines.emulator.vllm_boot import plan_vllm_boot
from silver.logs.parse import boots_in


def booted(env, volume=None):
    """Its true phases, and what the parser makes of its log. It leaves its files in `volume`."""
    boot = Boot(Setup(Image(), env, "NVIDIA A40", 48, volume), Dice("same"), 1.8e9)
    plan_vllm_boot(boot, must_fail=False)
    if volume is not None:
        volume |= boot.files_written
    [parsed] = boots_in(text for _, text in boot.lines)
    return boot.phases, parsed.fields


@pytest.mark.parametrize(
    "env",
    [
        {"MAX_CUDAGRAPH_CAPTURE_SIZE": "64"},
        {"CUDA_GRAPH_SIZES": "64"},
        {"LANGUAGE_MODEL_ONLY": "true"},
        {"ENABLE_FLASHINFER_AUTOTUNE": "false"},
    ],
)
def test_a_variable_that_worker_vllm_does_not_read_changes_nothing(env):
    assert booted(env) == booted({})


def test_the_same_flag_works_in_the_extra_arguments():
    phases, parsed = booted({"VLLM_EXTRA_ARGS": "--max-cudagraph-capture-size 64"})
    assert parsed["capture_size"] == 64 and phases["graph_capture"] < booted({})[0]["graph_capture"] / 2


@pytest.mark.parametrize(("name", "downloads_again"), [("HF_HOME", False), ("HUGGINGFACE_HUB_CACHE", True)])
def test_hf_home_alone_does_not_move_the_weights_off_the_volume(name, downloads_again):
    booted({name: "/models"}, volume := set())
    assert ("weights_download" in booted({name: "/models"}, volume)[0]) == downloads_again
