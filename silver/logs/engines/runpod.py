"""Runpod's system lines, and those of its serverless SDK."""

from silver.logs.markers import Failure, Marker, Vocabulary

_IMAGE = r"(?P<image>\S+)"

# fmt: off
# The container never ran.
REFUSALS = (
    Failure("driver_too_old", r"^error starting container: .*unsatisfied condition: cuda",
        says="The host's driver is too old for the image. Restrict the endpoint's CUDA versions.",
        kind="cuda_driver", is_final=True),
    Failure("container_start_failed", r"^error starting container",
        says="The host could not start the container.", is_final=True),
    Failure("container_create_failed", r"^error creating container",
        says="The host could not create the container.", is_final=True),
    Failure("image_pull_failed", r"^error pulling image",
        says="The image could not be pulled. Check its name and the registry's credentials.", is_final=True),
    Failure("model_not_found", r"^image ready, model (?:not found|download failed)",
        says="Runpod could not fetch the endpoint's cached model.", kind="model_access", is_final=True),
)

SYSTEM_MARKERS = (
    Marker("fetching", rf"^create container: still fetching image {_IMAGE}"),
    Marker("create", rf"^create container {_IMAGE}$"),
    Marker("start", r"^start container(?: for (?P<image>\S+?))?(?:: begin)?$"),
    Marker("stop", r"^stop container\b"),
    Marker("remove", r"^remove container\b"),
    Marker("pull_start", r"^\S+ Pulling from \S+$", cue=" Pulling from "),
    Marker("fetching", r"^[0-9a-f]{12}:? Pulling fs layer", cue=" Pulling fs layer"),
    Marker("fetching", r"^[0-9a-f]{12}:? Pull complete", cue=" Pull complete"),
    Marker("pulled", rf"^Status: Downloaded newer image for {_IMAGE}"),
    Marker("up_to_date", rf"^Status: Image is up to date for {_IMAGE}"),
    Marker("load_start", r"^loading container image from cache"),
    Marker("loaded", rf"^Loaded image(?:: {_IMAGE})?"),
    Marker("waiting", r"^image pull: \S+: pending"),
    Marker("waiting", r"^worker is ready"),
    Marker("waiting", r"^model ready"),
    *REFUSALS,
    Failure("host_out_of_memory", r"container is unhealthy: triggered memory limits",
        says="The container ran out of RAM.", kind="out_of_memory", is_recurring=True),
    Failure("container_exited", r"worker exited with exit code [1-9]",
        says="The container exited, and the log gives no cause.", is_specific=False, is_final=True),
)
# fmt: on

SYSTEM = Vocabulary(
    "runpod",
    SYSTEM_MARKERS,
    traffic=(" Downloading [", " Extracting ["),
)

SDK = Vocabulary(
    "runpod-sdk",
    (
        Marker("sdk_start", r"--- Starting Serverless Worker"),
        Marker("checks_passed", r"All fitness checks passed"),
        Marker("job", r"Jobs in progress: [1-9]", is_recurring=True),
        Failure(
            "fitness_check_failed",
            r"Fitness check failed",
            says="The SDK found the host unfit, and left.",
            is_final=True,
        ),
    ),
    traffic=("Jobs in queue", "Finished.", "Finished running"),
)
