"""The watcher against a real API server, under the manual's Role. One story is played, and then examined."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import dagster as dg
import pytest

import coldstart as interface
from bronze.kubernetes.capture import WATCH, Capture, Totals
from bronze.kubernetes.client import Cluster
from bronze.kubernetes.namespace import PODS, Namespace
from bronze.kubernetes.watcher import Pace, Watcher
from bronze.lake import Lake
from bronze.observation import Kind
from pipelines.cluster import KubernetesSettings, watch_lock
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.cluster import keep_watching_kubernetes
from pipelines.settings import Settings
from tests.bronze.kubernetes.played import SECRET, PlayedPod
from tests.kubernetes_server import api_server, eventually  # noqa: F401
from tests.pipelines.orchestration.test_definitions import metadata_of, tick
from tests.silver.logs.given import crash, server_boot

QUICK = Pace(tick_s=0.05, land_s=0.5, retry_s=0.05)


@pytest.fixture(scope="module")
def server(api_server):  # noqa: F811
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(api_server.kubeconfig))
        yield api_server


@contextmanager
def watching(lake):
    with closing(Cluster()) as cluster, ThreadPoolExecutor(1) as thread:
        watcher = Watcher(lake, cluster, pace=QUICK)
        watched = thread.submit(watcher.watch)
        try:
            yield watcher.totals
        finally:
            watcher.stop()
            watched.result()


def landed(lake, kind):
    return [
        json.loads(line) for seen in lake.observations([kind]) for line in lake.read(seen).text().splitlines()
    ]


def wait_for_lines(server, lake):
    n_printed = sum(len(run) for runs in server.kubelet.runs.values() for run in runs)
    eventually(lambda: len(landed(lake, Kind.KUBERNETES_LOGS)) >= n_printed, "the printed lines to land")


def scale_from_zero(server):
    pod = PlayedPod(server, "chat-7d9c5b6f8-x2x4z")
    pod.event(0, "FailedScheduling", "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.", None)
    time.sleep(1)
    pod.schedule()
    pod.event(70, "Pulled", 'Successfully pulled image "a" in 1m0s (1m0s including waiting)')
    pod.start(85)
    return pod


def crash_once(pod, seconds):
    pod.start(seconds)
    pod.print(
        [*server_boot(pod.t + seconds + 5)[:4], *crash(pod.t + seconds + 20, "ValueError: no such model")]
    )
    pod.exit(seconds + 21, backs_off=True)


@pytest.fixture(scope="module")
def story(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    lake = Lake.at(folder / "lake")
    with watching(lake) as totals:
        PlayedPod(server, "redis-5c6d7f8b9-b2b2b", gpus=0).event(0, "Pulled", "not asked for")
        chat, looping = scale_from_zero(server), PlayedPod(server, "loop-5c6d7f8b9-c2c2c")
        boot = server_boot(chat.t + 100)
        # The cut lies between two lines of one stamp.
        chat.print(boot[:9])
        looping.schedule()
        crash_once(looping, 10)
        cut_short = PlayedPod(server, "brief-5c6d7f8b9-d2d2d")
        cut_short.schedule()
        cut_short.start(1)
        cut_short.print(server_boot(cut_short.t + 2)[:7])
        wait_for_lines(server, lake)
        cut_short.delete(40)
        eventually(lambda: totals.n_events == chat.n_events, "the events")

        server.kill("kube-apiserver")
        chat.print(boot[9:])
        server.start_api()
        chat.become_ready(207)
        crash_once(looping, 50)
        wait_for_lines(server, lake)
        eventually(lambda: not server.call("GET", "api/v1/namespaces/ml/events")["items"], "events to expire")
    # While nothing watches, one run ends unseen and is left as the previous one.
    crash_once(looping, 100)
    looping.start(200)
    with watching(lake):
        wait_for_lines(server, lake)
        chat.delete(1200)
        eventually(lambda: deletions(lake) == 2, "the deletion to land")
    tables = interface.Lake(folder / "lake")
    tables.build()
    return SimpleNamespace(lake=lake, tables=tables, failures=totals.failures, node_wait_s=chat.node_wait_s)


def deletions(lake):
    lines = landed(lake, Kind.KUBERNETES_OBJECTS)
    return sum(line["type"] in ("DELETED", "MISSING") for line in lines)


def pod_of(story, endpoint, columns):
    return story.tables.query(f"select {columns} from silver.pods where endpoint_id = '{endpoint}'").rows()


def test_a_scale_from_zero_is_split_across_a_restart_of_the_api_server(story):
    parts = "node_wait_s, pull_wait_s, pod_setup_s, container_start_s, engine_boot_s, readiness_lag_s"
    assert pod_of(story, "chat", f"gpu, outcome, {parts}") == [
        ("NVIDIA L4", "ready", story.node_wait_s, 60, 25, 15, 100, 7)
    ]
    assert story.node_wait_s >= 1
    assert story.failures["pods", None]


def test_every_run_of_a_crash_loop_has_its_log(story):
    failures = story.tables.query(
        "select endpoint_id, n_failures, n_crash_loops, message from gold.boot_failures"
    )
    assert failures.rows() == [("loop", 3, 1, "ValueError: no such model")]


def test_a_pod_deleted_in_mid_boot_keeps_its_log_and_has_not_failed(story):
    assert pod_of(story, "brief", "outcome, failure_cause") == [("stopped", None)]
    boots = story.tables.query("select outcome, observed_s from silver.boots where endpoint_id = 'brief'")
    assert boots.rows() == [("incomplete", 15)]


def test_no_line_is_lost_or_doubled(story, server):
    for name, runs in server.kubelet.runs.items():
        lines = [line for line in landed(story.lake, Kind.KUBERNETES_LOGS) if line["worker_id"] == name]
        assert [f"{line['ts']} {line['line']}" for line in lines] == [line for run in runs for line in run]


def test_expired_events_stay_and_no_object_is_doubled(story):
    objects = [line["object"] for line in landed(story.lake, Kind.KUBERNETES_OBJECTS) if "object" in line]
    assert [item["reason"] for item in objects if item["kind"] == "Event"] == ["FailedScheduling", "Pulled"]
    versions = [item["metadata"]["resourceVersion"] for item in objects if item["kind"] == "Pod"]
    assert len(versions) == len(set(versions))


def test_only_pods_with_a_gpu_land_and_without_their_environment(story):
    text = "".join(story.lake.read(seen).text() for seen in story.lake.observations())
    assert "GREETING" in text
    assert SECRET not in text
    assert "redis" not in text


def test_check_knows_the_clusters_watcher_and_its_crash_loop(story):
    found = {finding.key: finding.state for finding in story.tables.check().findings}
    assert found == {"watcher/kubernetes": "met", "crash_loop/kubernetes/loop": "breached"}


def test_a_second_poll_lands_nothing_again(story, coldstart):
    assert "new of 1 pods, with 0 events and 7 log lines" in coldstart("poll", "--kubernetes").stdout
    assert "new of 0 pods, with 0 events and 0 log lines" in coldstart("poll", "--kubernetes").stdout
    assert "new of 1 pods" in coldstart("poll", "--kubernetes", "--selector", "app=redis").stdout


def test_without_the_cluster_role_a_poll_says_that_it_cannot_read_nodes(story, coldstart):
    result = coldstart("poll", "--kubernetes", "--context", "tenant")
    assert "Nodes may not be read" in result.stderr
    assert "7 log lines" in result.stdout


def test_an_expired_watch_lists_again_and_finds_what_came_and_went(story, server, lake):
    gone = PlayedPod(server, "gone-5c6d7f8b9-f2f2f")
    with closing(Cluster()) as cluster:
        capture = Capture(lake, "test", WATCH, Totals())
        namespace = Namespace(cluster, capture, "ml", "app=gone", print)
        namespace.relist(PODS)
        server.call("DELETE", f"api/v1/namespaces/ml/pods/{gone.name}")
        # From before the API server's restart.
        namespace.versions[PODS] = "1"
        namespace.watch(PODS)
        assert namespace.versions[PODS] is None
        namespace.relist(PODS)
    capture.land()
    listed, missing = landed(lake, Kind.KUBERNETES_OBJECTS)
    assert (listed["object"]["metadata"]["uid"], missing["type"], missing["uids"]) == (
        gone.uid,
        "MISSING",
        [gone.uid],
    )


def test_dagsters_sensor_starts_a_watcher_once_the_settings_name_a_cluster(
    story, lake, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    defs = definitions(Settings(lake=lake.storage.location, campaigns=()))
    with dg.DagsterInstance.ephemeral() as instance:
        assert "no [kubernetes]" in tick(keep_watching_kubernetes, lake, instance).skip_message
        (tmp_path / "coldstart.toml").write_text("[kubernetes]\n")
        with watch_lock(lake, KubernetesSettings()):
            assert tick(keep_watching_kubernetes, lake, instance).skip_message == "A watcher is running."
        config = tick(keep_watching_kubernetes, lake, instance).run_config
        config["ops"]["bronze__kubernetes"]["config"]["watch_s"] = 0.5
        result = defs.resolve_job_def("watch_kubernetes").execute_in_process(config, instance=instance)
    assert metadata_of(result)["bronze/kubernetes"]["n_pods"] == 1
    assert {seen.origin for seen in lake.observations([Kind.KUBERNETES_OBJECTS])} == {WATCH}


def test_a_kubeconfigs_plug_in_gives_the_token(server, coldstart):
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    plug_in = {"command": "echo", "args": [json.dumps(credential | {"status": {"token": "reader"}})]}
    config = json.loads(server.kubeconfig.read_text())
    config["users"][0]["user"] = {"exec": plug_in | {"apiVersion": credential["apiVersion"]}}
    (file := server.folder / "with-plug-in").write_text(json.dumps(config))
    result = coldstart("poll", "--kubernetes", "--selector", "app=none", env={"KUBECONFIG": str(file)})
    assert "new of 0 pods" in result.stdout


def test_with_no_kubeconfig_a_pod_uses_its_own_account(server, coldstart, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("tenant")
    (tmp_path / "namespace").write_text("ml")
    for name, file in (("TOKEN", tmp_path / "token"), ("CERT", server.folder / "tls.crt")):
        monkeypatch.setattr(f"kubernetes.config.incluster_config.SERVICE_{name}_FILENAME", str(file))
    host, port = server.url.removeprefix("https://").split(":")
    env = {
        "KUBECONFIG": str(tmp_path / "absent"),
        "KUBERNETES_SERVICE_HOST": host,
        "KUBERNETES_SERVICE_PORT": port,
    }
    assert "pods in ml" in coldstart("poll", "--kubernetes", "--selector", "app=none", env=env).stderr


def test_doctor_tries_each_verb_of_the_role(server, coldstart):
    def checks(*options, exit_code):
        found = json.loads(
            coldstart("doctor", "--kubernetes", "--json", *options, exit_code=exit_code).stdout
        )
        return {check["check"]: check["status"] for check in found["checks"] if " " in check["check"]}

    verbs = ("list pods", "watch pods", "get pods", "get pods/log", "list events", "watch events")
    assert checks(exit_code=0).items() >= dict.fromkeys((*verbs, "get nodes"), "ok").items()
    lacking = dict.fromkeys(verbs, "failed") | {"get nodes": "warning"}
    assert checks("--context", "stranger", exit_code=1).items() >= lacking.items()


@pytest.mark.parametrize(
    ("options", "exit_code", "said"),
    [
        (["--context", "stranger"], 1, "answered 403"),
        (["--context", "nobody"], 2, "nobody"),
        (["--selector", "a in"], 1, "answered 400"),
        (["--namespace", "../nodes"], 2, "no namespace's name"),
    ],
)
def test_a_poll_that_cannot_begin_says_why(options, exit_code, said, server, coldstart, lake):
    assert said in coldstart("poll", "--kubernetes", *options, exit_code=exit_code).output
    assert not lake.exists()


def test_with_no_kubeconfig_the_error_says_where_it_looked(coldstart, tmp_path):
    missing = {"KUBECONFIG": str(tmp_path / "absent")}
    assert "no kubeconfig at" in coldstart("poll", "--kubernetes", env=missing, exit_code=2).output
