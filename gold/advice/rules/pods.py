"""Rules for Kubernetes pods: what comes before the container, and the probes after it."""

import polars as pl
from polars import col

from gold.advice.rule import AS_SET, LATELY, NEARLY_ALL, Estimate, Option, Recency, Rule, Sentence
from gold.advice.rules.terms import DID_NOT_FAIL, NEEDS_CLAIM, failed_of
from silver.providers.kubernetes import PROBE_KILLS

LONG_NODE_WAIT_S = 30
LONG_PULL_S = 20
LONG_INIT_S = 20
LONG_LAG_S = 5
QUICK_PERIOD_S = 2

# A node or a pull is waited for only now and then, and is long when it is.
_OFTEN = Recency(20, 0.2)
# Warm requests are rows too.
_IS_A_PODS_START = col("is_pod") & (col("start_id").is_not_null() | col("request_id").is_null())

SPARE_NODE = Rule(
    remedy="spare_node",
    title="Keep a spare GPU node",
    among=DID_NOT_FAIL & col("node_wait_s").is_not_null(),
    is_at_fault=col("node_wait_s") >= LONG_NODE_WAIT_S,
    seconds=col("node_wait_s"),
    parts=frozenset({"placement"}),
    recency=_OFTEN,
    adds_cost=True,
    estimate=Estimate(NEARLY_ALL.seconds, "if pods come one at a time"),
    evidence=(Sentence("{boots} waited {typical_s} for a node."),),
    options=(
        Option(
            "Run a placeholder pod that asks for a GPU, with a negative PriorityClass, so that a real pod "
            "takes its node at once"
        ),
        Option("Raise the node pool's minimum size by one"),
        Option(
            "Keep one replica up (min-scale, minReplicas or minReplicaCount)", note="It then never boots."
        ),
    ),
    caveats=(Sentence("The spare node is billed all the time."),),
)

NO_CAPACITY = Rule(
    remedy="no_capacity",
    title="Let the pod run on more kinds of node",
    among=_IS_A_PODS_START,
    is_at_fault=col("cause") == "no_capacity",
    seconds=col("lost_s"),
    parts=frozenset({"placement"}),
    recency=_OFTEN,
    evidence=(Sentence("{boots} never got a node."),),
    options=(
        Option("Allow more zones, machine types or GPUs in the node pool and the pod's nodeSelector"),
        Option("Raise the node pool's maximum size or the GPU quota, or reserve capacity"),
    ),
)

_WAYS_OUT = {
    "image_pull_failed": "Check the image's name and tag, and the pod's imagePullSecrets",
    "container_create_failed": "Create the Secret or ConfigMap that `kubectl describe pod` names as absent",
    "init_container_failed": "Read the init container's log: `kubectl logs POD --all-containers`",
    "unschedulable": "Give the pod a volume that its GPU nodes can mount: in their zone, or ReadWriteMany",
    "host_out_of_memory": "Raise the container's resources.limits.memory",
}

CANNOT_START = Rule(
    remedy="cannot_start",
    title="Remove what stops the pod from starting",
    among=_IS_A_PODS_START,
    # A crash loop has a remedy of its own.
    is_at_fault=col("cause").is_in(list(_WAYS_OUT)) & ~col("is_crash_loop"),
    seconds=col("lost_s"),
    parts=frozenset({"failed_starts"}),
    recency=_OFTEN,
    estimate=NEARLY_ALL,
    evidence=(Sentence("{boots} failed, most recently with {cause}."),),
    options=tuple(Option(text, when=failed_of(cause)) for cause, text in _WAYS_OUT.items()),
)

IMAGE_AHEAD = Rule(
    remedy="image_ahead",
    title="Pull the image ahead of the pod",
    among=DID_NOT_FAIL & col("pull_wait_s").is_not_null(),
    is_at_fault=col("pull_wait_s") >= LONG_PULL_S,
    seconds=col("pull_wait_s"),
    parts=frozenset({"pull"}),
    recency=_OFTEN,
    figures={"has_waited_for_node": (col("node_wait_s") >= LONG_NODE_WAIT_S).mean() > 0.5},
    evidence=(Sentence("{boots} waited {typical_s} for images to be pulled."),),
    options=(
        Option(
            "Put the image on the nodes' boot disk, or turn on image streaming",
            when=lambda c: c["has_waited_for_node"],
            note="Streaming moves some of the pull into the boot.",
        ),
        Option(
            "Run a DaemonSet with the same image on the GPU nodes",
            note="It helps only on a node that is up before the pod needs it.",
            estimate=NEARLY_ALL,
        ),
    ),
)

INIT_CONTAINERS = Rule(
    remedy="init_containers",
    title="Keep what the init containers fetch on a volume",
    among=DID_NOT_FAIL & col("init_containers_s").is_not_null(),
    is_at_fault=col("init_containers_s") >= LONG_INIT_S,
    seconds=col("init_containers_s"),
    parts=frozenset({"init_containers"}),
    evidence=(Sentence("{boots} waited {typical_s} for init containers."),),
    options=(
        Option(
            "If they download the model, keep it on a PersistentVolumeClaim (in KServe, storageUri: pvc://…)",
            note=NEEDS_CLAIM,
        ),
    ),
)

STARTUP_PROBE = Rule(
    remedy="startup_probe",
    title="Give the boot a longer start-up probe",
    among=_IS_A_PODS_START,
    columns={"longest_boot_s": col("container_to_ready_s").max().over("subject")},
    is_at_fault=col("cause").is_in(PROBE_KILLS),
    seconds=col("lost_s"),
    parts=frozenset({"failed_starts"}),
    recency=LATELY,
    estimate=NEARLY_ALL,
    figures={"limit_s": (2 * pl.max_horizontal(col("boot_limit_s", "longest_boot_s").max(), 300)).ceil()},
    evidence=(
        Sentence(
            "{boots} outlasted a probe that allows {boot_limit_s:,.0f} s, which killed the container.",
            lambda c: c["boot_limit_s"],
        ),
        Sentence("{boots} outlasted a probe, which killed the container."),
    ),
    options=(
        Option(
            "Add a startupProbe whose failureThreshold × periodSeconds is {limit_s:,.0f} s or more",
            when=lambda c: c["cause"] == "liveness_probe_killed",
        ),
        Option(
            "Raise the startupProbe's failureThreshold × periodSeconds to {limit_s:,.0f} s or more",
            when=lambda c: c["cause"] == "startup_probe_killed",
        ),
    ),
    caveats=(Sentence("A server that hangs, or a probe on the wrong port, looks the same."),),
)

READINESS_PERIOD = Rule(
    remedy="readiness_period",
    title="Probe for readiness more often",
    among=DID_NOT_FAIL & col("readiness_lag_s").is_not_null(),
    # The lag falls anywhere in a period, so one short lag shows nothing.
    columns={
        "is_delayed": col("probe_delay_s") > col("container_to_ready_s") - col("readiness_lag_s"),
        "usual_lag_s": col("readiness_lag_s").mean().over("subject", "probe_period_s", "probe_delay_s"),
    },
    is_at_fault=(col("usual_lag_s") >= LONG_LAG_S)
    & ((col("probe_period_s") > QUICK_PERIOD_S) | col("is_delayed")),
    seconds=col("readiness_lag_s"),
    parts=frozenset({"readiness_lag"}),
    recency=AS_SET,
    estimate=Estimate(
        lambda c: min(c["median_s"], c["probe_delay_s"] if c["is_delayed"] else c["probe_period_s"]) - 1,
        "since about a second of lag remains",
    ),
    evidence=(Sentence("{boots} had been ready for {typical_s} before a probe said so."),),
    options=(
        Option(
            "Remove the probes' initialDelaySeconds of {probe_delay_s:,.0f}, which outlasts the boot",
            when=lambda c: c["is_delayed"],
        ),
        Option(
            f"Lower the readiness and start-up probes' periodSeconds from {{probe_period_s:,.0f}} to "
            f"{QUICK_PERIOD_S}",
            when=lambda c: c["probe_period_s"] > QUICK_PERIOD_S,
            note="Raise each failureThreshold to match, or the probes will give up sooner.",
        ),
    ),
)

RULES = (SPARE_NODE, NO_CAPACITY, CANNOT_START, IMAGE_AHEAD, INIT_CONTAINERS, STARTUP_PROBE, READINESS_PERIOD)
