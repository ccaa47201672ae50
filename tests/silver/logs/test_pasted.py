"""A few lines, as people paste them."""

import html

import pytest

from pipelines.explaining import explain
from silver.logs.parse import boots_in
from tests.silver.logs.given import pick, text_of, worker_life
from tests.silver.logs.test_properties import told

MARKUP = {
    "quoted": lambda line: f"> {line}",
    "quoted twice": lambda line: f">> {line}",
    "bold": lambda line: f"**{line}**",
    "bold words": lambda line: line.replace("took 10.00", "**took 10.00**").replace(
        "in 8 secs", "in **8 secs**"
    ),
    "code": lambda line: f"`{line}`",
    "fenced": lambda line: f"```{line}```",
    "indented": lambda line: f"    {line}",
    "html": lambda line: f"<code>{html.escape(line)}</code><br>",
    "escaped": lambda line: line.replace("_", r"\_").replace("[", r"\[").replace("]", r"\]"),
}


@pytest.mark.parametrize("envelope", ["bare", "docker -t", "table"])
@pytest.mark.parametrize("markup", MARKUP)
def test_markup_changes_nothing(markup, envelope):
    lines = text_of(worker_life(), envelope).splitlines()
    assert told(boots_in(map(MARKUP[markup], lines))) == told(boots_in(lines))


@pytest.mark.parametrize("mark", ["", "- ", "1. ", "    "])
def test_a_block_or_a_list_among_prose_is_read_and_lines_keep_their_numbers(mark):
    lines = text_of(worker_life(), "docker -t").splitlines()
    [boot] = boots_in(["It is **slow**:", "```text", *(mark + line for line in lines), "```", "Why?"])
    assert pick(boot, "start_to_ready_s", "image", "source_line") == (110, "acme/worker:1", 5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "ERROR 01-05 10:00:00 engine.py:389] Unexpected error. Error 804: forward compatibility",
            "driver_too_old",
        ),
        (
            "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
            "driver_too_old",
        ),
        ("nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8", "driver_too_old"),
        ("> torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "gpu_out_of_memory"),
        ("CUDA out of memory. Tried to allocate 2 GiB", "gpu_out_of_memory"),
        ("`huggingface_hub.errors.GatedRepoError: 401 Client Error.`", "model_gated"),
        ("[rank0]: RuntimeError: CUDA error: no kernel image is available", "unsupported_gpu"),
        ("ValueError: No available memory for the cache blocks.", "kv_cache_too_small"),
    ],
)
def test_a_known_error_alone_gets_its_cause(line, cause):
    [boot] = boots_in([line])
    assert pick(boot, "outcome", "failure_cause", "is_start_missing") == ("failed", cause, True)


@pytest.mark.parametrize(
    "lines",
    [
        ["Last week we saw CUDA out of memory on two hosts."],
        ["The error that we feared was CUDA out of memory, and it never came."],
        ["| ready | `INFO 03-18 14:05:54 [a.py:1] Loading weights took 3.00 seconds` |"],
        ["On `RuntimeError: CUDA out of memory`, lower the batch."],
        ["OSError: [Errno 28] No space left on device"],
        ['{"requestId": null, "message": "Jobs in progress: 1"}', "RuntimeError: CUDA out of memory."],
        [*["step done"] * 400, "RuntimeError: CUDA out of memory."],
    ],
)
def test_prose_another_service_and_a_program_at_work_hold_no_boot(lines):
    assert boots_in(lines) == []


LOAD = "Model loading took 8.0000 GiB and {} seconds"


def test_lone_load_timers_far_apart_are_two_boots_and_the_slow_one_gets_advice(tmp_path):
    (tmp_path / "a.log").write_text(f"{LOAD.format(50)}\n{LOAD.format(1)}\n", encoding="utf-8")
    slow, quick = explain([str(tmp_path / "a.log")])
    assert (slow["load_gib_per_s"], quick["load_gib_per_s"]) == (0.16, 8)
    assert ([one["remedy"] for one in slow.advice], list(quick.advice)) == (["slow_load"], [])


def test_lone_load_timers_that_are_alike_are_one_boot_s_ranks():
    [boot] = boots_in([LOAD.format(50), LOAD.format(48)])
    assert boot["model_load_s"] == 50
