"""Lines from the libraries beneath every engine: Python, PyTorch, CUDA and the Hugging Face Hub."""

from silver.logs.markers import Caution, Failure, Marker, Prelude, Vocabulary
from silver.logs.settings import Facts, never

# A shorter "download" only looked in the cache.
CACHE_CHECK_S = 3
# A script that waits for the server is refused until it listens.
_POLLING = r"(?:Connection refused|host='(?:localhost|127\.0\.0\.1|0\.0\.0\.0)')"
_REFUSED = r"(?:40[134] Client Error|Client error '40[134]|Unauthorized|Forbidden|Not Found)"


def _may_download(boot: Facts) -> bool:
    """Only vLLM times every download, and it prints nothing until one ends."""
    has_loaded = boot["engine"] == "vllm" and (boot["model_load_s"] or boot["outcome"] == "failed")
    return not has_loaded or (boot["weights_download_s"] or 0) >= CACHE_CHECK_S


def _failures(cause: str, kind: str, says: str, *wordings: str) -> tuple[Failure, ...]:
    return tuple(Failure(cause, wording, says=says, is_recurring=True, kind=kind) for wording in wordings)


# fmt: off
MARKERS = (
    Prelude("import", r"oneDNN custom operations are on", step="imports"),
    Prelude("import", r"Unable to register cu\w+ factory", step="imports"),
    *(
        Marker("shell_prompt", rf"^(?:\(\S+\) )?{user}@[\w.-]+:\S*[#$](?: |$)", cue=f"{user}@",
            is_recurring=True)
        for user in ("root", "ubuntu", "user")
    ),
    Marker("weights_format", r"Using model weights format", step="model_build",
        says="The model is built, and its files are looked up."),
    Marker("shards", r"0% Completed \| 0/(?P<n_weight_shards>\d+) ", step="weights_read",
        says="The checkpoint's files begin to be read."),
    Caution("unauthenticated_download", r"sending unauthenticated requests to the HF Hub", step="download",
        says="Downloads without HF_TOKEN have lower rate limits.", matters=_may_download),
    Caution("default_fp8_scales", r"Using FP8 KV cache but no scaling factors provided",
        step="weights_postprocess",
        says="The FP8 KV cache has no calibrated scales, which can cost accuracy.", matters=never),
    *_failures("gpu_out_of_memory", "out_of_memory",
        "The GPU ran out of memory. Lower the memory share, the context or the batch size.",
        "CUDA out of memory", "HIP out of memory", "CUDA error: out of memory", "HIP error: out of memory",
        "OutOfMemoryError: ", "cudaMalloc failed: out of memory", "CUBLAS_STATUS_ALLOC_FAILED"),
    *_failures("host_out_of_memory", "out_of_memory",
        "The machine ran out of RAM. Give the container more.", "Cannot allocate memory",
        "std::bad_alloc", "OOMKilled", "oom-kill event", "oom_kill event"),
    *_failures("model_gated", "model_access", "The model is gated. Accept its licence, and set HF_TOKEN.",
        "GatedRepoError", "access a gated repo", "Cannot access gated repo",
        "is restricted and you are not in the authorized list", r"is restricted\. You must (?:have|be)",
        "enable access to public gated repositories"),
    *_failures("model_not_found", "model_access",
        "The model was not found. Check its name, its revision and HF_TOKEN.", "RepositoryNotFoundError",
        "RevisionNotFoundError", "is not a valid model identifier", "HFValidationError: ",
        r"does not appear to have a file named config\.json"),
    # A chained traceback opens with the bare status, and names its cause further down.
    Failure("hub_unreachable", rf"Error: (?={_REFUSED}).{{0,200}} for url:? .?https://huggingface\.co",
        says="The Hugging Face Hub refused the request. Check the model's name, its licence and HF_TOKEN.",
        is_recurring=True, kind="model_access", is_general=True),
    *_failures("hub_unreachable", "model_access",
        "The Hugging Face Hub could not be reached, or refused the request.",
        rf"HfHubHTTPError(?!: {_REFUSED}.*https://huggingface)", "LocalEntryNotFoundError",
        "OfflineModeIsEnabled", rf"Error: (?!{_REFUSED}).{{0,200}} for url:? .?https://huggingface\.co",
        "t connect to .https://huggingface"),
    *_failures("driver_too_old", "cuda_driver",
        "The host's driver does not suit the image's CUDA. Use a host with a newer one, or an older image.",
        "NVIDIA driver on your system is too old", "unsupported toolchain", "Error 803", "Error 804",
        "CUDA driver version is insufficient", "This container was built for NVIDIA Driver Release"),
    *_failures("unsupported_gpu", "cuda_driver",
        "The image has no kernels for this GPU. Use another GPU, or a build for this one.",
        "no kernel image is available"),
    *_failures("no_gpu", "cuda_driver",
        "No GPU is visible to the container. Give it one, or try another host.", "No CUDA GPUs are available",
        "Found no NVIDIA driver", "CUDA unknown error", "CUDA driver initialization failed",
        r"libcuda\.so\.1: cannot open"),
    *(
        Failure("gpu_error", rf"(?:^ ?|Error: ){runtime} error: ",
            says="A call to the GPU failed. Check that the build suits the card and its driver.",
            cue=f"{runtime} error: ", is_recurring=True, is_general=True)
        for runtime in ("CUDA", "ROCm")
    ),
    # cuDNN aborts the process after either line.
    *(
        Failure("missing_library", wording, is_recurring=True, is_final=True,
            says="cuDNN is missing, or is another major version. Use an image with the one that is named.")
        for wording in (
            r"^Could not load library libcudnn\S+ Error: libcudnn", r"^Unable to load any of .libcudnn"
        )
    ),
    *_failures("disk_full", "other", "The disk is full. Enlarge it, or move the caches to a volume.",
        "No space left on device", "Disk quota exceeded"),
    *_failures("port_in_use", "other", "Another process holds the port. Stop it, or choose another.",
        "ddress already in use"),
    *_failures("unsupported_model", "other",
        "This version does not know the model's architecture. Use a newer image.",
        "Transformers does not recognize this architecture"),
    *_failures("interrupted", "other", "The process was interrupted.", r"^KeyboardInterrupt\b"),
    *(
        Failure("engine_died", wording, says="The process crashed or was killed, as when RAM runs out.",
            cue=cue, is_recurring=True, is_specific=False)
        for wording, cue in (
            (r"(?:^|: line \d+: +\d+ )Killed(?:$|  )", "Killed"),
            ("Segmentation fault", None),
            (r"\(core dumped\)", None),
            ("Fatal Python error: ", None),
            ("terminate called after throwing", None),
        )
    ),
    *(
        Failure(
            "exception",
            rf"^(?!.*{_POLLING})(?:\[rank\d+\]: )?[A-Za-z_][\w.]*{ending}",
            says="An exception ended the boot.",
            cue=cue,
            is_recurring=True,
            is_specific=False,
        )
        for ending, cue in (
            ("Error(?::|$)", "Error"),
            ("(?<=Exception): ", "Exception: "),
            # Classes with other names, such as requests.exceptions.ReadTimeout.
            (r"\.exceptions\.[A-Z]\w+: ", ".exceptions."),
            (r"\.errors\.[A-Z]\w+: ", ".errors."),
            (r"\.[A-Z]\w+: \[ONNXRuntimeError", "ONNXRuntimeError"),
            *((rf"\.(?=[A-Z])\w*{end}: ", f"{end}: ") for end in ("NotFound", "Expired", "IncompleteRead")),
        )
    ),
)
# fmt: on

LIBRARIES = Vocabulary("libraries", MARKERS, traffic=(" HTTP/1.",))
