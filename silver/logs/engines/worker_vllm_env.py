"""The environment variables that worker-vllm reads, and how a vLLM flag reaches it.

Only flags on a fixed list can be set as upper-case variables. It ignores the others without a word, so
they go in VLLM_EXTRA_ARGS. Facts are from its source at v2.25.2 and from the command lines in real logs.
"""

import shlex
from collections.abc import Mapping

EXTRA_ARGS = "VLLM_EXTRA_ARGS"
# The image sets this as well as HF_HOME, and this one wins.
WEIGHTS_VARIABLE = "HUGGINGFACE_HUB_CACHE"
DEFAULT_WEIGHTS_DIR = "/runpod-volume/huggingface-cache/hub"

# The part of the list that is known. Any flag works in VLLM_EXTRA_ARGS, so the rest are sent there.
LISTED = frozenset(
    {
        *("COMPILATION_CONFIG", "DISTRIBUTED_EXECUTOR_BACKEND", "DTYPE", "ENABLE_PREFIX_CACHING"),
        *("ENFORCE_EAGER", "GPU_MEMORY_UTILIZATION", "KV_CACHE_DTYPE", "KV_CACHE_MEMORY_BYTES"),
        *("LOAD_FORMAT", "MAX_MODEL_LEN", "MAX_NUM_SEQS", "PIPELINE_PARALLEL_SIZE", "QUANTIZATION"),
        *("SAFETENSORS_LOAD_STRATEGY", "SKIP_MM_PROFILING", "TENSOR_PARALLEL_SIZE"),
    }
)
# Flags that are known not to be on it.
UNLISTED = frozenset(
    {"CUDA_GRAPH_SIZES", "ENABLE_FLASHINFER_AUTOTUNE", "LANGUAGE_MODEL_ONLY", "MAX_CUDAGRAPH_CAPTURE_SIZE"}
)


def flags_in(command_line: str) -> dict[str, str]:
    """Each flag's value by its name: `--no-a-b --c 1` gives {"a-b": "false", "c": "1"}."""
    return {name: value for name, value, _ in _split(command_line)}


def flags_passed(env: Mapping[str, str]) -> dict[str, str]:
    """The flags that `vllm serve` gets from this environment, as `flags_in` gives them."""
    listed = {_flag(name): _plain(value) for name, value in env.items() if name in LISTED and value}
    return listed | flags_in(env.get(EXTRA_ARGS, ""))


def variables_for(flags: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variables to set so that vLLM gets `flags`. What VLLM_EXTRA_ARGS already holds is kept."""
    extra = {name: words for name, _, words in _split(env.get(EXTRA_ARGS, ""))}
    variables = {}
    for name, value, words in _split(flags):
        if (variable := name.replace("-", "_").upper()) in LISTED and name not in extra:
            variables[variable] = value
        else:
            extra[name] = words
            variables[EXTRA_ARGS] = shlex.join(word for given in extra.values() for word in given)
    return variables


def weights_dir(env: Mapping[str, str]) -> str:
    """Where downloaded weights are kept."""
    moved = flags_passed(env).get("download-dir") or env.get("HF_HUB_CACHE") or env.get(WEIGHTS_VARIABLE)
    return moved or DEFAULT_WEIGHTS_DIR


def ignored_variables(env: Mapping[str, str]) -> dict[str, str]:
    """For each variable that is known to do nothing, a sentence on what to set instead."""
    passed = flags_passed(env)
    ignored = {
        name: f"worker-vllm ignores {name}: put {_spelled(_flag(name), env[name])} in {EXTRA_ARGS}."
        for name in sorted(UNLISTED & env.keys())
        if _flag(name) not in passed
    }
    if "HF_HOME" in env and not weights_dir(env).startswith(env["HF_HOME"]) and WEIGHTS_VARIABLE not in env:
        ignored["HF_HOME"] = f"HF_HOME alone does not move worker-vllm's weights: set {WEIGHTS_VARIABLE}."
    return ignored


def _flag(variable: str) -> str:
    return variable.lower().replace("_", "-")


def _plain(value: str) -> str:
    return value.lower() if value.lower() in ("true", "false") else value


def _spelled(name: str, value: str) -> str:
    return {"true": f"--{name}", "false": f"--no-{name}"}.get(value.lower(), f"--{name} {value}")


def _split(command_line: str) -> list[tuple[str, str, list[str]]]:
    """Each flag's name, its value, and its words as they were typed."""
    try:
        words = shlex.split(command_line)
    except ValueError:  # An unclosed quote.
        words = command_line.split()
    groups: list[list[str]] = []
    for word in words:
        if word.startswith("--") or not groups or (word[:1] == "-" and word[1:2].isalpha()):
            groups.append([])
        groups[-1].append(word)
    flags = []
    for group in groups:
        name, _, attached = group[0].lstrip("-").partition("=")
        name, value = name.replace("_", "-"), " ".join(filter(None, (attached, *group[1:])))
        if not value:
            name, value = name.removeprefix("no-"), "false" if name.startswith("no-") else "true"
        flags.append((name, value, group))
    return flags
