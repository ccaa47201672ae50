import pytest

from silver.pods.starts import join
from tests.silver.logs.given import at, bare, boots_of, crash, server_boot
from tests.silver.pods.given import (
    NAME,
    PROBE,
    container,
    ended,
    event,
    joined,
    node,
    pod,
    running,
    scale_from_zero,
    stamp,
    waiting,
)

OTHER = "chat-7d9c5b6f8-b5b6c"
NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu."
PROBE_KILL = "Container server failed startup probe, will be restarted"
DELETED_AT_450 = {"deletionTimestamp": stamp(480), "deletionGracePeriodSeconds": 30}


def facts(items, *columns, **logs):
    [found] = joined(items, **logs).pods
    return tuple(found[column] for column in columns)


def test_a_start_is_split_into_parts_that_add_up():
    items, log = scale_from_zero()
    parts = ("node_wait_s", "init_containers_s", "pull_wait_s", "pod_setup_s", "container_start_s")
    found = facts(items, *parts, "engine_boot_s", "readiness_lag_s", "created_to_ready_s", log=log)
    assert found == (300, 20, 60, 5, 15, 100, 7, 507)


def test_objects_given_twice_count_once():
    items, log = scale_from_zero()
    assert facts(items * 2, "restarts", "pull_wait_s", log=log) == (0, 60)


def test_without_events_the_pull_is_unknown_and_not_zero():
    items, _ = scale_from_zero()
    assert facts(items[:1], "pull_wait_s", "pod_setup_s", "created_to_ready_s") == (None, None, 507)


@pytest.mark.parametrize(
    ("message", "figures"),
    [
        ('Successfully pulled image "a"', (None, None, None, False)),
        ('Successfully pulled image "a" in 640ms', (0.64, None, None, False)),
        (
            'Successfully pulled image "a" in 1m19.178s (1h0m1s including waiting)',
            (79.178, 3601, None, False),
        ),
        (
            'Successfully pulled image "a" in 2s (3s including waiting). Image size: 7 bytes.',
            (2, 3, 7, False),
        ),
        ('Container image "a" already present on machine', (None, None, None, True)),
    ],
)
def test_each_wording_of_a_pull_is_read(message, figures):
    columns = ("image_pull_s", "image_pull_with_wait_s", "image_bytes", "is_image_present")
    assert facts([pod(), event(310, "Pulled", message)], *columns) == figures


@pytest.mark.parametrize(
    ("metadata", "endpoint"),
    [
        ({}, "chat"),
        ({"labels": {"serving.knative.dev/service": "llm"}}, "llm"),
        (
            {
                "labels": {
                    "serving.knative.dev/service": "a-predictor",
                    "serving.kserve.io/inferenceservice": "a",
                }
            },
            "a",
        ),
        ({"ownerReferences": [{"kind": "StatefulSet", "name": "big-model"}]}, "big-model"),
        ({"ownerReferences": [{"kind": "ReplicaSet", "name": "by-hand"}]}, "by-hand"),
        ({"ownerReferences": []}, NAME),
    ],
)
def test_the_owner_is_the_endpoint(metadata, endpoint):
    assert facts([pod(metadata=metadata)], "endpoint_id") == (endpoint,)


def test_a_name_in_two_namespaces_is_two_endpoints():
    pods = joined([pod(), pod(OTHER, metadata={"namespace": "staging"})]).pods
    assert {found["endpoint_id"] for found in pods} == {"ml/chat", "staging/chat"}


@pytest.mark.parametrize(
    ("labels", "gpu"),
    [
        ({"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}, "NVIDIA A100-SXM4-80GB"),
        ({"cloud.google.com/gke-accelerator": "nvidia-tesla-t4"}, "Tesla T4"),
        ({"cloud.google.com/gke-accelerator": "nvidia-tesla-a100"}, "NVIDIA A100 40GB"),
        ({"karpenter.k8s.aws/instance-gpu-name": "a10g"}, "NVIDIA A10G"),
        ({"nvidia.com/gpu.product": "A100-SXM4-40GB-MIG-1g.5gb"}, "A100-SXM4-40GB-MIG-1g.5gb"),
        ({}, None),
    ],
)
def test_the_gpu_comes_from_the_node_or_else_from_the_selector(labels, gpu):
    assert facts([pod(), node(labels)], "gpu") == facts([pod(spec={"nodeSelector": labels})], "gpu") == (gpu,)


def test_the_main_container_is_the_one_with_the_gpu():
    spec = {"containers": [container("proxy", 0), container(gpus=2)]}
    items = [pod(spec=spec, state=running(400)), event(310, "Started", of="containers{proxy}")]
    assert facts(items, "container_started_at", "gpu_count", "restarts") == (at(400), 2, 0)


def test_the_first_start_is_unknown_once_only_later_ones_show():
    late = pod(state=running(900), last=ended(700, 750), restarts=4)
    assert facts([late], "container_started_at", "restarts") == (None, 4)
    assert facts([late, event(320, "Started", until=900, count=5)], "container_started_at") == (at(320),)


def test_a_pod_with_no_probe_is_not_timed_by_its_ready_condition():
    items = [pod(spec={"containers": [container()]}, state=running(390), ready=390)]
    assert facts(items, "created_to_ready_s", "outcome") == (None, "unknown")
    assert facts(items, "created_to_ready_s", "readiness_lag_s", log=server_boot(400)) == (500, None)


def test_a_readiness_long_after_the_boot_is_not_taken_for_the_first():
    items = [pod(state=running(390), ready=90_000)]
    assert facts(items, "created_to_ready_s", "readiness_lag_s", log=server_boot(400)) == (500, None)


def unplaced(*events):
    return [pod(scheduled=None), event(0, "FailedScheduling", NO_GPU, None), *events]


@pytest.mark.parametrize(
    ("items", "outcome", "cause"),
    [
        (unplaced(), "failed", "no_capacity"),
        (unplaced(event(2, "TriggeredScaleUp", of=None)), "unknown", None),
        (
            unplaced(event(2, "TriggeredScaleUp", of=None), event(9, "FailedScaleUp", of=None)),
            "failed",
            "no_capacity",
        ),
        ([pod(state=running(310), ready=400), event(9, "FailedScaleUp", of=None)], "ready", None),
        ([pod(state=waiting("ImagePullBackOff"))], "failed", "image_pull_failed"),
        ([pod(state=waiting("ContainerCreating"))], "unknown", None),
        ([pod(state=waiting("CreateContainerConfigError"))], "failed", "container_create_failed"),
        (
            [pod(status={"initContainerStatuses": [{"lastState": ended(301, 305)}]})],
            "failed",
            "init_container_failed",
        ),
        ([pod(state=ended(310, 350, 137, "OOMKilled"))], "failed", "host_out_of_memory"),
        ([pod(state=waiting("CrashLoopBackOff"), last=ended(700, 710), restarts=5)], "failed", "crash_loop"),
        ([pod(state=running(360), last=ended(310, 350), restarts=1, ready=500)], "ready", "container_exited"),
        # It served for a day, so that was no failed start.
        (
            [pod(state=running(90_010), last=ended(310, 90_000, 137, "OOMKilled"), restarts=1)],
            "unknown",
            None,
        ),
        (
            [pod(state=ended(310, 480, 137), metadata=DELETED_AT_450, status={"phase": "Failed"})],
            "stopped",
            None,
        ),
        ([pod(state=ended(310, 350, 0, "Completed"), status={"phase": "Succeeded"})], "stopped", None),
    ],
)
def test_failures_are_named(items, outcome, cause):
    assert facts(items, "outcome", "failure_cause") == (outcome, cause)


def interrupted(t):
    return [*server_boot(t)[:8], *crash(t + 50, "KeyboardInterrupt: terminated")]


def test_a_start_up_probe_is_named_where_the_log_only_shows_an_interrupt():
    spec = {"containers": [container(startupProbe=PROBE | {"failureThreshold": 6})]}
    items = [
        pod(spec=spec, last=ended(390, 451), state=running(452), restarts=1, ready=570),
        event(450, "Killing", PROBE_KILL),
    ]
    found = joined(items, previous=interrupted(400), current=server_boot(462))
    first, second = found.starts
    assert (first.failure.cause, second.failure) == ("startup_probe_killed", None)
    assert found.boots[first.boot["boot_id"]]["failure_cause"] == "startup_probe_killed"
    assert (found.pods[0]["boot_limit_s"], second.seconds["restarts_s"]) == (60, 62)
    assert (first.seconds["node_wait_s"], second.seconds["created_to_ready_s"]) == (None, 570)


def test_a_boot_cut_short_by_a_scale_down_has_not_failed():
    found = joined([pod(state=ended(390, 451), metadata=DELETED_AT_450)], log=interrupted(400))
    assert [boot["outcome"] for boot in found.boots.values()] == ["incomplete"]
    assert found.pods[0]["outcome"] == "stopped"


def test_a_crash_loop_takes_its_cause_from_the_log():
    items = [pod(state=waiting("CrashLoopBackOff"), last=ended(390, 421), restarts=3)]
    log = [
        *server_boot(400)[:8],
        bare(420, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"),
    ]
    assert facts(items, "failure_cause", "is_crash_loop", log=log) == ("gpu_out_of_memory", True)


def test_a_log_that_two_replicas_could_have_written_needs_a_name():
    replicas = [pod(state=running(390)), pod(OTHER, state=running(391))]
    assert joined(replicas, log=server_boot(400)).boots == {}
    [boot] = joined(replicas, **{f"logs/{OTHER}-current.txt": server_boot(400)}).boots.values()
    assert boot["worker_id"] == OTHER


def test_pods_without_a_gpu_are_no_starts_beside_those_with_one():
    redis = pod("redis-5c6d7f8b9-b2b2b", spec={"containers": [container(gpus=0)]})
    assert [start.pod["pod"] for start in joined([redis, pod()]).starts] == [NAME]
    assert len(joined([redis]).starts) == 1


def test_a_kserve_transformer_is_no_start_of_its_predictors_service():
    service = {"labels": {"serving.kserve.io/inferenceservice": "chat"}}
    helper = pod("chat-transformer-b2b2b", metadata=service, spec={"containers": [container(gpus=0)]})
    assert [start.pod["pod"] for start in joined([pod(metadata=service), helper]).starts] == [NAME]


def test_a_prefixed_log_is_a_pods_though_nothing_lists_the_pod():
    [boot] = boots_of(server_boot(), "kubectl")
    [added] = join((), [boot.fields | {"stream_id": boot.events[0].row.stream_id}]).boots.values()
    assert added == {"worker_id": "llm-0", "labels": '{"provider": "kubernetes"}'}


def test_an_exit_code_in_quotes_is_a_number():
    init = {"name": "fetch", "state": ended(302, 322, "0", "Completed")}
    more = {"spec": {"initContainers": [container("fetch", 0)]}, "status": {"initContainerStatuses": [init]}}
    assert facts([pod(state=running(330), **more)], "init_containers_s") == (20,)
