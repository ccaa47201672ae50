"""Containers that print less, or otherwise, than the usual images do."""

import re

import pytest

from dashboards.explain.account import account_of
from silver.logs.parse import boots_in
from tests.silver.logs.given import (
    BANNER,
    bar,
    bare,
    boots_of,
    comfyui_life,
    crash,
    handler_life,
    pick,
    sdk,
    steps_of,
    text_of,
)

CUDA = bare(0, "== CUDA ==")


def dies_importing(t, file="/app/handler.py", error="ImportError: cannot import name 'x'"):
    said = (
        "Traceback (most recent call last):",
        f'  File "{file}", line 3, in <module>',
        "    import x",
        error,
    )
    return [bare(t, text) for text in said]


def outcomes(lines, envelope="docker -t"):
    return [pick(boot, "engine", "outcome", "failure_cause") for boot in boots_of(lines, envelope)]


@pytest.mark.parametrize("envelope", ["docker -t", "table", "table in brackets", "bare"])
@pytest.mark.parametrize(
    ("life", "engine"),
    [
        (lambda t: [bare(t, "Reading config"), *dies_importing(t + 8)], "handler"),
        (lambda t: [bar(t, "Loading pipeline components...", 9), *dies_importing(t + 8)], "handler"),
        (lambda t: [*crash(t), bare(t + 1, "worker exited with exit code 1")], "handler"),
        (lambda t: dies_importing(t, "/workspace/ComfyUI/main.py"), "comfyui"),
    ],
)
def test_a_crash_loop_with_no_banner(life, engine, envelope):
    lines = [line for t in (0, 100, 200) for line in life(t)]
    assert outcomes(lines, envelope) == [(engine, "failed", "exception")] * 3
    assert all(boot["is_start_missing"] for boot in boots_of(lines, envelope))


def test_a_good_start_after_a_crash_does_not_take_its_time():
    lines = [bare(0, "Reading config"), *dies_importing(8), bare(100, "Reading config"), bare(120, BANNER)]
    boots = boots_of(lines, "docker -t")
    assert [pick(boot, "outcome", "start_to_ready_s") for boot in boots] == [("failed", None), ("ready", 20)]


@pytest.mark.parametrize(
    "lines",
    [
        dies_importing(0, "/var/task/handler.py"),
        [bare(t, "worker exited with exit code 1") for t in (0, 900)],
        dies_importing(0, "/usr/lib/python3/site-packages/web/handler.py"),
        [sdk(0, "Finished.", "a"), *dies_importing(5), bare(9, "worker exited with exit code 1")],
    ],
)
def test_other_deaths_are_no_boot(lines):
    assert outcomes(lines) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("requests.exceptions.ReadTimeout: HTTPSConnectionPool(host='a.example', port=443)", "exception"),
        ("pkg_resources.DistributionNotFound: The 'x' distribution was not found", "exception"),
        ("onnxruntime.capi.state.NoSuchFile: [ONNXRuntimeError] : 3 : NO_SUCHFILE", "exception"),
        ("subprocess.TimeoutExpired: Command 'x' timed out after 9 seconds", "exception"),
        ("Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so}", "missing_library"),
        (
            "Could not load library libcudnn_ops.so.8. Error: libcudnn_ops.so.8: cannot open",
            "missing_library",
        ),
        ("Could not load library libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open", None),
        ("/bin/bash: /start.sh: No such file or directory", "script_failed"),
        ("/entry.sh: /start.sh: /bin/bash^M: bad interpreter: No such file or directory", "script_failed"),
        ("/start.sh: line 9: syntax error: unexpected end of file", "script_failed"),
        ("python: error while loading shared libraries: libpython3.so: cannot open", "script_failed"),
        ("fatal: could not read Username for 'https://git.example': No such device", "script_failed"),
        ("ERROR: Could not open requirements file: [Errno 2] No such file", "script_failed"),
        ("ls: cannot access '/runpod-volume': No such file or directory", None),
    ],
)
def test_last_words(line, cause):
    assert outcomes([CUDA, bare(9, line)]) == [("handler", "failed" if cause else "incomplete", cause)]


def test_a_missing_cudnn_ends_the_first_job():
    lines = [
        CUDA,
        bare(5, BANNER),
        sdk(6, "Started.", "a"),
        bare(8, "Unable to load any of {libcudnn_ops.so}"),
    ]
    [boot] = boots_of(lines, "docker -t")
    assert pick(boot, "outcome", "crash_cause", "ready_to_crash_s") == ("ready", "missing_library", 3)


@pytest.mark.parametrize(
    "tag",
    [
        "[ComfyUI] ",
        "INFO:root:",
        "- root - INFO - ",
        "ComfyUI stdout: ",
        "100%|█| 9/9 [00:03<00:00, 3.0it/s]",
    ],
)
def test_comfyui_s_lines_may_be_relayed_or_follow_a_bar(tag):
    lines = comfyui_life()[2:15] + comfyui_life()[17:]
    [boot] = boots_of([line._replace(text=tag + line.text) for line in lines], "docker -t")
    assert pick(boot, "start_to_ready_s", "first_job_s", "later_job_s") == (28, 45, 15)
    assert [item.name for item in boot.items] == ["ComfyUI-Manager", "broken-node", "slow node", "Flux"]


@pytest.mark.parametrize("text", ["Starting ComfyUI RunPod Handler", "Starting ComfyUI workflow 12"])
def test_what_a_handler_starts_under_comfyui_s_name_is_no_restart(text):
    lines = sorted([*comfyui_life(), bare(32, text), bare(99, text)], key=lambda line: line.at)
    [boot] = boots_of(lines, "docker -t")
    assert pick(boot, "start_to_ready_s", "later_job_s") == (33, 15)


def test_comfyui_with_its_ready_line_silenced_is_ready_if_it_works():
    [boot] = boots_of(comfyui_life()[2:14] + comfyui_life()[17:], "docker -t")
    assert pick(boot, "start_to_ready_s", "first_job_s") == (27, 45)


def test_comfyui_may_die_beside_its_handler_before_it_says_anything():
    script = [bare(0, f"worker-comfyui: Starting {name}") for name in ("ComfyUI", "RunPod Handler")]
    [boot] = boots_of([*script, bare(2, BANNER), *crash(5, "RuntimeError: CUDA unknown error")], "docker -t")
    assert pick(boot, "engine", "outcome", "failure_cause") == ("comfyui", "failed", "no_gpu")
    assert "sdk_checks" not in boot.phases


@pytest.mark.parametrize(
    ("line", "engine"),
    [
        ("* Running on local URL:  http://0.0.0.0:7860", "handler"),
        ("Running on local URL:  http://0.0.0.0:7860", "handler"),
        ("Not running in Kubernetes: disabling probe helpers.", "cog"),
    ],
)
def test_other_ready_lines(line, engine):
    [boot] = boots_of([CUDA, bare(30, line)], "docker -t")
    assert pick(boot, "engine", "start_to_ready_s") == (engine, 30)


def test_aria2_s_download():
    said = {2: "Downloading 1 item(s)", 12: "Download complete: /models/a.safetensors"}
    lines = [bare(t, f"03/02 10:00:{t:02d} [\x1b[1;32mNOTICE\x1b[0m] {text}") for t, text in said.items()]
    [boot] = boots_of([CUDA, *lines, bare(15, BANNER)], "docker -t")
    assert steps_of(boot) == {"unattributed": 5, "download": 10}


BLOCK = "```\nStarting server\nTo see the GUI go to: http://127.0.0.1:8188\n```"


@pytest.mark.parametrize(
    ("text", "n_boots"),
    [
        ("Starting ComfyUI on a pod is easy.\nStarting RunPod worker development requires Docker.", 0),
        ("## Starting ComfyUI\nRun the script.", 0),
        (f"Usage\n-----\nYou should see:\n{BLOCK}", 0),
        (f"<div align=center>\n\n[![CI](a)](b)\n# My worker\n{BLOCK}", 0),
        (f"#!/bin/bash\ncat <<END\n{BANNER}\nEND", 0),
        (f"# ComfyUI Error Report\n## Logs\n{BLOCK}", 1),
        (f"### Describe the bug\n{BLOCK}", 1),
    ],
)
def test_a_document_quotes_a_boot_and_a_bug_report_holds_one(text, n_boots):
    assert len(boots_of([bare(0, text)])) == n_boots


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ("WeightsMissing: no /models/x", "failed"),
        ("StopIteration", "failed"),
        ("ConnectionRefusedError: [Errno 111] Connection refused", "failed"),
        ("UserWarning: an old build", "incomplete"),
        ("carrying on", "incomplete"),
    ],
)
def test_a_traceback_ends_a_boot_whatever_its_exception_is_called(last, outcome):
    lines = [CUDA, *dies_importing(5, error=last), bare(20, "== CUDA =="), *dies_importing(25, error=last)]
    message = last if outcome == "failed" else None
    boots = boots_of(lines, "docker -t")
    assert [pick(boot, "outcome", "failure_message") for boot in boots] == 2 * [(outcome, message)]


def test_a_name_with_no_traceback_is_no_exception():
    assert outcomes([CUDA, bare(5, "Device: cuda")]) == [("handler", "incomplete", None)]


def test_a_service_that_imports_a_handler_module_is_no_worker():
    head, *rest = dies_importing(0)
    outer = [bare(0, '  File "/app/bot.py", line 1, in <module>'), bare(0, "    import handler")]
    assert outcomes([head, *outer, *rest]) == []


def test_comfyui_s_own_error_is_the_cause_though_its_handler_dies_later():
    lines = [
        CUDA,
        bare(1, "Starting ComfyUI"),
        *dies_importing(9, "/comfyui/main.py", "AttributeError: no such node"),
        bare(59, "Starting RunPod Handler..."),
        *dies_importing(60, "/rp_handler.py"),
    ]
    [boot] = boots_of(lines, "docker -t")
    assert pick(boot, "failure_message", "observed_s") == ("AttributeError: no such node", 60)
    assert account_of(boot).sections[0].entries[-1][1].endswith("ImportError: cannot import name 'x'")


@pytest.mark.parametrize(
    ("tag", "worker"),
    [("[INFO] ", None), ("[stderr] ", None), ("| info | abcdefgh123456 | ", "abcdefgh123456")],
)
def test_what_an_exporter_puts_after_an_iso_stamp_hides_nothing(tag, worker):
    lines = [CUDA, *dies_importing(5), *handler_life(100)]
    text = re.sub(r"(?m)^(\S+Z )", rf"\g<1>{tag}", text_of(lines, "docker -t"))
    assert [pick(b, "outcome", "observed_s", "first_job_s", "worker_id") for b in boots_in(text)] == [
        ("failed", 5, None, worker),
        ("ready", 60, 40, worker),
    ]
