"""Settings, from coldstart.toml and the environment. The API key is not among them: it is never stored."""

import os
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    StringConstraints,
    ValidationError,
    model_validator,
)

from bronze.errors import MisuseError
from pipelines.cluster import KubernetesSettings
from pipelines.marker_settings import MarkerRules
from pipelines.objective_settings import CheckSettings, Objective
from pipelines.settings_file import DEFAULT_LAKE, settings_file
from pipelines.settings_file import SETTINGS_FILE as SETTINGS_FILE  # Released under this name.
from pipelines.toml_file import Section, describe_faults, read_toml


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL that starts with https:// or http://")
    return url.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class RunpodSettings(Section):
    api_url: BaseUrl = "https://api.runpod.io/v2"
    jobs_url: BaseUrl = "https://api.runpod.ai/v2"
    load_balancer_url: BaseUrl = "https://{endpoint_id}.api.runpod.ai"


def _instant(value: Any) -> Any:
    """A day is its first instant, and a time with no zone is UTC."""
    if isinstance(value, str):
        value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, time(), UTC)
    raise ValueError("must be a day such as 2026-10-08, or a time such as 2026-10-08T14:00:00Z")


class Period(Section):
    since: Annotated[datetime, BeforeValidator(_instant)] | None = None
    until: Annotated[datetime, BeforeValidator(_instant)] | None = None

    @model_validator(mode="after")
    def _refuse_backwards(self) -> Self:
        if self.since and self.until and self.until <= self.since:
            raise ValueError("until must be later than since, and is the first instant left out")
        return self


def _facts(given: Any) -> Any:
    """Checked and spelled as `import --set` does."""
    from silver.imports.labels import checked_label

    if not isinstance(given, dict) or not given:
        raise ValueError('must be a table of facts, such as { gpu = "A40" }')
    try:
        facts = dict(checked_label(name, str(value)) for name, value in given.items())
    except MisuseError as error:
        raise ValueError(str(error).removeprefix("--set ")) from None
    if not all(facts.values()):
        raise ValueError("a fact is empty")
    return facts


class LabelRule(Period):
    file: str | None = None
    endpoint: str | None = None
    set: Annotated[dict[str, str], BeforeValidator(_facts)]


class Price(Period):
    gpu: str
    provider: Annotated[str, AfterValidator(lambda name: name.strip().lower())] | None = None
    usd_per_hour: NonNegativeFloat


class Thresholds(Section):
    cold_s: PositiveFloat | None = None
    warm_s: PositiveFloat | None = None
    idle_timeout_s: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _refuse_crossed(self) -> Self:
        from silver.context.settings import DEFAULT_THRESHOLDS

        limits = DEFAULT_THRESHOLDS | self.model_dump(exclude_none=True)
        if limits["cold_s"] < limits["warm_s"]:
            raise ValueError(f"cold_s ({limits['cold_s']:g}) must not be below warm_s ({limits['warm_s']:g})")
        return self


class DaskSettings(Section):
    address: str | None = None
    n_steps: PositiveInt = 8


class DropFolder(Section):
    """A folder that Dagster imports from, with the options of `coldstart import`."""

    path: Annotated[str, StringConstraints(min_length=1)] | None = None
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    map: dict[str, str] = {}  # noqa: RUF012
    unit: Literal["s", "ms"] | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: str | None = None
    times: Literal["start", "end"] | None = None
    encoding: str | None = None


class Settings(Section):
    lake: str = DEFAULT_LAKE
    campaigns: tuple[str, ...] | None = None
    runpod: RunpodSettings = RunpodSettings()
    kubernetes: KubernetesSettings | None = None
    dask: DaskSettings = DaskSettings()
    drop_folder: DropFolder = DropFolder()
    thresholds: Thresholds = Thresholds.model_construct()
    labels: tuple[LabelRule, ...] = ()
    prices: tuple[Price, ...] = ()
    objectives: tuple[Objective, ...] = ()
    check: CheckSettings = CheckSettings()
    markers: MarkerRules = ()

    _file: Path | None = PrivateAttr(None)

    @property
    def file(self) -> Path | None:
        return self._file

    def campaign_files(self) -> list[Path]:
        """Those named, or else the campaign.toml that lies beside the settings."""
        folder = self._file.parent if self._file else Path.cwd()
        if self.campaigns is None:
            return [path for path in [folder / "campaign.toml"] if path.is_file()]
        return [folder / Path(name).expanduser() for name in self.campaigns]

    def drop_folder_path(self) -> Path | None:
        folder = self._file.parent if self._file else Path.cwd()
        return folder / Path(self.drop_folder.path).expanduser() if self.drop_folder.path else None

    def affecting_results(self) -> dict[str, Any]:
        landed = {"thresholds", "labels", "prices", "objectives", "markers"}
        return self.model_dump(mode="json", include=landed, exclude_defaults=True)


class _Whereabouts(BaseModel):
    """Where the lake and the account are. Other keys are ignored."""

    lake: str = DEFAULT_LAKE
    runpod: RunpodSettings = RunpodSettings()


def read_settings(lake: str | None = None) -> Settings:
    """An option beats the environment, which beats the file."""
    file = settings_file()
    return _completed(read_toml(file, Settings) if file else Settings(), file, lake)


def read_whereabouts(lake: str | None = None) -> Settings:
    """Only `lake` and `[runpod]`, so that a mistake elsewhere in the file cannot keep a worker running."""
    file = settings_file()
    found = read_toml(file, _Whereabouts) if file else _Whereabouts()
    return _completed(Settings(lake=found.lake, runpod=found.runpod), file, lake)


def _completed(settings: Settings, file: Path | None, lake: str | None) -> Settings:
    if file and "://" not in settings.lake:
        settings = settings.model_copy(update={"lake": str(file.parent / Path(settings.lake).expanduser())})
    lake = lake or os.environ.get("COLDSTART_LAKE") or settings.lake
    settings = settings.model_copy(update={"lake": lake, "runpod": _with_environment(settings.runpod)})
    settings._file = file
    return settings


def _with_environment(runpod: RunpodSettings) -> RunpodSettings:
    for name in RunpodSettings.model_fields:
        variable = f"COLDSTART_{name.upper()}"
        if value := os.environ.get(variable):
            try:
                runpod = RunpodSettings.model_validate(runpod.model_dump() | {name: value})
            except ValidationError as error:
                raise MisuseError(f"{variable}: {describe_faults(error)}") from None
    return runpod
