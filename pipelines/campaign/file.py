"""The campaign file."""

import hashlib
import json
import os
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictBool, StrictInt, model_validator

from bronze.errors import MisuseError
from bronze.redaction import redact_json
from pipelines.toml_file import Section, read_toml, suggestion

MOST_PROBES = 10_000
ENDPOINT_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
# These say when to give up, not what is measured, so they may change while a campaign is under way.
EDITABLE = {"budget_usd", "limits"}


def _one_of(*valid: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value not in valid:
            raise ValueError(f"'{value}' is not valid; {suggestion(str(value), valid)}")
        return value

    return BeforeValidator(check)


def _shaped(pattern: str, wanted: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise ValueError(f"must be {wanted}")
        return value

    return BeforeValidator(check)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("needs at least one entry")
    if len(set(values)) < len(values):
        raise ValueError("has the same entry twice")
    return values


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def _on_or_off(value: Any) -> Any:
    return ("off", "on")[value] if isinstance(value, bool) else value


def is_concealed(name: str, value: str) -> bool:
    """Whether the lake would refuse to store this variable."""
    return bool(redact_json({"env": {name: value}}) != {"env": {name: value}})


def _without_secrets(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if is_concealed(name, value):
            raise ValueError(f"{name} looks like a secret: export it, and name its variable under [secrets]")
    return env


Name = Annotated[str, _shaped(r"[a-z0-9][a-z0-9_-]{0,39}", "up to 40 lower-case letters, digits, - and _")]
Word = Annotated[str, _shaped(r"\S(.*\S)?", "text, with no space at either end")]
Variable = Annotated[str, _shaped(r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable")]
Env = Annotated[dict[Variable, Annotated[str, BeforeValidator(_as_text)]], AfterValidator(_without_secrets)]
Words = Annotated[tuple[Word, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
Seconds = Annotated[float, Field(ge=5, le=86_400, strict=True)]
EndpointId = Annotated[str, _shaped(ENDPOINT_ID, "an endpoint's id, or a name of letters, digits, - and _")]
IdleTimeout = Annotated[StrictInt, Field(ge=5, le=3600)]
FlashBoot = Annotated[Literal["off", "on"], _one_of("off", "on"), BeforeValidator(_on_or_off)]


class Image(Section):
    name: Word
    engine: Word | None = None
    model: Word | None = None
    weights: Word | None = None


class Variant(Section):
    env: Env = Field(default_factory=dict)
    network_volume: Word | None = None
    data_centers: Words | None = None
    idle_timeout_s: IdleTimeout | None = None
    # The change of gold.advice that this tries. Advice then follows the verdict.
    remedy: Name | None = None


class Endpoint(Section):
    id: EndpointId | None = None
    copy_of: EndpointId | None = None
    type: Annotated[Literal["queue", "load_balancer"], _one_of("queue", "load_balancer")] = "queue"
    gpu_count: Annotated[StrictInt, Field(ge=1, le=8)] = 1
    idle_timeout_s: IdleTimeout = 5
    disk_gb: Annotated[StrictInt, Field(ge=1)] = 50
    ports: Words | None = None
    registry_auth_id: Word | None = None

    @model_validator(mode="after")
    def _refuse_reshaping(self) -> Self:
        given = sorted(self.model_fields_set & {"disk_gb", "ports", "registry_auth_id"})
        if self.id and given:
            raise ValueError(f"a borrowed endpoint keeps its own {given[0]}: remove that key, or id")
        if self.copy_of and given:
            raise ValueError(f"a copy has its original's {given[0]}: remove that key, or copy_of")
        if self.id and self.copy_of:
            raise ValueError("id borrows an endpoint, and copy_of copies one: remove one of them")
        return self

    @property
    def original_id(self) -> str | None:
        """The user's own endpoint, whether it is borrowed or copied."""
        return self.id or self.copy_of


class Job(Section):
    input: Annotated[dict[str, JsonValue], Field(min_length=1)] | None = None
    path: Annotated[str, _shaped(r"/[!-~]*", "a path that starts with /")] = "/v1/completions"
    warm_jobs: Annotated[StrictInt, Field(ge=0, le=20)] = 1


class Schedule(Section):
    start: date | None = None
    days: Annotated[StrictInt, Field(ge=1, le=366)] = 1
    slots_per_day: Annotated[StrictInt, Field(ge=1, le=24)] = 1

    @model_validator(mode="after")
    def _refuse_odd_hours(self) -> Self:
        if 24 % self.slots_per_day:
            raise ValueError("slots_per_day must divide the day into whole hours: 1, 2, 3, 4, 6, 8, 12 or 24")
        return self


class IdleLadder(Section):
    gaps_s: Annotated[tuple[Seconds, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
    repeats: Annotated[StrictInt, Field(ge=1, le=MOST_PROBES)] = 1
    gpus: Words | None = None
    images: Words | None = None


class Limits(Section):
    wait_s: Seconds = 900.0
    execution_s: Seconds = 60.0
    silence_s: Seconds = 300.0
    container_starts: Annotated[StrictInt, Field(ge=2)] = 3
    failures_per_cell: Annotated[StrictInt, Field(ge=1)] = 2
    # Go on where the key cannot read logs, though a crash loop or a hang may then run until `wait_s`.
    blind: StrictBool = False


class Campaign(Section):
    name: Name
    budget_usd: Annotated[float, Field(gt=0, strict=True)]
    gpus: Words
    images: Annotated[
        tuple[Annotated[Image, BeforeValidator(lambda v: {"name": v} if isinstance(v, str) else v)], ...],
        BeforeValidator(_listed),
        AfterValidator(_distinct),
    ] = ()
    flashboot: Annotated[tuple[FlashBoot, ...], BeforeValidator(_listed), AfterValidator(_distinct)] = (
        "off",
    )
    cold_starts_per_cell: Annotated[StrictInt, Field(ge=0)] = 4
    min_cuda_version: Annotated[str, _shaped(r"\d+\.\d+", 'a version in quotes, such as "12.8"')] | None = (
        None
    )
    seed: StrictInt = 0
    # Alternate two variants, and end before `cold_starts_per_cell` once their verdict is clear.
    stop_when_clear: StrictBool = False
    env: Env = Field(default_factory=dict)
    secrets: dict[Variable, Variable] = Field(default_factory=dict)
    variants: dict[Name, Variant] = Field(default_factory=dict)
    endpoint: Endpoint = Endpoint()
    job: Job = Job()
    schedule: Schedule = Schedule()
    idle_ladder: IdleLadder | None = None
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if not (self.images or self.endpoint.original_id):
            raise ValueError("images: name at least one, or borrow an endpoint with endpoint.id")
        if not (self.cold_starts_per_cell or self.idle_ladder):
            raise ValueError("cold_starts_per_cell: with 0 and no [idle_ladder], there is nothing to measure")
        if twice := sorted(self.plain_variables & self.secrets.keys()):
            raise ValueError(f"secrets.{twice[0]}: it is also set under env")
        n_probes = self.cold_starts_per_cell * len(self.flashboot)
        n_probes += self.idle_ladder.repeats if self.idle_ladder else 0
        if n_probes * len(self.gpus) * len(self.images or "1") * len(self.variants or "1") > MOST_PROBES:
            raise ValueError(f"cold_starts_per_cell: the plan comes to more than {MOST_PROBES:,} probes")
        if self.idle_ladder:
            self._check_ladder(self.idle_ladder)
        if self.stop_when_clear:
            self._check_trial()
        return self

    def _check_trial(self) -> None:
        n_setups = len(self.gpus) * len(self.images or "1") * len(self.flashboot)
        n_slots = self.schedule.days * self.schedule.slots_per_day
        if (len(self.variants), n_setups, n_slots) != (2, 1, 1) or self.idle_ladder:
            raise ValueError(
                "stop_when_clear: it compares two variants on one GPU, image and FlashBoot setting, "
                "in one slot and with no [idle_ladder]"
            )

    def _check_ladder(self, ladder: IdleLadder) -> None:
        if min(ladder.gaps_s) <= self.endpoint.idle_timeout_s:
            raise ValueError(
                f"idle_ladder.gaps_s: each must exceed endpoint.idle_timeout_s "
                f"({self.endpoint.idle_timeout_s}), or the worker is simply still warm"
            )
        images = [image.name for image in self.images]
        for key, chosen, valid in (("gpus", ladder.gpus, self.gpus), ("images", ladder.images, images)):
            for name in chosen or ():
                if name not in valid:
                    hint = suggestion(name, valid) if valid else "list it there"
                    raise ValueError(f"idle_ladder.{key}: '{name}' is not among {key}; {hint}")

    @property
    def plain_variables(self) -> set[str]:
        return set(self.env).union(*(variant.env for variant in self.variants.values()))

    @property
    def baseline(self) -> str | None:
        """The variant that the others are compared with: `baseline`, else an empty one, else the first."""
        return min(
            self.variants,
            key=lambda name: (name != "baseline", self.variants[name] != Variant()),
            default=None,
        )

    def idle_timeout_s(self, variant: str | None) -> int:
        return self.variants.get(variant or "", Variant()).idle_timeout_s or self.endpoint.idle_timeout_s

    def fingerprints(self) -> dict[str, str]:
        """A hash of each key that decides what is measured. Hashes, since the job's input is not kept."""
        stated = self.model_dump(mode="json", exclude=EDITABLE, exclude_defaults=True)
        return {
            key: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
            for key, value in stated.items()
        }

    def secret_values(self) -> dict[str, str]:
        values = {}
        for name, source in self.secrets.items():
            # The source is not quoted: a mistaken file holds the secret itself there.
            if not (value := os.environ.get(source, "").strip()):
                raise MisuseError(f"secrets.{name}: the environment variable that it names is not set")
            if not is_concealed(name, value):
                raise MisuseError(
                    f"secrets.{name}: a poll would not know this for a secret, and would store it. "
                    "End its name with _TOKEN, _KEY, _SECRET or _PASSWORD, or move it to [env]"
                )
            values[name] = value
        return values


def load_campaign(path: str | Path) -> Campaign:
    return read_toml(Path(path), Campaign)


def name_in(path: Path) -> str | None:
    """The campaign's name, even from a file with a mistake in it."""
    try:
        return load_campaign(path).name
    except MisuseError:
        found = re.search(rb"""(?m)^\W*name\s*=\s*["']?([\w-]+)""", path.read_bytes())
        return found[1].decode() if found else None
