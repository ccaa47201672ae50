"""Boots with no known engine."""

import pytest

from silver.imports.kinds import is_log
from silver.imports.options import ReadOptions
from silver.logs.parse import boots_in
from tests.silver.logs.given import (
    API,
    BANNER,
    STAMPED,
    at,
    bar,
    bare,
    boots_of,
    crash,
    handler_life,
    job,
    pick,
    sdk,
    server_boot,
    steps_of,
    system,
    text_of,
    vllm,
    worker_life,
    wrapper,
)
from tests.silver.logs.landed import landed, tables_of

START = "start container for acme/own:1: begin"
CUDA = bare(0, "== CUDA ==")


def stamped(*lines):
    return boots_of(lines, "docker -t")


@pytest.mark.parametrize("envelope", sorted(STAMPED))
def test_a_handler_runs_from_its_first_line_to_its_checks(envelope):
    [boot] = boots_of(handler_life(), envelope)
    assert pick(boot, "engine", "outcome", "start_to_ready_s") == ("handler", "ready", 60)
    assert boot.phases == {"weights_download": 10, "weights_load": 20, "sdk_checks": 2, "unattributed": 28}
    assert pick(boot, "first_job_s", "later_job_s", "first_job_loading_s") == (40, 5, 25)


@pytest.mark.parametrize("envelope", ["docker -t", "console", "table", "polled", "cri", "docker json"])
def test_the_longest_silences_come_with_the_lines_around_them(envelope):
    [boot] = boots_of(handler_life(), envelope)
    assert [
        (s.offset_s, s.seconds, s.remainder_s, s.text_before[:8], s.text_after[:8]) for s in boot.silences
    ] == [
        (1, 24, 24, "Warming ", "Imports "),
        (36, 21, 1, "Fetching", "Loading "),
        (25, 11, 1, "Imports ", "Fetching"),
        (58, 2, 0, "--- Star", "All fitn"),
    ]


def test_a_silence_inside_a_known_engine_s_remainder():
    lines = server_boot()
    own = [vllm(80, "Building the tuned kernels"), vllm(89, "Built them")]
    [boot] = boots_of([*lines[:18], *own, *lines[18:]])
    assert (9, "Building the tuned kernels", "Built them") in [
        (s.seconds, s.text_before, s.text_after) for s in boot.silences
    ]


def test_chatter_is_no_silence_and_a_waiting_script_hides_none():
    chatter = [bare(t, f"unpacked part {t}") for t in range(1, 31)]
    waiting = [bare(t, f"Waiting for the server... ({t}/99)") for t in range(31, 70)]
    [boot] = stamped(CUDA, *chatter, *waiting, bare(69.5, ""), bare(70, BANNER))
    assert [(s.seconds, s.text_before) for s in boot.silences] == [(40, "unpacked part 30")]


def test_a_silence_across_midnight():
    midnight = 14 * 3600
    [boot] = stamped(
        bare(midnight - 9, CUDA.text),
        bare(midnight - 8, "a"),
        bare(midnight + 8, "b"),
        bare(midnight + 9, BANNER),
    )
    assert [(s.seconds, s.text_before) for s in boot.silences] == [(16, "a")]


@pytest.mark.parametrize("envelope", ["docker -t", "table"])
def test_newest_first_gives_the_same_first_jobs(envelope):
    lines = [*handler_life(), *(line for n in range(40) for line in job(200 + n * 10, 3, f"j{n}"))]
    [forwards], [backwards] = boots_of(lines, envelope), boots_of(lines[::-1], envelope)
    assert (
        [one.seconds for one in forwards.jobs] == [one.seconds for one in backwards.jobs] == [40, 5, 3, 3, 3]
    )
    assert [s.seconds for s in backwards.silences] == [24, 21, 11, 2]


def test_the_pull_lies_before_the_boot_and_the_container_s_start_begins_it():
    [boot] = stamped(
        system(0, "create container acme/own:1"),
        system(1, "1 Pulling from acme/own"),
        system(178, "Status: Downloaded newer image for acme/own:1"),
        system(179, START),
        bare(202, BANNER),
    )
    assert pick(boot, "image_pull_s", "start_to_ready_s", "image") == (177, 23, "acme/own:1")


def test_an_exported_system_log_alone_shows_its_pull():
    [boot] = stamped(
        system(0, "1 Pulling from acme/own"),
        system(90, "Status: Downloaded newer image for acme/own:1"),
        system(91, "create container acme/own:1"),
        system(92, START),
    )
    assert pick(boot, "outcome", "image_pull_s") == ("incomplete", 90)


@pytest.mark.parametrize("envelope", ["docker -t", "bare"])
def test_restarts_are_told_apart_with_no_system_lines(envelope):
    lines = [line for t in (0, 60, 120) for line in (bare(t, CUDA.text), *crash(t + 50))]
    found = tables_of(landed(text_of([*lines, *handler_life(180)], envelope)))
    boots = sorted(found["boots"], key=lambda boot: boot["source_line"])
    assert [boot["failure_message"] for boot in boots] == ["ModuleNotFoundError: No module named 'x'"] * 3 + [
        None
    ]
    assert sorted(row["is_crash_loop"] for row in found["containers"]) == [False, True, True, True]


def test_with_no_banner_a_restart_begins_where_the_first_line_comes_again():
    lives = [line for t in (0, 5000) for line in handler_life(t)[1:]]
    assert [pick(boot, "started_at", "start_to_ready_s", "first_job_s") for boot in stamped(*lives)] == [
        (at(1), 59, 40),
        (at(5001), 59, 40),
    ]


def test_idle_time_is_never_taken_for_a_boot():
    [boot] = stamped(bare(0, "cleaned up"), bare(4000, "importing"), bare(4010, BANNER))
    assert pick(boot, "outcome", "start_to_ready_s") == ("ready", None)
    [boot] = stamped(*job(0, 5, "old"), bare(300, "importing"), bare(310, BANNER), *job(311, 7, "new"))
    assert pick(boot, "start_to_ready_s", "first_job_s") == (10, 7)


def test_the_sdk_s_banner_alone_does_not_say_when_the_boot_began():
    [boot] = stamped(bare(0, BANNER), sdk(2, "All fitness checks passed. (2000.00ms)"))
    assert pick(boot, "outcome", "is_start_missing", "start_to_ready_s") == ("ready", True, None)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (
            [*crash(5, "ImportError: optional"), *crash(30, "torch.OutOfMemoryError: CUDA out of memory.")],
            "gpu_out_of_memory",
        ),
        ([*crash(5, "OSError: No space left on device"), bare(9, "using /tmp"), *crash(30)], "exception"),
        ([*crash(30, "GatedRepoError: 401"), *crash(30, "RuntimeError: could not load")], "model_gated"),
        ([bare(30, "/start.sh: line 9:    41 Killed                  python handler.py")], "engine_died"),
        ([bare(30, "/start.sh: line 3: pyhton: command not found")], "script_failed"),
        ([bare(30, "python3: can't open file '/app/handler.py': [Errno 2] No such file")], "script_failed"),
        (
            [
                bare(28, BANNER),
                sdk(29, "Running 7 fitness check(s)..."),
                sdk(30, "Fitness check failed: disk"),
            ],
            "fitness_check_failed",
        ),
        ([bare(29, BANNER), bare(30, "WARN   | test_input.json not found, exiting.")], "bad_settings"),
        ([sdk(2, "All fitness checks passed. (9.00ms)"), *crash(30)], "exception"),
        ([*crash(5, "ImportError: optional"), bare(30, "carrying on without it")], None),
        ([*crash(5, "OSError: retry"), bar(8, "Fetching 2 files", 2)], None),
        ([bare(28, BANNER), sdk(29, "Running 7 fitness check(s)...")], None),
    ],
)
def test_the_cause_is_in_the_last_fatal_traceback(lines, cause):
    [boot] = stamped(CUDA, *lines)
    assert pick(boot, "outcome", "failure_cause") == ("failed" if cause else "incomplete", cause)
    assert not cause or boot["observed_s"] == 30


def test_a_container_that_is_started_again_with_no_error_has_crashed():
    lines = [system(0, START), bare(4, "loading"), system(20, START), bare(24, "loading"), bare(30, BANNER)]
    assert [pick(boot, "outcome", "failure_cause") for boot in boots_of(lines, "polled")] == [
        ("failed", "container_exited"),
        ("ready", None),
    ]


def test_a_failed_prestart_hook_is_a_failed_start_though_the_checks_passed():
    failed = 'prestart_failed | {"error_type": "OutOfMemoryError", "error_message": "CUDA out of memory."}'
    lines = [
        line
        for t in (0, 40, 80)
        for line in (
            system(t, START),
            bare(t + 1, BANNER),
            sdk(t + 2, "All fitness checks passed. (900.00ms)"),
            sdk(t + 3, "Jobs in progress: 1"),
            sdk(t + 30, failed),
        )
    ]
    found = tables_of(landed(text_of(lines, "polled")))
    assert [pick(boot, "outcome", "failure_cause", "observed_s") for boot in found["boots"]] == [
        ("failed", "gpu_out_of_memory", 30)
    ] * 3
    assert [row["is_crash_loop"] for row in found["containers"]] == [True] * 3


def test_a_prestart_hook_s_load_counts_from_the_job_s_start():
    [boot] = stamped(
        CUDA,
        bare(1, BANNER),
        sdk(11, "Started.", "a"),
        bar(31, "Loading checkpoint shards", 30),
        sdk(35, "Finished.", "a"),
    )
    assert pick(boot, "start_to_ready_s", "first_job_s", "first_job_loading_s") == (1, 24, 20)


def test_a_failed_pre_flight_is_a_failed_boot_though_the_sdk_serves():
    said = "Model pre-flight failed; answering jobs with the cause: acme/x was not found on Hugging Face."
    lines = [system(0, START), wrapper(2, said, "ERROR"), *worker_life()[27:]]
    [boot] = boots_of(lines, "polled")
    assert pick(boot, "outcome", "failure_cause", "is_start_missing") == ("failed", "model_not_found", False)


def test_a_web_server_with_no_sdk_is_ready_when_it_listens():
    [boot] = stamped(CUDA, bare(12, "INFO:     Application startup complete."))
    assert pick(boot, "engine", "start_to_ready_s") == ("handler", 12)
    [boot] = stamped(CUDA, bare(12, "INFO:     Application startup complete."), bare(40, BANNER))
    assert boot["start_to_ready_s"] == 40


@pytest.mark.parametrize(
    ("lines", "step"),
    [
        (
            [
                (2, "Collecting torch==2.4"),
                (9, "Installing collected packages: torch"),
                (22, "Successfully installed torch-2.4"),
            ],
            "pip_install",
        ),
        ([(4, "Resolved 31 packages in 2000ms"), (22, "Prepared 31 packages in 0m 18s")], "pip_install"),
        (
            [
                (2, "Get:1 http://archive.example jammy InRelease"),
                (12, "Reading package lists..."),
                (22, "Setting up ffmpeg (7:4.4) ..."),
            ],
            "apt_install",
        ),
        ([(2, "Cloning into 'nodes'..."), (22, "Resolving deltas: 100% (9/9), done.")], "git_clone"),
        (
            [(2, "Saving to: 'a.ckpt'"), (22, "2026-03-02 10:00:22 (99 MB/s) - 'a.ckpt' saved [9/9]")],
            "download",
        ),
        (
            [(22, "100 2034M  100 2034M    0     0   101M      0  0:00:20  0:00:20 --:--:--  104M")],
            "download",
        ),
        (
            [
                (20, "a.bin: 100%|██| 2.1G/2.1G [00:18<00:00, 9MB/s]"),
                (22, "b.bin: 100%|██| 2.0G/2.0G [00:19<00:00, 9MB/s]"),
            ],
            "download",
        ),
    ],
)
def test_work_at_start_is_named(lines, step):
    [boot] = stamped(CUDA, *(bare(*line) for line in lines), bare(30, BANNER))
    assert steps_of(boot) == {step: 20, "unattributed": 10}


@pytest.mark.parametrize(
    "text",
    [
        "Cloning into 'nodes'...",
        "Requirement already satisfied: torch",
        "100%|██| 30/30 [00:02<00:00, 9it/s]",
    ],
)
def test_the_silence_after_a_line_is_not_renamed(text):
    [boot] = stamped(CUDA, bare(2, text), *crash(30))
    assert steps_of(boot) == {"unattributed": 30}


def test_jobs_that_overlap_are_paired_by_id_or_left_unknown():
    lines = [
        sdk(1, "Started.", "a"),
        sdk(2, "Started.", "b"),
        sdk(5, "Finished.", "b"),
        sdk(31, "Finished.", "a"),
    ]
    [boot] = stamped(bare(0, BANNER), *lines)
    assert pick(boot, "first_job_s", "later_job_s") == (30, 3)
    [boot] = stamped(
        bare(0, BANNER),
        *(
            bare(t, text)
            for t, text in [(1, "Started."), (2, "Started."), (5, "Finished."), (31, "Finished.")]
        ),
    )
    assert pick(boot, "first_job_s", "later_job_s") == (None, None)


def test_the_lake_keeps_five_jobs_and_the_silences_and_items():
    lines = [*handler_life(), *(line for n in range(300) for line in job(200 + n * 10, 3, f"j{n}"))]
    found = tables_of(landed(text_of(lines, "polled")))
    assert [pick(row, "position", "job_id", "seconds") for row in found["boot_jobs"]] == [
        (0, "first-0", 40),
        (1, "second-0", 5),
        (2, "j0", 3),
        (3, "j1", 3),
        (4, "j2", 3),
    ]
    assert [row["seconds"] for row in found["boot_silences"]] == [24, 21, 11, 2]
    assert [pick(row, "name", "seconds", "is_in_first_job") for row in found["boot_items"]] == [
        ("Fetching 7 files", 10, False),
        ("Loading pipeline components", 20, False),
        ("Loading checkpoint shards", 25, True),
    ]


@pytest.mark.parametrize(
    ("lines", "cause", "after_s"),
    [
        ([sdk(61, "Started.", "a"), bare(70, "Segmentation fault (core dumped)")], "engine_died", 10),
        (
            [sdk(961, "Started.", "a"), system(970, "container is unhealthy: triggered memory limits")],
            "host_out_of_memory",
            910,
        ),
        ([*crash(65), system(80, START)], "exception", 5),
        ([sdk(61, "Started.", "a"), *crash(65), sdk(66, "Finished.", "a")], None, None),
        ([*job(61, 2, "a"), bare(5000, "Segmentation fault")], None, None),
        ([system(70, "stop container abc"), bare(80, "Killed")], None, None),
    ],
)
def test_a_crash_just_after_ready_is_reported(lines, cause, after_s):
    boot, *_ = stamped(*handler_life()[:7], *lines)
    assert pick(boot, "outcome", "crash_cause", "ready_to_crash_s") == ("ready", cause, after_s)


def test_an_engine_that_dies_on_its_first_request():
    [boot] = boots_of(
        [
            *server_boot(),
            vllm(105, "RuntimeError: kernel launch failed", level="ERROR"),
            vllm(105, "vllm.v1.engine.exceptions.EngineDeadError: EngineCore met an issue.", API, "ERROR"),
        ]
    )
    assert pick(boot, "outcome", "crash_message", "ready_to_crash_s") == (
        "ready",
        "RuntimeError: kernel launch failed",
        5,
    )
    assert "crashed_after_ready" in boot["warnings"]


@pytest.mark.parametrize(
    "text",
    [
        f"The SDK prints `{BANNER}` after the `== CUDA ==`.\nStarting ComfyUI is slow.\n",
        f"It ends with {BANNER} and then takes jobs.\nTry Starting RunPod Handler by hand.\n",
        f"# My worker\n\nYou should see:\n\n```\n== CUDA ==\n{BANNER}\nINFO   | a | Started.\n```\n",
        "Started.\nCollecting data\nFinished.\nValueError: bad row\n",
    ],
)
def test_prose_holds_no_boot(text):
    assert boots_in(text) == []
    assert not is_log(text, "notes.txt", ReadOptions())


def test_another_service_s_log_holds_no_boot():
    said = [
        "Collecting flask",
        "Successfully installed flask-3",
        "INFO:     Application startup complete.",
        "Started.",
    ]
    assert stamped(*(bare(n * 5, text) for n, text in enumerate(said)), *crash(30)) == []


def test_a_log_with_no_clocks_or_levels_is_imported_as_one():
    assert is_log(f"== CUDA ==\nloading\n{BANNER}\n", "output.txt", ReadOptions())
