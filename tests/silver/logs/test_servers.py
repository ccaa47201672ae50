"""Triton, TensorRT-LLM, TEI, Cog and A1111."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silver.logs.parse import boots_in
from tests.silver.logs.given import at, bare, boots_of, pick, server_boot, steps_of, system, text_of, vllm
from tests.silver.logs.servers import (
    BOOTS,
    STARTUP_TIME,
    a1111_boot,
    cog_boot,
    glog,
    rust_json,
    structlog,
    tei_boot,
    tensorrt_boot,
    triton_boot,
    trt,
)
from tests.silver.logs.test_properties import assert_phases_add_up

SDK_BANNER = "--- Starting Serverless Worker |  Version 1.8.1 ---"
TRACEBACK = "Traceback (most recent call last):"
EVERY_LINE = [line for n, boot in enumerate(BOOTS.values()) for line in boot(1000 * n)]
envelopes = st.sampled_from(["bare", "docker -t", "api", "table", "compose", "cri"])


def items_of(boot):
    return {item.name: item.seconds for item in boot.items}


@pytest.mark.parametrize("envelope", ["bare", "crlf", "docker -t", "api", "compose", "cri", "console"])
@pytest.mark.parametrize("engine", BOOTS)
def test_each_is_timed_alike_in_any_envelope_and_a_restart_is_another_boot(engine, envelope):
    boots = boots_of([*BOOTS[engine](), *BOOTS[engine](5000)], envelope)
    assert [pick(boot, "engine", "outcome", "start_to_ready_s") for boot in boots] == [
        (engine, "ready", 60)
    ] * 2


@given(envelopes, st.lists(st.sampled_from(EVERY_LINE), max_size=30))
def test_any_of_their_lines_in_any_order_add_up(envelope, lines):
    assert_phases_add_up(boots_of(lines, envelope))


@given(envelopes, st.sampled_from(sorted(BOOTS)), st.floats(0, 1), st.floats(0, 1))
def test_their_logs_can_be_cut_anywhere(envelope, engine, start, end):
    text = text_of(BOOTS[engine](), envelope)
    boots = boots_in(text[int(min(start, end) * len(text)) : int(max(start, end) * len(text))])
    # What is left of the first line's prefix can pass for another sender's.
    assert sum(boot.events[-1].row.source_line > 1 for boot in boots) <= 1
    assert_phases_add_up(boots)


@pytest.mark.parametrize("quote", ['"', ""])
def test_triton_times_each_model_and_counts_their_overlap_once(quote):
    [boot] = boots_of(triton_boot(quote=quote))
    assert boot.phases == {"process_start": 2, "weights_load": 57, "api_server": 1}
    assert items_of(boot) == {"small": 5, "large": 57}
    assert pick(boot, "engine_version", "start_to_weights_loaded_s") == ("2.49.0", 59)


def test_triton_with_no_http_is_ready_for_grpc():
    [boot] = boots_of(triton_boot()[:-1])
    assert boot["start_to_ready_s"] == 60


@pytest.mark.parametrize(
    ("reason", "cause"),
    [("Internal: no such operator", "model_load_failed"), ("CUDA out of memory", "gpu_out_of_memory")],
)
def test_triton_fails_with_its_model_though_others_go_on_loading(reason, cause):
    lines = triton_boot()
    failed = glog(5, f"\"failed to load 'large' version 1: {reason}\"", "E")
    gave_up = bare(40, "error: creating server: Internal - failed to load all models")
    [boot] = boots_of([*lines[:3], failed, lines[3], gave_up])
    assert pick(boot, "engine", "outcome", "failure_cause") == ("triton", "failed", cause)


def test_an_engine_inside_triton_is_part_of_its_boot():
    lines = triton_boot()
    late = [glog(120, "successfully loaded 'large'"), glog(121, "Started HTTPService at 0.0.0.0:8000")]
    [boot] = boots_of([*lines[:3], *server_boot(10)[3:20], *late])
    assert pick(boot, "engine", "engine_version", "start_to_ready_s") == ("triton", None, 121)
    assert pick(boot, "model", "compile_s") == ("acme/tiny-8b", 20)


def test_tensorrt_llm():
    [boot] = boots_of(tensorrt_boot())
    assert pick(boot, "engine_version", "model", "weights_load_s") == ("1.1.0", "acme/m", 28)
    assert steps_of(boot) == {
        "model_config": 2,
        "worker_spawn": 8,
        "model_build": 2,
        "weights_read": 28,
        "engine_init_other": 6,
        "autotune": 4,
        "graph_capture": 10,
    }


def test_tensorrt_llm_as_a_library_is_ready_with_its_workers():
    [boot] = boots_of(tensorrt_boot()[:-2])
    assert boot["start_to_ready_s"] == 60


@pytest.mark.parametrize(("level", "outcome"), [("E", "failed"), ("W", "incomplete")])
def test_tensorrt_llm_s_warning_is_no_failure(level, outcome):
    [boot] = boots_of([*tensorrt_boot()[:6], trt(20, "CUDA out of memory.", level)])
    assert boot["outcome"] == outcome


@pytest.mark.parametrize("lines", [tei_boot(), tei_boot(said=rust_json)])
def test_tei(lines):
    [boot] = boots_of(lines)
    assert pick(boot, "engine", "model", "dtype") == ("tei", "acm*/*m", "Float16")
    assert boot.phases == {
        "process_start": 2,
        "weights_download": 32,
        "weights_load": 16,
        "engine_init_other": 9,
        "api_server": 1,
    }


@pytest.mark.parametrize(
    ("last_lines", "cause"),
    [
        (["Error: Could not download model artifacts"], "model_not_found"),
        (
            [
                "Error: Could not download model artifacts",
                "Caused by:",
                "    0: request error: HTTP status client error (403 Forbidden) for url (https://huggingface.co/m)",
            ],
            "model_gated",
        ),
        (
            [
                "Error: Could not create backend",
                "Caused by:",
                "    Could not start backend: Runtime compute cap 75 is not compatible with compute cap 80",
            ],
            "unsupported_gpu",
        ),
        (["Error: Could not create backend"], "engine_died"),
    ],
)
def test_tei_s_cause_is_beneath_its_error(last_lines, cause):
    [boot] = boots_of([*tei_boot()[:2], *(bare(5, text) for text in last_lines)])
    assert pick(boot, "engine", "failure_cause") == ("tei", cause)


@pytest.mark.parametrize("envelope", ["bare", "docker -t"])
def test_cog_counts_a_download_once_though_two_lines_time_it(envelope):
    [boot] = boots_of(cog_boot(), envelope)
    assert steps_of(boot) == {"download": 40, "predictor_setup": 20}


def test_cog_on_a_worker_runs_from_the_first_line_to_the_handler_s():
    inner = [bare(-8, "tini is starting"), bare(-2, "ComfyUI version: 0.3.1")]
    lines = cog_boot()
    listens = bare(50, "To see the GUI go to: http://127.0.0.1:8188")
    [boot] = boots_of([*inner, *lines[:4], listens, lines[4], bare(62, SDK_BANNER)], "docker -t")
    assert pick(boot, "engine", "engine_version", "start_to_ready_s") == ("cog", None, 70)


def test_cog_s_setup_fails_with_its_traceback():
    died = [bare(9, TRACEBACK), bare(9, "KeyError: 'unet'"), structlog(9, "setup failed")]
    [boot] = boots_of([*cog_boot()[:2], *died])
    assert pick(boot, "engine", "outcome", "failure_message") == ("cog", "failed", "KeyError: 'unet'")


def test_cog_s_rust_server():
    def said(t, text):
        record = {"timestamp": at(t).isoformat(), "level": "INFO", "fields": {"message": text}}
        return json.dumps(record | {"target": "coglet::worker"})

    lines = {0: "coglet 0.23.1 (abc)", 1: "Spawning worker subprocess", 5: "Running setup"}
    [boot] = boots_in(
        [*(said(*line) for line in lines.items()), said(30, "Setup complete, now accepting requests")]
    )
    assert pick(boot, "engine", "engine_version", "start_to_ready_s") == ("cog", "0.23.1", 30)
    assert steps_of(boot)["predictor_setup"] == 25


@pytest.mark.parametrize("envelope", ["bare", "docker -t"])
def test_a1111_s_own_breakdown_gives_its_steps(envelope):
    [boot] = boots_of(a1111_boot(), envelope)
    assert steps_of(boot) == {
        "install": 30,
        "imports": 10,
        "extensions": 12,
        "http_start": 6,
        # The part that is not known, and the second that no part lists.
        "process_start_other": 2,
    }
    assert pick(boot, "engine_version", "model", "model_load_s") == ("1.10.1", "/m/tiny.safetensors", 20)
    assert items_of(boot)["prepare environment"] == 30


def test_a1111_s_breakdown_reaches_back_before_the_log():
    [boot] = boots_of([bare(60, STARTUP_TIME)], "docker -t")
    assert pick(boot, "start_to_ready_s", "started_at") == (60, at(0))


def test_a1111_behind_a_handler_names_the_load_that_the_handler_waited_for():
    lines = [system(-5, "start container for acme/sd:1: begin"), *a1111_boot(), bare(71, SDK_BANNER)]
    [boot] = boots_of(lines, "api")
    assert boot["start_to_ready_s"] == 76
    assert boot.phases["weights_load"] >= 10


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("RuntimeError: Torch is not able to use GPU; add --skip-torch-cuda-test", "no_gpu"),
        ("RuntimeError: Couldn't install clip.", "install_failed"),
    ],
)
def test_a1111_fails_before_it_launches(error, cause):
    [boot] = boots_of([*a1111_boot()[:2], bare(9, TRACEBACK), bare(9, error)])
    assert pick(boot, "engine", "failure_cause") == ("a1111", cause)


@pytest.mark.parametrize(
    "lines",
    [
        [structlog(0, "starting setup", "shop.billing"), structlog(9, "setup succeeded", "shop.billing")],
        [bare(0, "Version: v2.4.0"), bare(0, f"Commit hash: {'a1' * 20}"), bare(3, "Startup time: 3.0s")],
        [glog(0, "Starting the controller"), glog(1, "Ready"), glog(2, "No space left on device", "E")],
        [bare(0, "[TensorRT-LLM] TensorRT LLM version: 1.1.0"), trt(1, "Total time of building all engines")],
        [bare(0, f"Wait for `{STARTUP_TIME}`, or for `Started HTTPService at 0.0.0.0:8000`.")],
    ],
)
@pytest.mark.parametrize("envelope", ["bare", "docker -t"])
def test_like_lines_of_other_programs_are_no_boot(lines, envelope):
    assert boots_of(lines, envelope) == []


def test_a_commit_hash_before_another_engine_changes_nothing():
    lines = [bare(0, f"Commit hash: {'a1' * 20}"), vllm(0, "Automatically detected platform cuda.", None)]
    [boot] = boots_of([*lines, *server_boot(5)])
    assert pick(boot, "engine", "start_to_ready_s") == ("vllm", 105)
