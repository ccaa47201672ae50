"""Advice for Kubernetes pods, as `explain` gives it."""

import pytest

import coldstart
from tests.silver.logs.given import server_boot, text_of
from tests.silver.pods.given import (
    PROBE,
    container,
    ended,
    event,
    listed,
    pod,
    running,
    scale_from_zero,
    waiting,
)


@pytest.fixture
def advice(tmp_path):
    def of(items, log=()):
        (tmp_path / "pods.json").write_text(listed(items))
        (tmp_path / "server.log").write_text(text_of(log, "docker -t"))
        boots = coldstart.explain([tmp_path / "pods.json", tmp_path / "server.log"])
        return {one["remedy"]: one for boot in boots for one in boot.advice}

    return of


def test_a_scale_from_zero_is_advised_in_kubernetes_terms_longest_first(advice):
    found = advice(*scale_from_zero())
    bounds = {"spare_node": 300, "image_ahead": 60, "init_containers": 20, "readiness_period": 7}
    assert {remedy: one["saving_s"] for remedy, one in found.items()}.items() >= bounds.items()
    assert list(found)[:2] == ["spare_node", "image_ahead"]
    assert "boot disk" in found["image_ahead"]["setting"]
    assert "PersistentVolumeClaim" in found["compile_cache"]["setting"]
    assert "runpod" not in str(found).lower()


def test_a_daemon_set_is_offered_where_the_node_was_there(advice):
    found = advice(scale_from_zero(node_wait_s=0)[0])
    assert "spare_node" not in found
    assert "DaemonSet" in found["image_ahead"]["setting"]


def test_a_quick_pod_gets_no_advice(advice):
    assert advice([pod(scheduled=1, state=running(3), ready=20), event(2, "Pulled", "already present")]) == {}


def test_a_probe_that_kills_the_boot_is_lengthened_and_is_no_crash_loop(advice):
    spec = {"containers": [container(startupProbe=PROBE | {"failureThreshold": 40})]}
    killed = pod(spec=spec, state=waiting("CrashLoopBackOff"), last=ended(1200, 1601, 137), restarts=2)
    found = advice(
        [killed, event(1600, "Killing", "Container server failed startup probe, will be restarted")]
    )
    assert list(found) == ["startup_probe"]
    assert "allows 400 s" in found["startup_probe"]["evidence"]
    assert "to 800 s" in found["startup_probe"]["setting"]


def test_a_delay_that_outlasts_the_boot_is_named(advice):
    spec = {"containers": [container(readinessProbe={"initialDelaySeconds": 300, "periodSeconds": 1})]}
    found = advice([pod(spec=spec, scheduled=0, state=running(5), ready=305)], server_boot(10))
    assert "initialDelaySeconds of 300" in found["readiness_period"]["setting"]
    assert found["readiness_period"]["saving_s"] == 195


@pytest.mark.parametrize(
    ("items", "remedy", "said"),
    [
        ([pod(scheduled=None), event(60, "FailedScaleUp", "out of resources", None)], "no_capacity", "zones"),
        ([pod(state=waiting("ImagePullBackOff"))], "cannot_start", "imagePullSecrets"),
        (
            [pod(state=waiting("CrashLoopBackOff"), last=ended(700, 710, 137, "OOMKilled"), restarts=4)],
            "crash_loop",
            "limits.memory",
        ),
    ],
)
def test_a_pod_that_failed_is_advised_on_its_failure_alone(items, remedy, said, advice):
    found = advice(items)
    assert list(found) == [remedy]
    assert said in found[remedy]["setting"]


def test_a_killed_run_lasts_until_its_kill_and_not_its_last_line(advice):
    killed = pod(state=running(600), last=ended(400, 590, 137), restarts=1)
    kill = event(560, "Killing", "Container server failed startup probe, will be restarted")
    assert advice([killed, kill], server_boot(410)[:8])["startup_probe"]["saving_s"] == 200


def test_a_summary_keeps_a_rare_wait_and_tells_a_logged_boot_from_an_unlogged_one(coldstart, tmp_path):
    items, log = scale_from_zero()
    for hour in range(1, 6):
        items += scale_from_zero(f"chat-7d9c5b6f8-b{hour}", 3600 * hour, node_wait_s=0)[0]
    (tmp_path / "pods.json").write_text(listed(items))
    (tmp_path / "server.log").write_text(text_of(log, "docker -t"))
    said = " ".join(coldstart("explain", "pods.json", "server.log").stdout.split())
    assert "median 207.0 s, at most 507.0 s; node_wait 300.0 s in 1 of them; image_pull 60.0 s;" in said
    assert "engine_boot 100.0 s in 1 with a log" in said
    assert "container_to_ready 122.0 s in 5 with no log" in said
