import json

import pytest

from pipelines.cli import main
from tests.silver.logs.given import ready, server_boot, text_of


@pytest.fixture
def logs(tmp_path):
    """Six boots a side, of 100 to 105 s. The new ones take 30 s longer to start their server."""
    for day, (folder, extra_s) in enumerate({"old": 0, "new": 30}.items()):
        (tmp_path / folder).mkdir()
        for i in range(6):
            start = 86_400 * day + 1000 * i
            lines = server_boot(start)[:-2] + ready(start + 100 + i + extra_s)
            (tmp_path / folder / f"{i}.log").write_text(text_of(lines), encoding="utf-8")


def test_logs_are_compared_with_no_lake_and_the_slow_phase_is_named(coldstart, logs, tmp_path):
    (tmp_path / "old/plot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(64))
    (tmp_path / "old/README.md").write_text("# Logs\n\nThey end in `Application startup complete.`\n")
    result = coldstart("compare", "old", "new/*.log", "--json")
    assert "README.md: it is not a log" in result.stderr
    found = json.loads(result.stdout)
    assert (found["verdict"], found["a_p50_s"], found["change_s"]) == ("slower", 102.5, 30)
    assert [row["phase"] for row in found["phases"] if row["verdict"] != "unchanged"] == ["api_server"]
    assert not (tmp_path / "lake").exists()


def test_the_gate_fails_only_on_a_shown_slowdown_over_the_limit(coldstart, logs):
    assert "B is slower: +29.3 %" in coldstart("compare", "old", "new", "--fail-over", 20, exit_code=1).stdout
    coldstart("compare", "old", "new", "--fail-over", 30)
    coldstart("compare", "old", "new", "--fail-over", 30, "--phase", "api_server", exit_code=1)
    assert "B is faster" in coldstart("compare", "new", "old", "--fail-over", 0).stdout
    few = coldstart("compare", "old/0.log,old/1.log", "new/0.log", "--fail-over", 5)
    assert "Too few samples" in few.stdout
    assert "for want of evidence" in few.stderr


def test_strict_fails_on_too_few_samples_and_a_limit_needs_no_evidence_of_change(coldstart, logs):
    assert "--strict is set" in coldstart("compare", "old", "new/0.log", "--strict", exit_code=1).stderr
    coldstart("compare", "new", "old", "--strict", "--fail-above", 103)
    over = coldstart("compare", "new", "old", "--fail-above", 102, exit_code=1)
    assert "B's median boot is 102.5 s, which is above 102 s" in over.stderr


def test_the_gate_fails_a_release_whose_boots_die(coldstart, logs, tmp_path):
    for i in range(1, 6):
        lines = server_boot(86_400 + 1000 * i)[:-2]
        died = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
        (tmp_path / f"new/{i}.log").write_text(text_of(lines) + died, encoding="utf-8")
    finding = "5 of B's 6 starts failed, against 0 of A's 6."
    assert finding in coldstart("compare", "old", "new").stdout
    found = json.loads(coldstart("compare", "old", "new", "--fail-over", 10, "--json", exit_code=1).stdout)
    assert (found["has_failed"], found["failures"]) == (True, [finding])


@pytest.mark.parametrize(
    ("args", "exit_code", "message"),
    [
        (["old", "nwe"], 1, "'nwe' is no file or folder"),
        (["old", "new/*.txt"], 1, "new/*.txt: no such file"),
        (["old", "new/0.log,new/9.log"], 1, "new/9.log: no such file"),
        (["old", __file__], 1, "has no start"),
        (["old", "new", "--measure", "delay"], 2, "a log does not show"),
        (["old", "new", "--phase", "lunch"], 2, "no such phase"),
        (["old", "new", "--fail-over", "nan"], 2, "--fail-over"),
    ],
)
def test_bad_sides_are_named(coldstart, logs, args, exit_code, message):
    assert message in coldstart("compare", *args, exit_code=exit_code).stderr


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One day each of tag 1 on a 4090, and of the slower tag 2 on a 4090 and on an A40."""
    folder = tmp_path_factory.mktemp("compare")
    days = {1: ("acme/app:1", "4090", 100), 2: ("acme/app:2", "4090", 150), 3: ("acme/app:2", "A40", 150)}
    rows = [
        f"2026-01-0{day}T1{hour}:00:00Z,COMPLETED,{delay_s + hour},1,{image},{gpu}\n"
        for day, (image, gpu, delay_s) in days.items()
        for hour in range(5)
    ]
    (folder / "log.csv").write_text("submitted_at,status,delay_s,execution_s,image,gpu\n" + "".join(rows))
    for args in (["import", folder / "log.csv"], ["build"]):
        main(["--lake", str(folder / "lake"), *map(str, args)], standalone_mode=False)
    return folder / "lake"


@pytest.mark.parametrize(
    "sides",
    [
        ["image=acme/app:1", "image=app:2,gpu=4090"],
        ["app:1", "app:2", "--where", "gpu=4090"],
        ["..2026-01-01", "2026-01-02"],
        ["..2026-01-02T10:00", "2026-01-02T11:00+01:00..2026-01-02"],
    ],
)
def test_sides_are_picked_from_the_lake(coldstart, built, sides):
    found = json.loads(coldstart("compare", *sides, "--json", "--lake", built).stdout)
    assert [found[key] for key in ("measure", "n_a", "n_b", "change_s", "warnings")] == [
        "delay",
        5,
        5,
        50,
        [],
    ]


def test_a_difference_in_gpu_is_told(coldstart, built):
    assert (
        "differ in GPU (A: NVIDIA GeForce" in coldstart("compare", "app:1", "app:2", "--lake", built).stderr
    )


@pytest.mark.parametrize(
    ("side", "exit_code", "message"),
    [
        ("image=app:3", 1, "it has acme/app:1, acme/app:2"),
        ("colour=red", 2, "'colour'"),
        ("2026-13-01..", 2, "not a date"),
        ("2027-01-01..", 1, "has no start"),
    ],
)
def test_a_side_that_picks_nothing_is_named(coldstart, built, side, exit_code, message):
    assert message in coldstart("compare", "app:1", side, "--lake", built, exit_code=exit_code).stderr


def test_a_regression_traces_back_to_its_requests(coldstart, built):
    [row] = json.loads(coldstart("show", "regressions", "--format", "json", "--lake", built).stdout)
    assert (row["a"], row["b"], row["verdict"]) == ("acme/app:1", "acme/app:2", "slower")
    behind = json.loads(coldstart("trace", "regressions", "--format", "json", "--lake", built).stdout)
    assert sorted(r["source_line"] for r in behind if r["table"] == "silver.requests") == list(range(2, 12))
