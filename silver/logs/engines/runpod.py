"""Runpod's system lines, and those of its serverless SDK."""

from collections.abc import Iterator
from dataclasses import replace

from silver.logs.engines.libraries import LIBRARIES
from silver.logs.markers import Failure, JobEnd, JobStart, Marker, Vocabulary

_IMAGE = r"(?P<image>\S+)"
_OLD_DRIVER = "The host's driver is too old for the image. Restrict the endpoint's CUDA versions."

# fmt: off
# The container never ran.
REFUSALS = (
    Failure("driver_too_old", r"^error starting container: .*unsatisfied condition: cuda",
        says=_OLD_DRIVER, kind="cuda_driver", is_final=True),
    Failure("container_start_failed", r"^error starting container",
        says="The host could not start the container.", is_final=True, is_general=True),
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
    Marker("waiting", r"^(?P<uses_cached_model>model ready)", cue="model ready"),
    *REFUSALS,
    # The cause of a refusal, where it has a line of its own.
    Failure("driver_too_old", r"nvidia-container-cli: .*unsatisfied condition: cuda", says=_OLD_DRIVER,
        kind="cuda_driver"),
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

# Outside a worker the SDK logs plain text, with any job's id before the message.
_PLAIN = r"^(?:[A-Z]+ *\| )?(?:(?P<job_id>[\w-]{1,80}) \| )?"


def _prestart_failures() -> Iterator[Failure]:
    """The SDK reports a hook's exception on one line. It has passed its checks, and can serve nothing."""
    for cause in LIBRARIES.markers:
        if isinstance(cause, Failure) and cause.is_specific:
            pattern = rf"{_PLAIN}prestart_failed \| .*{cause.pattern}"
            yield replace(cause, pattern=pattern, cue="prestart_failed", is_boot_only=True, is_final=True)


# fmt: off
SDK_MARKERS = (
    Marker("sdk_start", r"(?<!`)--- Starting Serverless Worker(?![^`]*`|.*---.* [a-z]+ [a-z]+)",
        step="sdk_checks", says="The handler is imported, and the SDK starts.",
        cue="--- Starting Serverless Worker"),
    Marker("checks_start", rf"{_PLAIN}Running \d+ fitness check", cue=" fitness check(s)"),
    Marker("checks_passed", r"All fitness checks passed", step="sdk_checks", says="The SDK can take jobs."),
    Marker("job", r"Jobs in progress: (?P<n_jobs>[1-9]\d*)", is_recurring=True, n_kept=2),
    JobStart("job_started", rf"{_PLAIN}Started\.$", cue="Started."),
    JobEnd("job_finished", rf"{_PLAIN}Finished\.$", cue="Finished."),
    # An old SDK prints no full stop. The bare words would be cues in too many other lines.
    *(
        kind(name, rf"{_PLAIN}{word}\.?$", cue=cue)
        for kind, name, word in ((JobStart, "job_started", "Started"), (JobEnd, "job_finished", "Finished"))
        for cue in (f"| {word}", f'"{word}"', rf'\"{word}\"')
    ),
    Failure("fitness_check_failed", r"Fitness check failed", says="The SDK found the host unfit, and left.",
        is_boot_only=True, is_final=True),
    *_prestart_failures(),
    Failure("prestart_failed", rf"{_PLAIN}prestart_failed \| ", says="A prestart hook raised an exception.",
        cue="prestart_failed", is_boot_only=True, is_final=True),
    Failure("bad_settings", rf"{_PLAIN}test_input\.json not found, exiting", cue="test_input.json not found",
        says="The SDK found no queue to serve, as on a pod or a desk, and no test input.", is_boot_only=True,
        is_final=True),
)
# fmt: on

SDK = Vocabulary("runpod-sdk", SDK_MARKERS, traffic=("Jobs in queue", "Finished.", "Finished running"))
