import pytest

from tests.silver.logs.given import BANNER, bare, boots_of, comfyui_life, crash, pick, sdk, steps_of

LIFE = comfyui_life()
IMPORTING, LISTENING = LIFE[:8], LIFE[:15]


def stamped(*lines):
    return boots_of(lines, "docker -t")


def test_a_worker_is_ready_when_comfyui_and_its_handler_are():
    [boot] = stamped(*LIFE)
    assert pick(boot, "engine", "engine_version", "wrapper") == ("comfyui", "0.3.68", "worker-comfyui")
    assert boot["start_to_ready_s"] == 33
    assert steps_of(boot) == {
        "unattributed": 1,
        "node_prestartup": 4,
        "imports": 10,
        "node_import": 14,
        "http_start": 1,
        "handler_start": 3,
    }


def test_each_node_and_each_model_of_the_first_job_has_its_time():
    [boot] = stamped(*LIFE)
    assert [item[:5] for item in boot.items] == [
        ("node_prestartup", "ComfyUI-Manager", 4, False, False),
        ("node_import", "broken-node", 0.5, True, False),
        ("node_import", "slow node", 12, False, False),
        ("weights_read", "Flux", 20, False, True),
    ]
    assert pick(boot, "first_job_s", "later_job_s", "first_job_loading_s") == (45, 15, 20)
    assert boot["warnings"] == ["node_import_failed"]


def test_with_no_clock_the_printed_times_hold():
    [boot] = boots_of(
        [line._replace(text=f"\x1b[32m[INFO]\x1b[0m {line.text}") for line in LIFE[2:15] + LIFE[17:]]
    )
    assert pick(boot, "outcome", "start_to_ready_s", "first_job_s") == ("ready", None, 45)
    assert steps_of(boot) == {"node_prestartup": 4, "node_import": 12.5}


def test_a_handler_may_take_a_job_before_comfyui_listens():
    early = [bare(16, BANNER), sdk(17, "Started.", "a")]
    [boot] = stamped(*IMPORTING, *early, *LIFE[8:15], *LIFE[17:])
    assert pick(boot, "start_to_ready_s", "first_job_s") == (30, 45)


def test_a_refused_prompt_is_no_job_and_a_long_one_is_in_hours():
    said = [(40, "got prompt"), (50, "got prompt"), (4000, "Prompt executed in 01:05:50")]
    [boot] = stamped(*LIFE[:17], *(bare(*line) for line in said))
    assert pick(boot, "first_job_s", "later_job_s") == (3950, None)


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (LIFE[:11], "incomplete"),
        ([*IMPORTING, *crash(16)], "failed"),
        (
            [*IMPORTING, *crash(16), bare(18, BANNER), sdk(19, "Started.", "a"), sdk(50, "Finished.", "a")],
            "failed",
        ),
        ([*LIFE[:16], *crash(32)], "failed"),
        (LISTENING, "incomplete"),
        (LIFE[2:15], "ready"),
        ([*LIFE[:18], *crash(40), LIFE[20]], "ready"),
    ],
)
def test_which_tracebacks_are_fatal(lines, outcome):
    [boot] = stamped(*lines)
    assert pick(boot, "engine", "outcome", "crash_cause") == ("comfyui", outcome, None)


def test_a_script_s_wait_for_a_dead_comfyui_is_none_of_its_steps():
    waiting = [bare(t, f"Waiting for ComfyUI... ({t}/70)") for t in range(17, 70)]
    [boot] = stamped(
        *LIFE[:6], *crash(16), *waiting, bare(70, "Starting RunPod Handler..."), *crash(71, "KeyError: 'x'")
    )
    assert pick(boot, "failure_message", "observed_s") == ("KeyError: 'x'", 71)
    assert steps_of(boot) == {"unattributed": 56, "node_prestartup": 4, "imports": 11}


@pytest.mark.parametrize(("first", "ready_s"), [(0, 33), (1, 32), (2, 31)])
def test_a_restart_is_seen_by_whatever_comes_first(first, ready_s):
    boots = stamped(*LIFE[first:], *comfyui_life(900)[first:])
    assert [pick(boot, "start_to_ready_s", "first_job_s") for boot in boots] == [(ready_s, 45)] * 2


def test_forge_s_line_about_vram_is_not_comfyui_s():
    [boot] = stamped(LIFE[0], bare(3, "Total VRAM 24000 MB, total RAM 64000 MB"), bare(9, BANNER))
    assert boot["engine"] == "handler"
