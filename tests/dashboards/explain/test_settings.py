"""The settings and warnings that an account shows must fit its boot."""

import pytest

from dashboards.explain.account import account_of
from silver.logs.boot import unknown_fields
from silver.logs.engines.vllm_settings import SETTINGS
from silver.logs.settings import fitting
from tests.silver.logs.given import API, banner, boots_in, engine, ready, server_boot, text_of, vllm


def sections_of(lines):
    [boot] = boots_in(text_of(sorted(lines, key=lambda said: said.at)).splitlines())
    account = account_of(boot)
    return account, {section.title: dict(section.entries) for section in account.sections}


@pytest.mark.parametrize(
    ("step", "facts", "named", "unnamed"),
    [
        ("kernel_warmup", {"device": "tpu"}, "VLLM_XLA_CACHE_PATH", "DEEP_GEMM"),
        ("kernel_warmup", {"device": "cuda"}, "~/.triton", "DEEP_GEMM"),
        ("kernel_warmup", {"uses_deep_gemm": True}, "VLLM_DEEP_GEMM_WARMUP=skip", "XLA"),
        ("graph_capture", {"engine_version": "0.9.2"}, "--cuda-graph-sizes", "--max-cudagraph"),
        ("graph_capture", {"engine_version": "0.13.0"}, "--max-cudagraph", "--cuda-graph-sizes"),
        ("dynamo", {"compile_cache_state": "hit"}, "--enforce-eager", "VLLM_CACHE_ROOT"),
        ("model_config", {"model": "/models/a"}, "VLLM_CACHE_ROOT", "HF_HUB_OFFLINE"),
        ("weights_read", {"ram_gib": 20, "checkpoint_gib": 70}, "--load-format", "prefetch"),
    ],
)
def test_a_setting_fits_the_version_and_the_hardware(step, facts, named, unnamed):
    shown = " ".join(fitting(SETTINGS[step], unknown_fields() | {"engine_version": "0.30.0"} | facts))
    assert named in shown and unnamed not in shown


def test_the_context_length_is_governed_by_its_own_flag():
    account, _ = sections_of([banner(0), vllm(5, "Using max model len 4096", API), engine(9), *ready(20)])
    [line] = [line for line in account.annotations if "max model len" in line.text]
    assert line.setting == "--max-model-len"


def test_a_longest_phase_with_no_setting_says_so():
    _, sections = sections_of([banner(0), engine(1), *ready(200)])
    assert sections["Longest phase"]["governed by"] == "No setting is known to shorten it."


def test_a_warning_that_bears_on_no_cold_start_is_only_annotated():
    warning = vllm(95, "Default sampling parameters have been overridden by the model", API, "WARNING")
    account, sections = sections_of([*server_boot(), warning])
    assert "sampling" not in str(sections)
    assert [line for line in account.annotations if "sampling defaults" in line.meaning]


def test_the_facts_of_a_slow_cache_load_agree_with_the_waterfall():
    account, sections = sections_of(
        [
            banner(0, "0.10.0"),
            engine(5, "0.10.0"),
            vllm(30, "Dynamo bytecode transform time: 20.00 s"),
            vllm(230, "Directly load the compiled graph(s) for dynamic shape from the cache, took 200.000 s"),
            vllm(230, "torch.compile takes 20.00 s in total"),
            *ready(240),
        ]
    )
    assert [row.seconds for row in account.phases if row.phase == "compile"] == [220]
    assert sections["Facts"]["compile"] == (
        "220.0 s, cache hit, Dynamo 20.0 s, cache load 200.0 s, "
        "printed total 20.0 s (it leaves out the cache load)"
    )
