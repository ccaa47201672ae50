"""The `[[markers]]` of coldstart.toml: users' own names for the steps and the ready line of a boot."""

import json
import re
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from pipelines.toml_file import Section, suggestion

MOST_MARKERS = 50


class MarkerRule(Section):
    step: str | None = None
    phase: str | None = None
    start: str | None = None
    end: str | None = None
    timer: str | None = None
    first_line: str | None = None
    ready: str | None = None

    @field_validator("start", "end", "timer", "first_line", "ready")
    @classmethod
    def _check_pattern(cls, pattern: str, info: ValidationInfo) -> str:
        from bronze.redaction import redact_text
        from silver.logs.own_markers import check_pattern

        check_pattern(pattern, info.field_name or "")
        if redact_text(json.dumps(pattern)) != json.dumps(pattern):
            raise ValueError(
                "looks like a secret, and logs lose those before they are read: match other words"
            )
        return pattern

    @field_validator("step")
    @classmethod
    def _check_name(cls, step: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", step):
            raise ValueError("must be a name of up to 40 letters, digits and underscores, such as load_lora")
        return step

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        from silver.logs.steps import PHASES, STEPS

        given = set(self.model_dump(exclude_none=True)) - {"phase"}
        if given and given <= {"first_line", "ready"} and not self.phase:
            return self
        if given not in ({"step", "start", "end"}, {"step", "timer"}):
            raise ValueError("give step with start and end, or step with timer, or only ready or first_line")
        phases = [phase for phase in PHASES if phase != "unattributed"]
        known = STEPS.get(self.step or "")
        if known and self.phase not in (None, known.phase):
            raise ValueError(
                f"{self.step} is a step of {known.phase}: leave phase out, or choose another name"
            )
        if not known and not self.phase:
            raise ValueError(f"give the step's phase: one of {', '.join(phases)}")
        if not known and self.phase not in phases:
            raise ValueError(f"unknown phase; {suggestion(self.phase or '', phases)}")
        return self


MarkerRules = Annotated[tuple[MarkerRule, ...], Field(max_length=MOST_MARKERS)]


class OnlyMarkers(BaseModel):
    """Other keys are ignored."""

    markers: MarkerRules = ()
