"""worker-vllm, Runpod's wrapper around `vllm serve`."""

from silver.logs.engines.vllm import GIVEN
from silver.logs.markers import Failure, Marker, Opening, Ready, Shutdown, Stage, Vocabulary

_COMMAND = (r"vllm serve (?P<model>[^-\s]\S*)", r"--model[ =](?P<model>\S+)", *GIVEN)

# fmt: off
MARKERS = (
    Opening("wrapper", r"Starting vLLM: ", Stage.WRAPPER, "imports",
        "The wrapper launches vLLM. The boot is timed from here.", facts=_COMMAND, trust=0),
    Ready("healthy", r"vLLM is healthy", Stage.READY, "http_start",
        "The wrapper's two-second poll found vLLM ready."),
    Shutdown("signalled", r"Received signal \d+, shutting down vLLM"),
    Marker("preflight", r"Model pre-flight: \S+ is fetchable"),
    # The wrapper then starts no engine, and answers every job with the cause.
    *(
        Failure(cause, rf"Model pre-flight failed{words}", Stage.WRAPPER, says=says, kind="model_access",
            is_final=True)
        for cause, words, says in (
            ("model_gated", ".*(?i:gated)", "The model is gated. Accept its licence, and set HF_TOKEN."),
            ("model_not_found", "", "The model was not found. Check its name, its revision and HF_TOKEN."),
        )
    ),
    Failure("engine_died", r"vLLM serve exited during startup",
        says="vLLM exited, and the log gives no cause.", is_specific=False, is_final=True,
        is_boot_only=True),
    Failure("startup_timeout", r"vLLM did not become healthy within",
        says="The boot outlasted VLLM_STARTUP_TIMEOUT.", is_final=True),
)
# fmt: on

WORKER_VLLM = Vocabulary("worker-vllm", MARKERS, "vllm", start_limit_s=1200)
