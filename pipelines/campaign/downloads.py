"""Tells from a worker's log whether it may be downloading weights, which engines do in silence."""

import re

from silver.logs.engines import WORDINGS, first_match
from silver.logs.markers import Stage

# vLLM and SGLang name no download until it is over, so any load may be one until the files are read.
BEGINNINGS = {"load_start", "download_start", "weights_format"}
ENDS = {"download", "download_end", "storage", "shards", "weights"}
_ANNOUNCED = re.compile(r"\b(?:Downloading|Fetching \d+ files)\b")
_TELLING = [w for w in WORDINGS if w.marker.name in BEGINNINGS | ENDS or w.marker.stage >= Stage.LOADED]


class DownloadWatch:
    """Follows one container's lines."""

    def __init__(self) -> None:
        self._is_loading = self._was_just_announced = False

    @property
    def may_be_downloading(self) -> bool:
        return self._is_loading or self._was_just_announced

    def hear(self, line: str) -> None:
        self._was_just_announced = bool(_ANNOUNCED.search(line))
        if found := first_match((w for w in _TELLING if w.marker.literal in line), line):
            self._is_loading = found[0].marker.name in BEGINNINGS
