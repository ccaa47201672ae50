"""A booted engine: how long it takes over a request, and what it answers."""

import json
import math
from dataclasses import dataclass
from typing import Any

from bronze.simulated import SIMULATED_MARK
from pipelines.emulator.boot import Boot
from pipelines.emulator.problem import Json
from pipelines.emulator.truth import Job

_BLOCK_CHARACTERS = 64
_CACHED_BLOCKS = 50_000
_MOST_TOKENS = 4096
_WORDS = [" this", " text", " is", " simulated"]


@dataclass(frozen=True)
class Ask:
    """A job's input, in any of the shapes that worker-vllm takes."""

    route: str
    body: Json

    @classmethod
    def of(cls, given: Any) -> "Ask":
        given = _object(given)
        if route := given.get("openai_route") or given.get("route"):
            return cls(str(route), _object(given.get("openai_input") or given.get("body")))
        route = "/v1/chat/completions" if "messages" in given else "/v1/completions"
        return cls(route, given | _object(given.get("sampling_params")))

    @property
    def generates(self) -> bool:
        return self.route.endswith("completions")

    @property
    def is_streamed(self) -> bool:
        return self.generates and bool(self.body.get("stream"))

    @property
    def prompt(self) -> str:
        return str(self.body.get("prompt") or self.body.get("messages") or "")

    @property
    def n_prompt_tokens(self) -> int:
        return math.ceil(len(self.prompt) / 4)

    @property
    def n_tokens(self) -> int:
        wanted = self.body.get("max_tokens") or self.body.get("max_completion_tokens")
        return min(wanted, _MOST_TOKENS) if isinstance(wanted, int) and wanted > 0 else 16


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


class Engine:
    def __init__(self, boot: Boot, speed: float) -> None:
        self._boot = boot
        self._speed = speed * (8 * 1.91 / boot.setup.weights_gib) ** 0.7
        self._blocks: set[str] = set()
        self._has_served = False

    def begin(self, job: Job, now: float, n_others: int) -> float:
        """Settle the job's answer and its pace. Returns the seconds that it will take."""
        ask, setup, dice = Ask.of(job.input), self._boot.setup, self._boot.dice
        self._boot.marks.setdefault("first_job", round(now, 6))
        if job.input == {}:
            job.error, job.retries = "job timed out after 1 retries", 1
            return 30
        if setup.image.job_s is not None:
            job.output = {"result": "simulated", SIMULATED_MARK: True}
            return _fixed_seconds(ask) or dice.around(setup.image.job_s, 0.2)
        if ask.body.get("model", setup.model) != setup.model:
            job.error = f"The model `{ask.body['model']}` does not exist."
            return 0.05
        if not ask.generates:
            job.first_token_at = now
            job.output = [{"object": "list", "data": [{"id": setup.model, "object": "model"}]}]
            return 0.01

        prefill_s = 0.025 + 0.00016 * ask.n_prompt_tokens * (1 - self._cached_share(ask.prompt))
        first_token_s = dice.around(prefill_s / self._speed * (1 + 0.15 * n_others))
        if not self._has_served:
            first_token_s += dice.around(0.8 if setup.image.engine == "lean" else 0.35)
            self._has_served = True
        job.first_token_at = now + first_token_s
        job.token_interval_s = dice.around(0.017 / self._speed * (1 + 0.02 * n_others), 0.04)
        if setup.is_eager:
            job.token_interval_s *= 1.6
        job.output = self._output(job, ask)
        if (fixed_s := _fixed_seconds(ask)) is not None:
            return fixed_s
        handler_s = 0 if job.route == "load_balancer" else dice.around(0.18)
        return first_token_s + job.token_interval_s * (ask.n_tokens - 1) + handler_s

    def _cached_share(self, prompt: str) -> float:
        """The share of the prompt whose start an earlier one had, in whole blocks."""
        ends = range(_BLOCK_CHARACTERS, min(len(prompt), 16_384) + 1, _BLOCK_CHARACTERS)
        blocks = {f"{end}:{hash(prompt[:end])}" for end in ends}
        n_known = len(blocks & self._blocks)
        if len(self._blocks) > _CACHED_BLOCKS:
            self._blocks.clear()
        self._blocks |= blocks
        return n_known * _BLOCK_CHARACTERS / max(len(prompt), 1)

    def _output(self, job: Job, ask: Ask) -> Any:
        setup = self._boot.setup
        is_proxied = job.route in ("openai", "load_balancer")
        if ask.is_streamed:
            events = _events(job, ask, setup.model)
            if is_proxied:
                return events
            # The worker passes on raw text, cut with no regard for where events end.
            text = "".join(events)
            return [text[start : start + 300] for start in range(0, len(text), 300)]
        text = "".join(_WORDS[index % len(_WORDS)] for index in range(ask.n_tokens))
        reply = _reply(job, ask, setup.model, text, "length") | {"usage": _usage(ask)}
        if setup.image.engine == "lean" and not is_proxied:
            return reply | {"timeline": {"marks": self._boot.marks}}
        return [reply]


def _fixed_seconds(ask: Ask) -> float | None:
    fixed_s = ask.body.get("execution_s")
    return min(fixed_s, 10**9) if isinstance(fixed_s, int | float) and fixed_s >= 0 else None


def _usage(ask: Ask) -> Json:
    return {
        "prompt_tokens": ask.n_prompt_tokens,
        "completion_tokens": ask.n_tokens,
        "total_tokens": ask.n_prompt_tokens + ask.n_tokens,
    }


def _reply(job: Job, ask: Ask, model: str, text: str, finish_reason: str | None) -> Json:
    kind = "text_completion"
    content: Json = {"text": text}
    if "chat" in ask.route:
        kind = "chat.completion.chunk" if ask.is_streamed else "chat.completion"
        content = {"delta" if ask.is_streamed else "message": {"role": "assistant", "content": text}}
    return {
        "id": f"cmpl-{job.id}",
        "object": kind,
        "created": int(job.submitted_at),
        "model": model,
        "choices": [{"index": 0, **content, "finish_reason": finish_reason}],
        SIMULATED_MARK: True,
    }


def _events(job: Job, ask: Ask, model: str) -> list[str]:
    """One piece of the event stream for each token. The last also closes the stream."""

    def event(word: str, finish_reason: str | None = None, **changes: Any) -> str:
        return f"data: {json.dumps(_reply(job, ask, model, word, finish_reason) | changes)}\n\n"

    cycle = [event(word) for word in _WORDS]
    last = event(_WORDS[(ask.n_tokens - 1) % len(_WORDS)], "length")
    if _object(ask.body.get("stream_options")).get("include_usage"):
        last += event("", choices=[], usage=_usage(ask))
    return [*(cycle[index % len(cycle)] for index in range(ask.n_tokens - 1)), last + "data: [DONE]\n\n"]
