"""A handler's first job: its time in each wording, its silences, and what `explain` says of it."""

import pytest

from dashboards.explain.account import account_of
from dashboards.explain.summary import summary_of
from tests.silver.logs.given import BANNER, bar, bare, boots_of, job, pick, sdk

ENVELOPES = ["docker -t", "table", "polled"]


def lazy_life(t=0, *, n_later=1):
    """Its first job takes 70 s: 40 of silence, a download of 15, and 12 more of silence."""
    started, finished = job(t + 10, 70, f"first-{t}")
    return [
        bare(t, "== CUDA =="),
        bare(t + 9, BANNER),
        started,
        bare(t + 11, "Loading Whisper"),
        bare(t + 51, "Whisper model loaded"),
        bar(t + 66, "Fetching 2 files", 15),
        bare(t + 67, "Warming up"),
        bare(t + 79, "Warm"),
        finished,
        *(line for n in range(n_later) for line in job(t + 200 + 10 * n, 4, f"later-{t}-{n}")),
    ]


def sections(shown):
    return {section.title: section.entries for section in shown.sections}


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_each_first_job_has_its_own_silences(envelope):
    boots = boots_of([*lazy_life(), *lazy_life(1000)], envelope)
    assert [
        [(s.offset_s, s.seconds, s.remainder_s, s.text_before) for s in boot.first_job_silences]
        for boot in boots
    ] == 2 * [
        [(1, 40, 40, "Loading Whisper"), (41, 15, 0, "Whisper model loaded"), (57, 12, 12, "Warming up")]
    ]


def test_explain_shows_the_silences_that_no_item_explains():
    [boot] = boots_of(lazy_life(), "docker -t")
    entries = sections(account_of(boot))["Longest silences in the first job"]
    assert [label for label, _ in entries] == ["40.0 s", "", "12.0 s", "", "to name them"]


@pytest.mark.parametrize(
    ("second_s", "verdict"),
    [(4, ", then 60.0 s for its first job and 4.0 s for its second"), (50, "")],
)
def test_the_verdict_tells_of_a_first_job_that_is_far_slower(second_s, verdict):
    lines = [*lazy_life()[:2], *job(10, 60, "a"), *job(100, second_s, "b")]
    [boot] = boots_of(lines, "docker -t")
    assert account_of(boot).verdict == f"Ready in 9.0 s{verdict}"


def test_a_summary_sets_first_jobs_against_second_ones():
    boots = boots_of([line for n in range(6) for line in lazy_life(1000 * n)], "docker -t")
    [(label, text)] = sections(summary_of(boots))["First jobs"]
    assert label == "6 boots"
    assert text.startswith("handler: median 70.0 s, against 4.0 s for 6 second jobs.")


@pytest.mark.parametrize("envelope", ENVELOPES)
def test_a_lone_job_is_timed_though_its_words_resemble_an_engine_s(envelope):
    boots = boots_of([*lazy_life(n_later=0), *lazy_life(1000, n_later=0)], envelope)
    assert [boot["first_job_s"] for boot in boots] == [70, 70]


@pytest.mark.parametrize("envelope", ENVELOPES)
@pytest.mark.parametrize("say", [sdk, lambda t, text, name: bare(t, f"INFO   | {name} | {text}")])
def test_an_old_sdk_prints_no_full_stop(say, envelope):
    said = [(10, "Started", "a"), (40, "Finished", "a"), (50, "Started", "b"), (53, "Finished", "b")]
    [boot] = boots_of([*lazy_life()[:2], *(say(*line) for line in said)], envelope)
    assert pick(boot, "first_job_s", "later_job_s") == (30, 3)


@pytest.mark.parametrize(("counts", "first_job_s"), [((1,), 60), ((1, 2), None), ((3,), None)])
def test_a_streaming_handler_s_first_job_is_timed_if_it_ran_alone(counts, first_job_s):
    running = [sdk(10 + place, f"Jobs in progress: {n}") for place, n in enumerate(counts)]
    ends = [sdk(69, "Finished running generator.", "a"), sdk(70, "Finished.", "a"), sdk(90, "Finished.", "b")]
    [boot] = boots_of([*lazy_life()[:2], *running, *ends], "docker -t")
    assert pick(boot, "first_job_s", "later_job_s") == (first_job_s, None)
