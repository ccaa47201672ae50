"""Steps and ready lines that users name in coldstart.toml."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silver.logs.own_markers import OwnMarker
from silver.logs.parse import boots_in, boots_in_files
from silver.logs.scan import LogFile, scan
from tests.silver.logs.given import (
    BANNER,
    at,
    bar,
    bare,
    boots_of,
    crash,
    handler_life,
    job,
    pick,
    server_boot,
    steps_of,
    text_of,
)
from tests.silver.logs.test_properties import HANDLER_LIVES, assert_phases_add_up, envelopes, told

LORA = OwnMarker("load_lora", "weights_load", start="^Loading LoRA (?P<item>\\w+)", end="LoRA (?:is )?loaded")
WARM = OwnMarker("warm_up", "engine_init_other", timer=r"(?i)warm-up took (?P<seconds>[\d.,]+) ?s")
READY = OwnMarker(ready="Model server is up$")
FIRST = OwnMarker(first_line=r"^Booting, pid \d+")
MARKERS = (LORA, WARM, READY)


def life(t=0):
    said = {0: f"Booting, pid {t}", 10: "Loading LoRA ink", 40: "LoRA loaded", 55: "Warm-up took 12.5 s"}
    return [bare(t + seconds, text) for seconds, text in (said | {60: "Model server is up"}).items()]


@pytest.mark.parametrize("envelope", ["docker -t", "api", "table", "cri", "docker json", "console"])
def test_they_make_a_boot_of_a_program_that_shows_no_other_sign(envelope):
    assert boots_of(life(), envelope) == []
    [boot] = boots_of(life(), envelope, markers=MARKERS)
    assert pick(boot, "engine", "start_to_ready_s", "remainder_s") == ("handler", 60, 17.5)
    assert boot.phases == {"weights_load": 30, "engine_init_other": 12.5, "unattributed": 17.5}
    assert [(item.step, item.name, item.seconds) for item in boot.items] == [
        ("load_lora", "ink", 30),
        ("warm_up", "warm_up", 12.5),
    ]
    assert [(silence.seconds, silence.remainder_s) for silence in boot.silences][:2] == [(30, 0), (15, 2.5)]


@pytest.mark.parametrize(
    "logger",
    [
        lambda said: f"{said.at:%Y-%m-%d %H:%M:%S},000 {said.text}",
        lambda said: f"[{said.at:%Y-%m-%d %H:%M:%S}] {said.text}",
        lambda said: json.dumps({"time": said.at.isoformat(), "level": "info", "message": said.text}),
    ],
)
def test_the_program_s_own_clock_serves(logger):
    [boot] = boots_in(map(logger, life()), markers=(*MARKERS, FIRST))
    assert (boot["start_to_ready_s"], steps_of(boot)["load_lora"]) == (60, 30)


def test_with_no_clock_a_timer_holds():
    [boot] = boots_of(life(), markers=MARKERS)
    assert (boot["outcome"], boot["observed_s"], steps_of(boot)) == ("ready", None, {"warm_up": 12.5})


@pytest.mark.parametrize("markers", [MARKERS, (*MARKERS, FIRST)])
def test_restarts_are_told_apart(markers):
    boots = boots_of([*life(), *life(1000), *life(5000)], "docker -t", markers=markers)
    assert [pick(boot, "started_at", "start_to_ready_s") for boot in boots] == [
        (at(t), 60) for t in (0, 1000, 5000)
    ]


def test_a_crash_loop_dies_in_its_step():
    lines = [line for t in (0, 100) for line in (*life(t)[:2], *crash(t + 25))]
    boots = boots_of(lines, "docker -t", markers=(*MARKERS, FIRST))
    assert [(boot["outcome"], steps_of(boot)["load_lora"]) for boot in boots] == [("failed", 15)] * 2


def test_a_known_timer_inside_a_step_keeps_its_time():
    lines = [*life()[:2], bar(25, "Fetching 7 files", 10), *life()[2:]]
    [boot] = boots_of(lines, "docker -t", markers=MARKERS)
    assert (steps_of(boot)["download"], steps_of(boot)["load_lora"]) == (10, 20)


def test_a_known_line_can_bound_a_step():
    imports = OwnMarker("imports", start="== CUDA ==", end="Imports are done")
    [boot] = boots_of(handler_life(), "api", markers=[imports])
    assert (boot["start_to_ready_s"], boot.phases["process_start"]) == (60, 25)


def test_the_ready_line_overrules_the_sdk_s_and_an_engine_s():
    [handler] = boots_of([bare(0, "== CUDA =="), bare(5, BANNER), *life(10)], "api", markers=MARKERS)
    [engine] = boots_of([*server_boot(), *life(100)], "docker -t", markers=MARKERS)
    assert handler["start_to_ready_s"] == 70
    assert pick(engine, "engine", "start_to_ready_s") == ("vllm", 160)
    assert (engine.phases["api_server"], steps_of(engine)["load_lora"]) == (8, 30)


def test_a_step_inside_the_first_job_is_its_loading():
    started, finished = job(10, 50, "a")
    lines = [bare(0, "== CUDA =="), bare(5, BANNER), started, *life(10)[1:3], finished]
    [boot] = boots_of(lines, "api", markers=MARKERS)
    assert pick(boot, "start_to_ready_s", "first_job_s", "first_job_loading_s") == (5, 50, 30)
    assert [(item.name, item.is_in_first_job) for item in boot.items] == [("ink", True)]
    assert boots_of(lines[2:], "api", markers=MARKERS) == []


@pytest.mark.parametrize(
    ("pattern", "text", "seconds"),
    [
        (r"took (?P<ms>\S+) ms", "It took 1,500 ms", 1.5),
        (r"took (?P<minutes>\S+) min", "It took 0,5 min", 30),
        (r'"模型" 用时 (?P<seconds>\d+)', '"模型" 用时 7 秒', 7),
        (r"(?:Loaded|Read) </a> in (?P<seconds>\d+)", "Read </a> in 3", 3),
        (r"took (?P<seconds>\S+)", "It took ages", None),
        (r"took (?P<seconds>\S+)", "It took inf", None),
        (r"took (?P<seconds>\d+)", '    print("It took 3")', None),
        (r"took (\w+\s?)+(?P<seconds>\d)$", f"It took {'a' * 5000}!", None),
    ],
)
def test_what_a_timer_reads(pattern, text, seconds):
    lines = [bare(0, "== CUDA =="), bare(50, text), bare(60, BANNER)]
    [boot] = boots_of(lines, "api", markers=[OwnMarker("mine", "model_setup", timer=pattern)])
    assert steps_of(boot).get("mine") == seconds


def test_a_line_of_every_job_leaves_a_bounded_number_of_events():
    def n_events(n_jobs):
        lines = [*life(), *(bare(100 + n, "Warm-up took 1 s") for n in range(n_jobs))]
        return len(scan(LogFile("a", None, {}, {}), [text_of(lines, "api").encode()], MARKERS))

    assert n_events(200) == n_events(600) < 150


def test_markers_that_match_nothing_change_nothing_and_are_named():
    notes, text = [], text_of(HANDLER_LIVES, "api")
    boots = boots_in_files([("", [text.encode()])], markers=[WARM], on_note=notes.append)
    assert told(boots) == told(boots_in(text))
    assert notes == ["Marker 1 of [[markers]] in coldstart.toml: no line matches its timer."]


@given(envelopes, st.lists(st.sampled_from([*life(), *handler_life(), *server_boot()]), max_size=30))
def test_any_lines_in_any_order_add_up(envelope, lines):
    assert_phases_add_up(boots_of(lines, envelope, markers=(*MARKERS, FIRST)))
