"""Imports, installs, nodes, kernels and first jobs. Each case is an endpoint, and they share one run."""

import pytest

from tests.gold.advice.given import advice_on, boot, config, pick

COMFYUI = {"engine": "comfyui", "wrapper": "worker-comfyui", "engine_version": "0.3.68"}
WARMING = {"kernel_warmup": 50.0, "first_run": 30.0}
NODES = [("node_prestartup", "Slow", 6.0), ("node_import", "Slow", 3.0), ("node_import", "Other", 7.0)]

# A boot's steps and facts; then the remedy, the time at stake, and words of the setting.
CASES = {
    "imports": ({"imports": 15.0, "engine_spawn": 15.0}, {}, ("python_imports", 30, "compileall")),
    "quick imports": ({"imports": 15.0}, {}, None),
    "one GPU": ({"worker_spawn": 12.0}, {"executor_backend": "mp"}, ("worker_process", 12, "_BACKEND=uni")),
    "two GPUs": ({"worker_spawn": 12.0}, {"executor_backend": "mp", "tensor_parallel_size": 2}, None),
    "cache load": ({"compile_cache_load": 214.0}, {}, ("slow_cache_load", 214, "local disk")),
    "kernels": (WARMING, {}, ("kernel_cache", 80, "TRITON_CACHE_DIR=/runpod-volume/triton")),
    "TPU": (WARMING, {"device": "tpu"}, ("kernel_cache", 80, "VLLM_XLA_CACHE_PATH")),
    "DeepGEMM": (WARMING, {"uses_deep_gemm": True}, ("kernel_cache", 80, "VLLM_CACHE_ROOT")),
    "installs": ({"pip_install": 20.0, "git_clone": 5.0}, COMFYUI, ("start_installs", 25, "Dockerfile")),
    "node": ({}, COMFYUI | {"items": NODES}, ("slow_node", 9, "Remove Slow,")),
    "job reads": ({}, COMFYUI | {"first_job_loading_s": 30.0}, ("first_job_loading", 30, "host's own disk")),
    "job downloads": (
        {},
        COMFYUI | {"first_job_loading_s": 30.0, "items": [("download", "a.pt", 25.0)]},
        ("first_job_loading", 30, "that the first job downloads"),
    ),
    "script downloads": ({"download": 80.0}, COMFYUI, ("weights_download", 80, "Bake the weights")),
}


@pytest.fixture(scope="module")
def advice():
    rows = advice_on(*(boot(steps, endpoint_id=name, **facts) for name, (steps, facts, _) in CASES.items()))
    return {name: [row for row in rows if row["endpoint_id"] == name] for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_a_slow_step_gets_its_remedy(advice, name):
    if (expected := CASES[name][2]) is None:
        assert advice[name] == []
    else:
        [row] = advice[name]
        assert pick(row, "remedy", "saving_s") == expected[:2] and expected[2] in row["setting"]


def test_only_a_boot_that_used_deep_gemm_is_told_of_it(advice):
    assert [name for name, rows in advice.items() if "DEEP_GEMM" in str(rows)] == ["DeepGEMM"]


def test_bytecode_that_is_already_kept_is_not_advised():
    assert advice_on(boot({"imports": 30.0}), config(env='{"PYTHONPYCACHEPREFIX": "/runpod-volume/p"}')) == []
