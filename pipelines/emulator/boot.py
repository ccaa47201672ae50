"""One container's start, planned ahead: what it will print, when, and how it will end."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from pipelines.emulator.dice import Dice
from pipelines.emulator.images import Image
from pipelines.emulator.rules import Rules
from silver.logs.engines.worker_vllm_env import flags_passed, weights_dir

DEFAULT_MODEL = "Qwen/Qwen3-8B"
VOLUME_PATH = "/runpod-volume"


def sdk_line(rules: Rules, message: str, job_id: str | None = None) -> str:
    if rules.sdk_logs_json:
        return json.dumps({"requestId": job_id, "message": message, "level": "INFO"})
    return " | ".join(filter(None, ["INFO  ", job_id, message]))


@dataclass(frozen=True)
class Setup:
    """What a container is given."""

    image: Image
    env: dict[str, str]
    gpu: str
    gpu_memory_gb: int
    volume: set[str] | None  # What earlier containers left on the network volume, if there is one.

    @property
    def model(self) -> str:
        return self.env.get("MODEL_NAME") or DEFAULT_MODEL

    @property
    def weights_gib(self) -> float:
        billions = re.search(r"(\d{1,3}(?:\.\d+)?)b\b", self.model, re.IGNORECASE)
        bytes_each = 0.56 if re.search("awq|gptq|int4", self.model, re.IGNORECASE) else 1.91
        return max(float(billions[1]) if billions else 8, 0.1) * bytes_each

    @cached_property
    def flags(self) -> dict[str, str]:
        """What worker-vllm passes on to vLLM. It ignores any other variable."""
        return flags_passed(self.env)

    @property
    def is_eager(self) -> bool:
        return self.flags.get("enforce-eager", "").lower() in ("1", "true", "yes")

    def number(self, name: str, default: int) -> int:
        """Of a variable, or of a flag if the name is in lower case."""
        text = (self.flags if name.islower() else self.env).get(name, "")
        return int(text) if re.fullmatch(r"[1-9][0-9]{0,11}", text) else default

    def is_on_volume(self, path: str) -> bool:
        return self.volume is not None and path.startswith(VOLUME_PATH)


@dataclass
class Boot:
    setup: Setup
    dice: Dice
    now: float
    lines: list[tuple[float, str]] = field(default_factory=list)
    phases: dict[str, float] = field(default_factory=dict)
    marks: dict[str, float] = field(default_factory=dict)
    files_written: set[str] = field(default_factory=set)
    failure: str | None = None

    def say(self, *texts: str) -> None:
        self.lines += [(self.now, text) for text in texts]

    def draw(self, median_s: float, spread: float = 0.12) -> float:
        return round(self.dice.around(median_s * self.setup.image.boot_factor, spread), 2)

    def spend(self, phase: str | None, seconds: float) -> float:
        self.now += seconds
        if phase:
            self.phases[phase] = self.phases.get(phase, 0) + seconds
        return seconds

    def finds(self, directory: str, name: str) -> bool:
        """Whether an earlier container left this file. If not, this one will, where that can last."""
        if not self.setup.is_on_volume(directory):
            return False
        self.files_written.add(path := f"{directory}/{name}")
        return path in (self.setup.volume or ())

    def weights_source(self) -> str:
        """`image`, `volume` or `hub`."""
        if self.setup.image.has_weights:
            return "image"
        home = self.setup.env.get("HF_HOME", f"{VOLUME_PATH}/huggingface-cache")
        if self.setup.image.engine == "vllm":
            home = weights_dir(self.setup.env)
        return "volume" if self.finds(home, self.setup.model) else "hub"

    def draw_download(self) -> float:
        return self.draw(self.setup.weights_gib * 1.3, 0.45)

    def start_sdk(self, rules: Rules) -> None:
        self.say(f"--- Starting Serverless Worker |  Version {rules.sdk_version} ---")
        self.say(sdk_line(rules, "Running 7 fitness check(s)..."))
        checks_s = self.spend(None, self.draw(1.8))
        self.say(sdk_line(rules, f"All fitness checks passed. ({checks_s * 1000:.2f}ms)"))
        self.spend(None, 0.3)
