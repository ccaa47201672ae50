"""What is known about a pod, and the columns that a pod adds to a start."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from silver.contract import BOOLEAN, INSTANT, INTEGER, NUMBER, POLARS_TYPES, SOURCE_COLUMNS, TEXT, Column

BEFORE_CONTAINER = (
    Column("node_wait_s", NUMBER, "From the pod's creation until it had a node."),
    Column(
        "pull_wait_s", NUMBER, "Pulling the pod's images, with queueing and retries. Null without events."
    ),
    Column("init_containers_s", NUMBER, "Running its init containers."),
    Column("pod_setup_s", NUMBER, "The rest until its container first started: volumes, network, creation."),
)
SPLIT = (
    *BEFORE_CONTAINER,
    Column("restarts_s", NUMBER, "Failed runs of the pod's container, and the back-off after them."),
    Column("container_start_s", NUMBER, "From the container's start until its boot's first line."),
    Column("readiness_lag_s", NUMBER, "From the engine's ready line until a probe called the pod ready."),
    Column("created_to_ready_s", NUMBER, "From the pod's creation until both engine and probe were ready."),
)
PARTS = tuple(column.name for column in SPLIT[:-1])
PROBES = (
    Column("probe_period_s", NUMBER, "The longer period of the pod's start-up and readiness probes."),
    Column("probe_delay_s", NUMBER, "The longer of their initial delays."),
    Column(
        "boot_limit_s", NUMBER, "How long the start-up probe, or else the liveness probe, lets a boot take."
    ),
)
# Null for a start that is no pod's.
OF_A_START = (
    *SPLIT,
    *PROBES,
    Column("probed_ready_at", INSTANT, "When a probe first called the pod ready."),
    Column("held_from", INSTANT, "Since when the pod held its GPU for this start."),
    Column("held_until", INSTANT, "Its next start, or the last that was seen of the pod."),
)

POD = (
    Column("pod", TEXT, "The pod's name."),
    Column("namespace", TEXT, "Its namespace."),
    Column("uid", TEXT, "Its uid. A StatefulSet's pods share a name."),
    Column("endpoint_id", TEXT, "Its service or owner; `namespace/name` if two namespaces have that name."),
    Column("worker_id", TEXT, "Its name, likewise."),
    Column("owner_kind", TEXT, "InferenceService, Knative Service, Deployment, Job or their like."),
    Column("revision", INTEGER, "The number of its Knative or KServe revision, which is its release."),
    Column("container", TEXT, "The main container: the first that asks for a GPU."),
    Column("image", TEXT, "That container's image."),
    Column("node", TEXT, "The node that it was given."),
    Column("instance_type", TEXT, "The node's machine type."),
    Column("data_center", TEXT, "The node's zone."),
    Column("has_gpu", BOOLEAN, "True where it asks for a GPU."),
    Column("gpu", TEXT, "The card, from the node's labels or else from those that the pod demands."),
    Column("gpu_count", INTEGER, "The GPUs that it asks for."),
    Column(
        "is_counted", BOOLEAN, "False for a pod with no GPU or log beside others that have: it is no start."
    ),
    Column("outcome", TEXT, "ready, failed, stopped (before it was seen to be ready) or unknown."),
    Column("created_at", INSTANT, "When it was created. These times are whole seconds."),
    Column("scheduled_at", INSTANT, "When it was given a node."),
    Column("init_started_at", INSTANT, "When its first init container started."),
    Column("init_ended_at", INSTANT, "When its last one finished."),
    Column("container_started_at", INSTANT, "The main container's first start."),
    Column("ready_at", INSTANT, "The earliest time seen on a true `Ready` condition."),
    Column("stopped_at", INSTANT, "When it was told to stop, or finished."),
    Column("last_seen_at", INSTANT, "The last time at which it is known to have existed, or its finish."),
    Column("restarts", INTEGER, "Restarts of the main container."),
    Column("is_image_present", BOOLEAN, "True where the node already had the main image."),
    Column("image_pull_s", NUMBER, "The main image's pull, as the kubelet printed it."),
    Column("image_pull_with_wait_s", NUMBER, "The same with its time in the node's queue."),
    Column("image_bytes", INTEGER, "The image's size. A node may have had most of it."),
    Column("has_scale_up", BOOLEAN, "True where an autoscaler set out to add a node for it."),
    Column("n_failed_scale_ups", INTEGER, "How often that failed."),
    Column("has_probe", BOOLEAN, "False where it is called ready as soon as its container starts."),
    *PROBES,
    *SPLIT,
    Column("boot_id", TEXT, "The boot in silver.boots of its first run that did not fail, or of its last."),
    Column("engine_boot_s", NUMBER, "That boot, from its first line until ready."),
    Column("failure_cause", TEXT, "Why its latest failed start failed, even if a later one served."),
    Column("failure_message", TEXT, "The event, status or line that says so."),
    Column("is_crash_loop", BOOLEAN, "True where three or more runs in a row failed."),
    *SOURCE_COLUMNS,
)


def frame_of(rows: Sequence[Mapping[str, Any]], columns: Sequence[Column]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema={column.name: POLARS_TYPES[column.type] for column in columns})
