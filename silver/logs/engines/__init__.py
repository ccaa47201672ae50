"""Every known wording, and how a line finds its own."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from silver.logs.engines.a1111 import A1111
from silver.logs.engines.cog import COG
from silver.logs.engines.comfyui import COMFYUI
from silver.logs.engines.handler import HANDLER, PROGRAMS
from silver.logs.engines.libraries import LIBRARIES
from silver.logs.engines.llama_cpp import LLAMA_CPP
from silver.logs.engines.ollama import OLLAMA
from silver.logs.engines.runpod import SDK, SYSTEM
from silver.logs.engines.sglang import SGLANG
from silver.logs.engines.tei import TEI
from silver.logs.engines.tensorrt_llm import TENSORRT_LLM
from silver.logs.engines.tgi import TGI
from silver.logs.engines.triton import TRITON
from silver.logs.engines.vllm import VLLM
from silver.logs.engines.worker_comfyui import WORKER_COMFYUI
from silver.logs.engines.worker_vllm import WORKER_VLLM
from silver.logs.markers import Failure, Marker, Vocabulary
from silver.logs.quotes import is_only_mentioned

# Of two that fit a line the earlier wins, so TEI comes before TGI, whose wordings it shares.
VOCABULARIES = (
    SYSTEM,
    SDK,
    WORKER_VLLM,
    VLLM,
    SGLANG,
    TEI,
    TGI,
    OLLAMA,
    LLAMA_CPP,
    TRITON,
    TENSORRT_LLM,
    COG,
    A1111,
    WORKER_COMFYUI,
    COMFYUI,
    LIBRARIES,
    PROGRAMS,
    HANDLER,
)
ENGINES = {vocabulary.name: vocabulary for vocabulary in VOCABULARIES if vocabulary.name == vocabulary.engine}
WRAPPERS = {vocabulary.engine: vocabulary for vocabulary in VOCABULARIES if vocabulary.is_wrapper}
LOGGERS = tuple(logger for vocabulary in VOCABULARIES for logger in vocabulary.loggers)
# Every boot of an image prints many of the same messages.
N_REMEMBERED_MESSAGES = 1024


class Wording(NamedTuple):
    # Such as "vllm.download".
    name: str
    marker: Marker
    vocabulary: Vocabulary


def _vagueness(wording: Wording) -> tuple[bool, bool]:
    marker = wording.marker
    return (not marker.is_specific, marker.is_general) if isinstance(marker, Failure) else (False, False)


# In the order in which they are tried: a line that holds a cause and a report of it is the cause.
WORDINGS = sorted(
    (Wording(f"{v.name}.{marker.name}", marker, v) for v in VOCABULARIES for marker in v.markers),
    key=_vagueness,
)
NAMED: dict[str, list[Wording]] = defaultdict(list)
for _wording in WORDINGS:
    NAMED[_wording.name].append(_wording)


@lru_cache(maxsize=4096)
def cued_by(cues: tuple[str, ...]) -> tuple[Wording, ...]:
    """The wordings worth trying on a line that holds these cues. A long cue hides those inside it."""
    return tuple(
        w for w in WORDINGS if any(w.marker.literal in cue or cue in w.marker.literal for cue in cues)
    )


def first_match(wordings: Iterable[Wording], message: str) -> tuple[Wording, re.Match[str]] | None:
    for wording in wordings:
        if (match := wording.marker.regex.search(message)) and not (
            match.start()
            and is_only_mentioned(message, match.start(), is_error=isinstance(wording.marker, Failure))
        ):
            return wording, match
    return None
