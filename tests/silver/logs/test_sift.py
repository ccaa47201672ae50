import pytest

from silver.logs.lines import Lines
from silver.logs.sift import N_CONTEXT_LINES, sift

START = "--- Starting Serverless Worker |  Version 1.7.0 ---"
JOB = ["INFO   | Jobs in progress: 1", "INFO   | job-1 | Started.", "INFO   | job-1 | Finished."]
DATED = "INFO 01-02 03:04:05 [app.py:1] drew a tile"


def kept(lines):
    [(n_lines, sifted)] = sift(["\n".join(lines).encode()])
    assert n_lines == len(lines)
    assert all(line.text == lines[line.place] for line in sifted)
    return [line.place for line in sifted]


@pytest.mark.parametrize(
    "traffic",
    [["drew a tile ✓"], [DATED], ["main.py:12 sent a tile"], JOB],
    ids=["unknown", "dated", "with cues", "jobs"],
)
def test_no_more_lines_are_cut_out_of_a_longer_log(traffic, monkeypatch):
    n_cut = []
    for name in ("__getitem__", "raw", "texts"):

        def counted(lines, wanted, cut=getattr(Lines, name)):  # noqa: B008
            n_cut.append(len(wanted) if isinstance(wanted, range) else 1)
            return cut(lines, wanted)

        monkeypatch.setattr(Lines, name, counted)

    def cost(n_repeats):
        n_cut.clear()
        kept([START, *JOB, *traffic * n_repeats])
        return sum(n_cut)

    assert cost(30 * 1024) <= cost(3 * 1024) + 10


def test_an_error_is_found_after_any_amount_of_traffic_that_holds_its_cue():
    lines = [
        START,
        *['"GET /tile HTTP/1.1" 404 not found'] * 5000,
        "start.sh: line 3: python: command not found",
    ]
    assert 5001 in kept([*lines, "bye"])


@pytest.mark.parametrize("traffic", ["drew a tile", "INFO 01-02 03:04:05 [log.py:1] Added request 7"])
def test_the_last_dated_lines_are_found_however_far_back(traffic):
    places = kept(["hello", *[DATED] * 100, *[traffic] * 5000, *["bye"] * 20])
    assert set(range(101 - N_CONTEXT_LINES, 101)) <= set(places)
    assert 100 - N_CONTEXT_LINES not in places


@pytest.mark.parametrize("dated", [DATED, "01-02 03:04:05 drew", "2026-01-02 03:04:05,678 drew"])
def test_a_lone_dated_line_is_found_at_either_end_of_a_searched_block(dated):
    for place in (511, 512, 513, 1023, 1024):
        assert place in kept([*["hello"] * place, dated, *["bye"] * 600])


def test_the_first_jobs_and_the_last_end_are_kept_of_a_long_run():
    lines = [START, *JOB * 2000, *["idle"] * 3000]
    places = kept(lines)
    assert [p for p in places if lines[p] == JOB[1]] == [2, 5, 8, 11, 14, 17]
    assert [p for p in places if lines[p] == JOB[2]] == [*range(3, 31, 3), 6000]


def test_the_same_jobs_are_kept_of_a_run_that_is_newest_first():
    said = [START, *JOB * 2000, *["idle"] * 3000]
    lines = [f"2026-01-02T03:04:05.{n:06d}Z {text}" for n, text in enumerate(said)][::-1]
    places = sorted(len(lines) - 1 - place for place in kept(lines))
    assert [p for p in places if said[p] == JOB[1]] == [2, 5, 8, 11, 14, 17]
    assert [p for p in places if said[p] == JOB[2]] == [*range(3, 31, 3), 6000]


@pytest.mark.parametrize(
    ("line", "cues"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory", ("OutOfMemoryError: ", "CUDA out of memory")),
        ("error loading llama runner process has terminated", ("error loading llama",)),
        ('"GET / HTTP/1.1" 404 not found', ()),
        ('"GET / HTTP/1.1" 200\rKilled', ("Killed",)),
    ],
    ids=["nested", "overlapping", "traffic", "after traffic"],
)
def test_a_line_has_the_first_and_longest_of_its_cues(line, cues):
    [(_, sifted)] = sift([line.encode()])
    assert tuple(cue for one in sifted for cue in one.cues) == cues
