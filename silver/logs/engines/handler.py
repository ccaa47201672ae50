"""Log markers of any container: its banner, its start script, package managers and progress bars."""

from silver.logs.markers import Entry, Failure, Launch, Marker, Placing, Span, Timer, Vocabulary

# What a script puts before its words, such as "[start] " or "worker: ". A sentence's words are no tag,
# and nor is the mark of a comment or a heading.
SCRIPT_TAG = r"^(?! *#+ [^#]*$)(?:[^`'\"]{0,60}?[^\w\s`'\"] *)?"
# In "Starting X on a pod is slow", the words are a sentence's subject.
NO_SENTENCE = r"(?![\w ]{0,60} (?:is|was|takes|took|needs|requires|fails|can|should)\b)"
# tqdm's last drawing, up to the time that it took.
_FULL = r"100%\|[^|]*\| *"
_TOOK = r" \[(?P<bar>[\d:]{4,8})<"
_BYTES = r"[\d.]+[kKMGT]?i?B?"
_FILE = r"(?:[^|]*\] )?(?:(?P<item>[^|]{1,100}?): +)?"
_TOOK_UV = r" in (?P<duration>(?:[\d.]+(?:ms|[hms]) ?){1,3})$"


def _bar(name: str, pattern: str, step: str, cue: str = "100%|") -> Timer:
    return Timer(name, pattern, step=step, cue=cue, is_recurring=True, placing=Placing.PARALLEL)


def _lines(name: str, step: str, *patterns: str) -> tuple[Marker, ...]:
    return tuple(Marker(name, pattern, step=step, is_recurring=True) for pattern in patterns)


def _script_error(pattern: str, cue: str | None, says: str) -> Failure:
    return Failure("script_failed", pattern, says=says, cue=cue, is_recurring=True, is_specific=False)


_NO_COMMAND = "The start command could not be run. Check its path, its line endings and the image's platform."
_NO_PACKAGE = "A package could not be installed at start. Install it in the image."

# fmt: off
MARKERS = (
    *(
        Entry("entry", rf"^== {title} ==$", says="The container starts. The boot is timed from here.")
        for title in ("CUDA", "PyTorch", "TensorFlow", r"NVIDIA [\w -]{1,40}", "Triton Inference Server")
    ),
    Launch("script", r"^Worker Initiated$"),
    Launch("script", r"^Pod Started$"),
    Launch("script", r"^Starting Nginx service"),
    *(
        Launch("handler_launch",
            rf"{SCRIPT_TAG}Starting {name} (?i:serverless )?(?i:handler|worker)\b{NO_SENTENCE}",
            cue=f"Starting {name} ")
        for name in ("RunPod", "Runpod", "runpod")
    ),
    Marker("web_ready", r"^(?:INFO: +)?Uvicorn running on http", cue="Uvicorn running on"),
    Marker("web_ready", r"^ \* Running on http", cue="* Running on http"),
    Marker("web_ready", r"^\* Running on local URL: ", cue="Running on local URL: "),
    Marker("web_ready", r"^Start script\(s\) finished, [Pp]od is ready to use"),
    Marker("traceback", r"^Traceback \(most recent call last\):$", cue="Traceback (most recent call last)",
        is_recurring=True),
    # A traceback's frame, which shows that the handler was still being imported. /var/task is AWS Lambda's.
    Marker("import_frame",
        r'^ *File "(?!/var/task)/*(?:[\w.-]+/){0,2}(?:rp_|runpod_)?handler\.py", .* in <module>',
        cue="handler.py", is_recurring=True),

    _bar("load_bar", rf"(?P<item>Loading[^:|]{{0,80}}?(?::\d)?)\.*: +{_FULL}\d+/\d+{_TOOK}", "weights_read"),
    _bar("fetch_bar", rf"(?P<item>Fetching \d+ files|Downloading shards): +{_FULL}\d+/\d+{_TOOK}",
        "download"),
    _bar("file_bar", rf"^(?!.*(?i:upload)){_FILE}{_FULL}{_BYTES}/{_BYTES}{_TOOK}[^\]]*B/s", "download"),
    _bar("curl", r"^100 +\S+ +100 +\S+ +0 +0 +\S+ +0 +[\d:-]+ +(?P<bar>\d+:\d\d:\d\d) --:--:--", "download",
        cue="--:--:--"),
    Marker("wget_start", r"^Saving to: .(?P<item>.{1,200}).$", step="download", is_recurring=True),
    Marker("wget_end", r" saved \[\d+(?:/\d+)?\]$", step="download", is_recurring=True),
    Marker("aria2_start", r"NOTICE\] Downloading \d+ item\(s\)$", step="download", cue=" item(s)",
        is_recurring=True),
    Marker("aria2_end", r"NOTICE\] Download complete: ", step="download", cue="Download complete: ",
        is_recurring=True),

    *_lines("pip", "pip_install", r"^Collecting [\w.-]+(?:[<>=~!\[+]\S*)?(?: \(from .*)?$",
        r"^Installing collected packages: ", r"^Building wheels for collected packages"),
    *_lines("pip_end", "pip_install", r"^Successfully installed \S"),
    *(
        _bar("uv", rf"^(?P<item>{verb} \d+ packages?){_TOOK_UV}", "pip_install", cue=f"{verb} ")
        for verb in ("Resolved", "Prepared", "Installed", "Audited")
    ),
    *(
        Marker("apt", rf"^{verb}:\d+ https?://", step="apt_install", cue=f"{verb}:1 http", is_recurring=True)
        for verb in ("Get", "Hit", "Ign")
    ),
    *_lines("apt", "apt_install", r"^Need to get [\d.,]+ \w?B", r"^Selecting previously unselected package"),
    *_lines("apt_end", "apt_install", r"^Reading package lists", r"^Setting up [\w.+:-]+ \(\S+\) \.\.\.",
        r"^Processing triggers for "),
    Marker("git", r"^Cloning into '(?P<item>[^']{1,200})'", step="git_clone", is_recurring=True),
    *_lines("git_end", "git_clone", r"^Resolving deltas: 100%.*done", r"^Updating files: 100%.*done",
        r"^Filtering content: 100%.*done"),
    Marker("copy", rf"{SCRIPT_TAG}Copying .{{0,80}}(?i:model|weight|checkpoint|\.safetensors|\.gguf)",
        step="model_copy", cue="Copying ", is_recurring=True),
    *_lines("copy_end", "model_copy", r"^sent [\d,.]+\w? bytes +received "),
    *(
        Marker("copy_end", rf"{SCRIPT_TAG}{words}", step="model_copy", cue=cue, is_recurring=True)
        for words, cue in (("Copied ", "Copied "), ("Copy (?:done|complete|finished)", "Copy "))
    ),

    _script_error(r"^\S*python[\d.]*: can't open file ", "t open file ", _NO_COMMAND),
    _script_error(r"^\S*python[\d.]*: No module named ", ": No module named ", _NO_COMMAND),
    _script_error(r"^\S+: (?:line )?\d+: .{1,200}: (?:command )?not found$", "not found", _NO_COMMAND),
    _script_error(r"^(?:\S+: line \d+|\S*\b(?:ba)?sh): .{1,200}: No such file or directory$",
        ": No such file or d", _NO_COMMAND),
    _script_error(r"^\S+: .{1,200}: cannot execute(?::| binary)", ": cannot execute", _NO_COMMAND),
    _script_error(r": bad interpreter: ", None, _NO_COMMAND),
    _script_error(r"^\S+: (?:line )?\d+: [Ss]yntax error", "yntax error", "The start script is not valid."),
    _script_error(r"^\S+: error while loading shared libraries: ", "while loading shared libraries",
        "A program lacks a shared library. Install it in the image."),
    _script_error(r"^fatal: (?:could not read Username|unable to access|repository '|destination path ')",
        "fatal: ", "git could not clone a repository at start. Clone it when the image is built."),
    _script_error(r"^ERROR: Could not open requirements file", None, _NO_PACKAGE),
    _script_error(r"^ERROR: Could not install packages due to", None, _NO_PACKAGE),
    _script_error(r"^ERROR: ResolutionImpossible", None, _NO_PACKAGE),
    _script_error(r"^error: metadata-generation-failed", None, _NO_PACKAGE),
    _script_error(r"^\S+: line \d+: .{1,200}: Permission denied$", ": Permission denied", _NO_COMMAND),
    _script_error(r"^exec \S+: no such file or directory$", ": no such file or d", _NO_COMMAND),
    _script_error(r"^exec \S+: exec format error$", "exec format error", _NO_COMMAND),
    _script_error(r"^ERROR: No matching distribution found", None, _NO_PACKAGE),
    _script_error(r"^E: Unable to locate package", None, _NO_PACKAGE),
)
# fmt: on

_DOWNLOADS = ("fetch_bar", "file_bar", "curl", "wget_start", "aria2_start")
_OTHER_WORK = ("load_bar", *_DOWNLOADS, "handler_launch", "sdk_start")

# They lie beneath the spans of every workload that starts with its container.
SPANS = (
    # An old SDK runs no checks.
    Span("sdk_checks", ("sdk_start",), ("checks_passed", "fitness_check_failed"), needs_end=True),
    Span("sdk_checks", ("checks_start",), ("checks_passed",)),
    Span("apt_install", ("apt",), ("apt_end",), unless=("pip", "git", *_OTHER_WORK), needs_end=True),
    Span(
        "apt_install", ("apt_end",), ("apt_end",), unless=("apt", "pip", "git", *_OTHER_WORK), needs_end=True
    ),
    # With no terminal, git prints nothing when it is done.
    Span("git_clone", ("git",), ("git_end", "git"), unless=("pip", "apt", *_OTHER_WORK), needs_end=True),
    Span("pip_install", ("pip",), ("pip_end",)),
    # cp prints nothing, so the script's next known line ends it.
    Span(
        "model_copy",
        ("copy",),
        ("copy_end", "launch", "handler_launch"),
        unless=("pip", "apt", "git", "sdk_start"),
        needs_end=True,
    ),
    Span("download", ("wget_start",), ("wget_end",)),
    Span("download", ("aria2_start",), ("aria2_end",), needs_end=True),
)

_IN_THE_IMAGE = "install it when the image is built"
SETTINGS = {
    "pip_install": _IN_THE_IMAGE,
    "apt_install": _IN_THE_IMAGE,
    "git_clone": "clone it when the image is built",
    "model_copy": "read the models where they lie, or copy only those that jobs use",
    "download": "keep HF_HOME on a volume, or bake the weights into the image",
    "weights_read": "the storage that holds the weights",
}

PROGRAMS = Vocabulary("programs", MARKERS)
HANDLER = Vocabulary("handler", (), "handler", SPANS, SETTINGS, starts_with_container=True)
