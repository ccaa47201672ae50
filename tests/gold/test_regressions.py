import duckdb

from gold.regressions import REGRESSIONS, regressions
from pipelines.lake.catalog import tables
from tests.gold.whatif.lakes import request
from tests.tables import at, rows_of


def released(version, delay_s, n=6, day=None, **facts):
    start = 86_400 * (day or version)
    return [request(start + 900 * i, delay_s + i, release_version=version, **facts) for i in range(n)]


def found(requests, releases=()):
    given = {"silver.requests": requests, "silver.releases": releases}
    frames = {name: tables()[name].frame(given.get(name, ())) for name in REGRESSIONS.inputs}
    return regressions({name: frame.lazy() for name, frame in frames.items()})[REGRESSIONS.name]


def steps(requests, releases=()):
    return found(requests, releases).filter(phase="overall").select("change", "a", "b", "verdict").rows()


def n_warnings(requests):
    rows = found(requests)  # noqa: F841 (DuckDB reads it by name)
    [check] = REGRESSIONS.checks
    return len(duckdb.sql(check.offenders.replace(REGRESSIONS.name, "rows")).fetchall())


def test_each_release_is_compared_with_the_one_before():
    requests = released(9, 100.0) + released(10, 150.0) + released(11, 100.0)
    assert steps(requests) == [("release", "9", "10", "slower"), ("release", "10", "11", "faster")]


def test_a_campaigns_changes_of_cell_are_no_releases_but_those_that_it_finds_are():
    probes = [row for version in range(1, 6) for row in released(version, 100.0, campaign="nightly")]
    made = {1: (3600, "manual"), 2: (20, "manual"), 4: (3600, "manual"), 5: (20, "git_build")}
    releases = [
        {"endpoint_id": probes[0]["endpoint_id"], "version": version, "trigger": trigger}
        | {"released_at": at(86_400 * version - before_s)}
        for version, (before_s, trigger) in made.items()
    ]
    assert [(a, b) for _, a, b, _ in steps(probes, releases)] == [("1", "4"), ("4", "5")]


def test_the_check_warns_until_the_slow_release_is_replaced():
    slowed = released(1, 100.0) + released(2, 150.0)
    assert n_warnings(slowed) == 1
    assert n_warnings(slowed + released(3, 100.0)) == 0


def test_a_move_to_another_gpu_or_host_state_is_no_regression():
    assert steps(released(1, 100.0, gpu="L4") + released(2, 200.0, gpu="A40")) == []
    pulled = released(2, 200.0, day=3, host_state="image_pulled")
    requests = released(1, 100.0, host_state="known_worker") + released(2, 100.0, host_state="known_worker")
    assert steps(requests + pulled) == [("release", "1", "2", "unchanged")]


def test_a_release_of_a_new_tag_is_told_once_and_a_rival_image_is_no_tag():
    assert steps(released(1, 100.0) + released(2, 150.0, image="app:2")) == [
        ("image", "app:1", "app:2", "slower")
    ]
    assert steps(released(None, 100.0, day=1) + released(None, 150.0, day=2, image="other:2")) == []


def test_logs_alone_show_which_phase_a_new_engine_version_slowed():
    boots, phases = [], []
    for i, (version, compile_s) in enumerate([("0.9.0", 20.0)] * 6 + [("0.10.0", 50.0)] * 6):
        facts = {"engine": "vllm", "engine_version": version, "start_to_ready_s": 30 + compile_s}
        boots.append({"boot_id": str(i), "started_at": at(900 * i), **facts})
        phases += [
            {"boot_id": str(i), "phase": phase, "seconds": seconds}
            for phase, seconds in {"process_start": 30.0, "compile": compile_s}.items()
        ]
    given = dict.fromkeys(REGRESSIONS.inputs, ()) | {"silver.boots": boots, "silver.boot_phases": phases}
    rows = rows_of(REGRESSIONS.name, given)
    assert {(row["a"], row["b"], row["phase"], row["verdict"], row["change_s"]) for row in rows} == {
        ("0.9.0", "0.10.0", "overall", "slower", 30),
        ("0.9.0", "0.10.0", "compile", "slower", 30),
        ("0.9.0", "0.10.0", "process_start", "unchanged", 0),
    }
