"""Reads from each campaign file what its Dagster definitions need, or the mistake that it has."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from bronze.errors import ColdstartError
from bronze.redaction import redact_text
from pipelines.campaign.file import Campaign, load_campaign
from pipelines.settings import Settings

_LOADED = "_COLDSTART_CAMPAIGNS_AS_LOADED"


@dataclass(frozen=True)
class Outline:
    file: Path
    name: str
    n_slots: int = 0
    budget_usd: float = 0
    fault: str | None = None

    @property
    def word(self) -> str:
        """The name as Dagster takes it."""
        return re.sub(r"[^A-Za-z0-9]", "_", self.name)

    @property
    def schedule_name(self) -> str:
        return f"campaign_{self.word}_slots"

    def load(self) -> Campaign:
        """The file as it is now, so that a changed budget counts with no reload."""
        try:
            campaign = load_campaign(self.file)
        except OSError as error:
            raise ColdstartError(f"{self.file} cannot be read: {error.strerror}") from None
        if campaign.name != self.name:
            raise ColdstartError(
                f"{self.file} now names the campaign {campaign.name}, not {self.name}: "
                "press 'Reload definitions', or put the name back"
            )
        return campaign


def read_outlines(files: Sequence[Path]) -> list[Outline]:
    """A mistake in one file must not take polling, the tables or another campaign down with it."""
    outlines: dict[str, Outline] = {}
    for file in dict.fromkeys(files):
        try:
            campaign = load_campaign(file)
            n_slots = campaign.schedule.days * campaign.schedule.slots_per_day
            outline = Outline(file, campaign.name, n_slots, campaign.budget_usd)
            if other := outlines.get(outline.word):
                raise ColdstartError(
                    f"Dagster cannot tell {outline.name} in {file} from {other.name} in {other.file}: "
                    "give one a name that differs in a letter or a digit"
                )
        except (ColdstartError, OSError) as error:
            outline = Outline(file, f"{file.stem}_unreadable", fault=redact_text(str(error)))
            if outline.word in outlines:
                outline = Outline(file, f"{outline.name}_{len(outlines) + 1}", fault=outline.fault)
        outlines[outline.word] = outline
    return list(outlines.values())


def outlines_as_loaded(settings: Settings) -> list[Outline]:
    """Each run loads the definitions again, and must find its job even if the file has changed since.

    So the code server leaves what it read in the environment, which its runs inherit.
    """
    by_lake = TypeAdapter(dict[str, list[Outline]])
    loaded = by_lake.validate_json(os.environ.get(_LOADED, "{}"))
    if settings.lake not in loaded:
        loaded[settings.lake] = read_outlines(settings.campaign_files())
        os.environ[_LOADED] = by_lake.dump_json(loaded).decode()
    return loaded[settings.lake]
