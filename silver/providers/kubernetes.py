"""Kubernetes' terms: the labels and event wordings that it uses, and its failures.

It has no pools, no snapshots and no billing rules. A cluster's owner pays for nodes.
"""

import re

PROVIDER = "kubernetes"
TITLE = "Kubernetes"

# A pod's labels that name its service. The first that it has wins.
SERVICE_LABELS = {
    "serving.kserve.io/inferenceservice": "InferenceService",
    "serving.knative.dev/service": "Knative Service",
    "leaderworkerset.sigs.k8s.io/name": "LeaderWorkerSet",
}
# The number of a Knative revision, which KServe's serverless mode makes too.
REVISION_LABEL = "serving.knative.dev/configurationGeneration"
# A shorter wait for a node or a pull is only the scheduler's turn, or a check that the image is current.
REAL_WAIT_S = 5
# Knative moves a container's readiness probe to this side-car.
PROBING_SIDECAR = "queue-proxy"

# A node's labels, the most exact first.
GPU_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "k8s.amazonaws.com/accelerator",
    "amd.com/gpu.product-name",
)
ZONE_LABELS = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region")
MACHINE_LABELS = ("node.kubernetes.io/instance-type",)
# GKE's names that leave out what tells the card from its relatives.
CARDS = {
    "nvidia-tesla-a100": "A100 40GB",
    "nvidia-a100-80gb": "A100 SXM4 80GB",
    "nvidia-h100-80gb": "H100 SXM",
    "nvidia-h100-mega-80gb": "H100 SXM",
}

_DURATION = r"(?:\d+(?:\.\d+)?(?:ms|[µμu]s|ns|[hms]))+"
PULLED = re.compile(
    rf'Successfully pulled image "[^"]*"(?: in (?P<took>{_DURATION}))?'
    rf"(?: \((?P<with_wait>{_DURATION}) including waiting\))?(?:\. Image size: (?P<bytes>\d{{1,15}}) bytes)?"
)
ALREADY_PRESENT = "already present on machine"
PROBE_KILL = re.compile(r"failed (startup|liveness) probe")
PROBE_KILLS = ("startup_probe_killed", "liveness_probe_killed")
# Cluster Autoscaler's and Karpenter's reasons for "a node is on its way".
SCALE_UPS = ("TriggeredScaleUp", "Nominated")
PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
CREATE_ERRORS = ("CreateContainerConfigError", "CreateContainerError")

# The causes that a pod's status and events can give, with what each means.
FAILURES = {
    "no_capacity": "No node had room for the pod, and none was added.",
    "unschedulable": "The pod could not be placed, because of its volumes.",
    "image_pull_failed": "The image could not be pulled. Check its name and the pod's imagePullSecrets.",
    "container_create_failed": "The container could not be created, as when its Secret is absent.",
    "init_container_failed": "An init container failed, so the main container never started.",
    "host_out_of_memory": "The container ran out of RAM and was killed. Raise resources.limits.memory.",
    "startup_probe_killed": "The start-up probe gave up, and killed the server while it booted.",
    "liveness_probe_killed": "The liveness probe killed the server while it booted. Add a start-up probe.",
    "evicted": "The pod was evicted from its node.",
    "crash_loop": "The container exits again and again. `kubectl logs --previous` may say why.",
    "container_exited": "The container exited before it was ready.",
}
