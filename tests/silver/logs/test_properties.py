import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silver.logs.engines import WORDINGS
from silver.logs.events import CONTEXT, EDGE
from silver.logs.parse import boots_in, boots_in_files
from silver.logs.scan import LogFile, scan, scan_each
from silver.logs.steps import STEPS
from tests.silver.logs.given import (
    ENVELOPES,
    OTHER_WORKER,
    WORKER,
    bare,
    comfyui_life,
    crash,
    handler_life,
    job,
    polled,
    server_boot,
    table,
    text_of,
    traffic,
    vllm,
    worker_life,
)

ENGINE_LIVES = [
    *worker_life(),
    *worker_life(200)[:14],
    bare(270, "OSError: No space left on device"),
    *worker_life(300, 39.5),
]
HANDLER_LIVES = [*handler_life(), *handler_life(200)[:4], *crash(240), *handler_life(300)]
COMFYUI_LIVES = [*comfyui_life(), *comfyui_life(200)[:8], *crash(216), *comfyui_life(300)]
# With no banner, only its traceback or its exit shows that it started.
QUIET_LIVES = [
    bare(0, "Reading config"),
    bare(8, '  File "/handler.py", line 3, in <module>'),
    bare(8, "KeyError: 'x'"),
    bare(9, "worker exited with exit code 1"),
    *handler_life(100)[1:],
]
ALL_LIVES = (ENGINE_LIVES, HANDLER_LIVES, COMFYUI_LIVES, QUIET_LIVES)
workloads = st.sampled_from(ALL_LIVES[:3])
envelopes = st.sampled_from(sorted(ENVELOPES))


def unplaced(value):
    """Without the files' names and the lines' numbers."""
    if isinstance(value, dict):
        return {
            name: unplaced(own) for name, own in value.items() if "line" not in name and "source" not in name
        }
    return [unplaced(own) for own in value] if isinstance(value, list) else value


def told(boots):
    return [unplaced(boot.to_json()) for boot in boots]


def assert_phases_add_up(boots):
    for boot in boots:
        assert all(step.seconds > 0 for step in boot.steps)
        if boot["observed_s"] is not None:
            assert sum(boot.phases.values()) == pytest.approx(boot["observed_s"], abs=0.002)
        assert boot["start_to_ready_s"] in (None, boot["observed_s"])
        for silence in boot.silences:
            assert 0 <= silence.remainder_s <= silence.seconds + 0.002
            assert 0 <= silence.offset_s <= boot["observed_s"] - silence.seconds + 0.005
        assert len(boot.jobs) <= 5
        assert (boot["first_job_loading_s"] or 0) <= (boot["first_job_s"] or math.inf) + 1


@given(st.sampled_from(ALL_LIVES), envelopes, st.floats(0, 1), st.floats(0, 1))
def test_a_log_can_be_cut_anywhere(lives, envelope, start, end):
    text = text_of(lives, envelope)
    boots = boots_in(text[int(min(start, end) * len(text)) : int(max(start, end) * len(text))])
    assert len(boots) <= 4
    assert_phases_add_up(boots)


@given(envelopes, st.lists(st.sampled_from([line for lives in ALL_LIVES for line in lives]), max_size=40))
def test_any_lines_in_any_order_add_up(envelope, lines):
    assert_phases_add_up(boots_in(text_of(lines, envelope)))


@given(st.lists(st.integers(0, 60), min_size=23, max_size=23))
def test_timers_that_disagree_with_the_clock_still_add_up(gaps):
    lines = [
        said._replace(
            text=said.text.replace(f"{said.at:%H:%M:%S}", f"{vllm(sum(gaps[: n + 1]), '').at:%H:%M:%S}")
        )
        for n, said in enumerate(server_boot())
    ]
    [boot] = boots_in(text_of(lines))
    assert sum(boot.phases.values()) == pytest.approx(sum(gaps[1:22]))
    assert_phases_add_up([boot])


@given(workloads, envelopes, st.sets(st.integers(1, 90), max_size=5))
def test_chunking_changes_nothing(lives, envelope, cuts):
    edges = [0, *sorted({cut % len(lives) for cut in cuts}), len(lives)]
    chunks = [text_of(lives[edges[i] : edges[i + 1]], envelope).encode() for i in range(len(edges) - 1)]
    assert told(boots_in_files([("a", chunks)])) == told(boots_in_files([("a", [b"".join(chunks)])]))


@given(workloads, st.sampled_from([table, polled]), st.integers(-100, 400))
def test_another_worker_changes_nothing(lives, write, offset_s):
    mixed = sorted(
        [*((said, WORKER) for said in lives), *((said, OTHER_WORKER) for said in worker_life(offset_s))],
        key=lambda line: line[0].at,
    )
    # A handler has no clock of its own to give a table's zone.
    boots = boots_in((write(said, worker) for said, worker in mixed), timezone="+05:30")
    assert len(boots) == 4
    assert told(boot for boot in boots if boot["worker_id"] == WORKER) == told(
        boots_in(map(write, lives), timezone="+05:30")
    )


@given(workloads, st.lists(st.tuples(st.integers(0, 90), st.integers(0, 30)), max_size=3), st.randoms())
def test_polls_may_repeat_overlap_and_land_in_any_order(lives, repeats, random):
    polls = [lives[start : start + 25] for start in range(0, len(lives), 25)]
    polls += [lives[start % len(lives) :][:length] for start, length in repeats]
    random.shuffle(polls)
    files = [(f"poll-{n}", [text_of(poll, "polled").encode()]) for n, poll in enumerate(polls)]
    boots = sorted(boots_in_files(files), key=lambda boot: boot["started_at"])
    assert told(boots) == told(boots_in(text_of(lives, "polled")))


@given(workloads, st.sampled_from(["bare", "api", "table"]), st.integers(3, 100))
def test_a_boot_keeps_its_id_as_the_log_grows(lives, envelope, length):
    ids = [boot["boot_id"] for boot in boots_in(text_of(lives[:length], envelope))]
    assert ids == [boot["boot_id"] for boot in boots_in(text_of(lives, envelope))][: len(ids)]


@pytest.mark.parametrize("envelope", ["bare", "polled", "table"])
def test_traffic_leaves_a_bounded_number_of_events(envelope):
    def n_events(n_jobs):
        noise = [
            line
            for n in range(n_jobs)
            for line in (
                vllm(200 + n, f"Odd chatter {n}"),
                bare(200 + n, "ValueError: bad request"),
                *job(200 + n, 1, f"j{n}"),
                bare(200 + n, "got prompt"),
                bare(200 + n, "Prompt executed in 1.00 seconds"),
            )
        ]
        text = text_of([*worker_life()[:-2], *traffic(130, n_jobs), *noise], envelope)
        return len(scan(LogFile("a", None, {}, {}), [text.encode()]))

    assert n_events(200) == n_events(600) < 400


def test_small_files_give_together_what_each_gives_alone():
    texts = [text_of(ALL_LIVES[n % 3][n:], envelope).encode() for n, envelope in enumerate(sorted(ENVELOPES))]
    texts += [b"", b"\n", texts[0].rstrip(), texts[1].replace(b"\n", b"\r\n"), texts[2].replace(b"\n", b"\r")]
    files = [(LogFile(f"{n}.log", None, {}, {}), [text]) for n, text in enumerate(texts * 2)]
    assert scan_each(files) == [scan(*file) for file in files]


def test_every_wording_can_be_found_and_explained():
    for name, marker, _ in WORDINGS:
        assert len(marker.literal) >= 5, name
        # JSON encoders escape these, and the cue is looked for before the line is decoded.
        # JSON escapes these, so a quoted cue is listed in both spellings.
        word = marker.literal.strip('\\"')
        assert marker.literal.isascii() and not set(word) & set('"\\<>&'), name
        spellings = {w.marker.literal for w in WORDINGS if w.name == name}
        assert word == marker.literal or {f'"{word}"', rf"\"{word}\""} <= spellings, name
        assert marker.step in (None, *STEPS) and marker.name not in (CONTEXT, EDGE), name
