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
    polled,
    server_boot,
    table,
    text_of,
    traffic,
    vllm,
    worker_life,
)

LIVES = [
    *worker_life(),
    *worker_life(200)[:14],
    bare(270, "OSError: No space left on device"),
    *worker_life(300, 39.5),
]
envelopes = st.sampled_from(sorted(ENVELOPES))


def told(boots):
    return [
        {name: value for name, value in boot.to_json().items() if "line" not in name and "source" not in name}
        for boot in boots
    ]


def assert_phases_add_up(boots):
    for boot in boots:
        assert all(step.seconds > 0 for step in boot.steps)
        if boot["observed_s"] is not None:
            assert sum(boot.phases.values()) == pytest.approx(boot["observed_s"], abs=0.002)
        assert boot["start_to_ready_s"] in (None, boot["observed_s"])


@given(envelopes, st.floats(0, 1), st.floats(0, 1))
def test_a_log_can_be_cut_anywhere(envelope, start, end):
    text = text_of(LIVES, envelope)
    boots = boots_in(text[int(min(start, end) * len(text)) : int(max(start, end) * len(text))])
    assert len(boots) <= 4
    assert_phases_add_up(boots)


@given(envelopes, st.lists(st.sampled_from(LIVES), max_size=40))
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


@given(envelopes, st.sets(st.integers(1, len(LIVES) - 1), max_size=5))
def test_chunking_changes_nothing(envelope, cuts):
    edges = [0, *sorted(cuts), len(LIVES)]
    chunks = [text_of(LIVES[edges[i] : edges[i + 1]], envelope).encode() for i in range(len(edges) - 1)]
    assert told(boots_in_files([("a", chunks)])) == told(boots_in_files([("a", [b"".join(chunks)])]))


@given(st.sampled_from([table, polled]), st.integers(-100, 400))
def test_another_worker_changes_nothing(write, offset_s):
    mixed = sorted(
        [*((said, WORKER) for said in LIVES), *((said, OTHER_WORKER) for said in worker_life(offset_s))],
        key=lambda line: line[0].at,
    )
    boots = boots_in(write(said, worker) for said, worker in mixed)
    assert len(boots) == 4
    assert told(boot for boot in boots if boot["worker_id"] == WORKER) == told(boots_in(map(write, LIVES)))


@given(st.lists(st.tuples(st.integers(0, len(LIVES)), st.integers(0, 30)), max_size=3), st.randoms())
def test_polls_may_repeat_overlap_and_land_in_any_order(repeats, random):
    polls = [LIVES[start : start + 25] for start in range(0, len(LIVES), 25)]
    polls += [LIVES[start : start + length] for start, length in repeats]
    random.shuffle(polls)
    files = [(f"poll-{n}", [text_of(poll, "polled").encode()]) for n, poll in enumerate(polls)]
    boots = sorted(boots_in_files(files), key=lambda boot: boot["started_at"])
    assert told(boots) == told(boots_in(text_of(LIVES, "polled")))


@given(st.sampled_from(["bare", "api", "table"]), st.integers(3, len(LIVES)))
def test_a_boot_keeps_its_id_as_the_log_grows(envelope, length):
    ids = [boot["boot_id"] for boot in boots_in(text_of(LIVES[:length], envelope))]
    assert ids == [boot["boot_id"] for boot in boots_in(text_of(LIVES, envelope))][: len(ids)]


@pytest.mark.parametrize("envelope", ["bare", "polled", "table"])
def test_traffic_leaves_a_bounded_number_of_events(envelope):
    def n_events(n_jobs):
        noise = [
            line
            for n in range(n_jobs)
            for line in (vllm(200 + n, f"Odd chatter {n}"), bare(200 + n, "ValueError: bad request"))
        ]
        text = text_of([*worker_life()[:-2], *traffic(130, n_jobs), *noise], envelope)
        return len(scan(LogFile("a", None, {}, {}), [text.encode()]))

    assert n_events(200) == n_events(600) < 400


def test_small_files_give_together_what_each_gives_alone():
    texts = [text_of(LIVES[n:], envelope).encode() for n, envelope in enumerate(sorted(ENVELOPES))]
    texts += [b"", b"\n", texts[0].rstrip(), texts[1].replace(b"\n", b"\r\n"), texts[2].replace(b"\n", b"\r")]
    files = [(LogFile(f"{n}.log", None, {}, {}), [text]) for n, text in enumerate(texts * 2)]
    assert scan_each(files) == [scan(*file) for file in files]


def test_every_wording_can_be_found_and_explained():
    for name, marker, _ in WORDINGS:
        assert len(marker.literal) >= 5, name
        # JSON encoders escape these, and the cue is looked for before the line is decoded.
        assert marker.literal.isascii() and not set(marker.literal) & set('"\\<>&'), name
        assert marker.step in (None, *STEPS) and marker.name not in (CONTEXT, EDGE), name
