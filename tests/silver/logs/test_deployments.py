"""Boots as supervisors, log drivers and other loggers leave them."""

import json
import re

import pytest

from silver.logs.parse import boots_in, boots_in_files
from tests.silver.logs.given import (
    API,
    SERVER_PHASES,
    WORKER,
    api,
    bare,
    boots_of,
    iso,
    pick,
    server_boot,
    steps_of,
    system,
    text_of,
    vllm,
    wrapper,
)

_LINE = re.compile(r"\((\w+) pid=(\d+)\) INFO(?::| .*?\]) +(.*)")


@pytest.mark.parametrize(
    "write",
    [
        lambda said, n: f"{iso(said)} llm-{n}  | {said.text}",
        lambda said, n: f"llm_server.{n}.x8z7k2@node-1    | {said.text}",
        lambda said, n: f"{said.at:%b %d %H:%M:%S} host docker[9]: llm-{n}  | {said.text}",
    ],
    ids=["compose in CI", "swarm", "compose in journald"],
)
def test_replicas_are_read_apart_inside_another_envelope(write):
    lines = [(said, n) for n in (1, 2) for said in server_boot(7 * n, 40 - n)]
    boots = boots_in(write(*line) for line in sorted(lines, key=lambda line: line[0].at))
    assert [pick(boot, "start_to_ready_s", "model_load_s") for boot in boots] == [(100, 39), (100, 38)]


@pytest.mark.parametrize("is_tagged", [True, False], ids=["through 0.30", "from 0.33"])
def test_json_logging_gives_the_same_phases(is_tagged):
    def write(said):
        if not (line := _LINE.match(said.text)):
            return said.text
        record = {"asctime": f"{said.at:%Y-%m-%d %H:%M:%S},000", "levelname": "INFO", "message": line[3]}
        if is_tagged:
            return f"({line[1]} pid={line[2]}) {json.dumps(record, ensure_ascii=False)}"
        process = {"processName": "MainProcess", "process": int(line[2]), "vllm_process_name": line[1]}
        return json.dumps(record | process)

    [boot] = boots_in(map(write, server_boot()))
    assert boot.phases == SERVER_PHASES
    assert boot.events[0].row.process == API


def test_a_restart_keeps_the_imports_before_its_logo():
    logo_top = vllm(215, "", API)
    lines = [*server_boot(), vllm(200, "Automatically detected platform cuda.", None), logo_top]
    assert [boot["start_to_ready_s"] for boot in boots_of([*lines, *server_boot(215)])] == [100, 115]


def test_the_wrapper_s_clock_is_found_behind_an_unknown_prefix():
    [boot] = boots_of([wrapper(-10, "Starting vLLM: vllm serve x"), *server_boot()], "unknown prefix")
    assert boot["start_to_ready_s"] == 110


def test_a_library_s_dated_lines_do_not_time_a_boot_with_no_clock():
    lines = [said._replace(text=re.sub(r"03-02 \S+ ", "", said.text)) for said in server_boot()]
    lines[18:18] = [wrapper(80, "Autotuning process starts"), wrapper(81, "Autotuning process ends")]
    [boot] = boots_of(lines)
    assert (boot["observed_s"], boot.phases["weights_download"]) == (None, 25)


@pytest.mark.parametrize(
    "last_words", ["Killed", "/start.sh: line 4:  12 Killed     vllm serve", "Bus error (core dumped)"]
)
def test_a_process_that_dies_with_no_traceback_has_failed(last_words):
    [boot] = boots_of([*server_boot()[:12], bare(54, last_words)])
    assert pick(boot, "outcome", "failure_cause") == ("failed", "engine_died")


def test_a_crash_while_importing_is_a_failed_boot():
    [boot] = boots_in(
        "Traceback (most recent call last):\n"
        "    from vllm.entrypoints.cli.main import main\n"
        "ImportError: libcuda.so.1: cannot open shared object file\n"
    )
    assert pick(boot, "engine", "outcome", "failure_cause") == ("vllm", "failed", "no_gpu")


@pytest.mark.parametrize(("counts", "is_loop"), [((0, 1, 2), True), ((0, 0, 0), False)])
def test_the_poller_s_count_tells_repeats_in_one_second_from_copies(counts, is_loop):
    start = system(1, "start container for acme/worker:1: begin")
    assert bool(boots_in(api(start, worker_id=WORKER, n=n) for n in counts)) == is_loop


def test_a_quiet_llama_cpp_log_has_its_start_and_its_load():
    [boot] = boots_in(
        "0.00.000.000 I log_info: verbosity = 3\n"
        "0.01.000.000 I srv          main: loading model\n"
        "0.09.000.000 W common_init_from_params: warming up the model with an empty run\n"
        "0.11.000.000 I srv    load_model: initializing slots, n_slots = 4\n"
        "0.12.000.000 I srv          main: model loaded\n"
    )
    assert boot["start_to_ready_s"] == 12
    assert steps_of(boot) == {"imports": 1, "weights_read": 8, "final_warmup": 2, "http_start": 1}


def test_sglang_s_rarer_captures_are_counted():
    said = (
        (0, "Capture Frozen-KV MTP draft cuda graph begin."),
        (3, "Capture Frozen-KV MTP draft cuda graph end."),
        (3, "Capture single-CG draft extend begin. This can take several minutes."),
        (8, "Capture single-CG draft extend end. elapsed=5.00 s, mem usage=0.10 GB"),
    )
    [boot] = boots_in(text_of(bare(t, f"[2026-03-02 10:00:0{t}] {text}") for t, text in said))
    assert (boot["graph_capture_s"], boot.phases) == (5, {"graph_capture": 8})


@pytest.mark.parametrize(
    ("write", "line"),
    [
        (json.dumps, 1),
        (lambda records: json.dumps(records, indent=2), 2),
        (lambda records: "\n".join(json.dumps(record, indent=2) for record in records), 1),
    ],
    ids=["array", "indented array", "indented records"],
)
def test_records_need_not_be_one_to_a_line(write, line):
    [boot] = boots_in(write([json.loads(api(said)) for said in server_boot()]))
    assert (boot.phases, boot["source_line"]) == (SERVER_PHASES, line)


def test_no_break_spaces_from_a_web_page_are_spaces():
    [boot] = boots_in(text_of(server_boot()).replace(" ", "\u00a0"))
    assert boot.phases == SERVER_PHASES


def test_a_clock_in_an_impossible_year_gives_way_to_the_stamp():
    launch = bare(-10, "0001-01-01 00:00:00,000 INFO root: Starting vLLM: vllm serve x")
    [boot] = boots_of([launch, *server_boot()], "docker -t")
    assert boot["start_to_ready_s"] == 110


def test_a_tgi_boot_with_and_without_stamps_is_one_boot():
    lines = [
        bare(0, "2026-03-02T10:00:00.000000Z  INFO text_generation_launcher: Args {"),
        bare(1, "2026-03-02T10:00:01.000000Z  INFO text_generation_launcher: Starting shard rank=0"),
        bare(9, "2026-03-02T10:00:09.000000Z  INFO text_generation_router::server: Connected"),
    ]
    files = [(envelope, [text_of(lines, envelope).encode()]) for envelope in ("bare", "cri")]
    assert [boot["start_to_ready_s"] for boot in boots_in_files(files)] == [9]
