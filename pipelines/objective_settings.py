"""The `[[objectives]]` and `[check]` sections of coldstart.toml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat

from pipelines.toml_file import Section, suggestion


def _objective(given: Any) -> Any:
    from gold.endpoint_periods import PERIODS
    from silver.context.objectives import MEASURES, is_share

    if not isinstance(given, dict):
        raise ValueError("must be a table, written under [[objectives]]")
    for key, value in given.items():
        if key == "endpoint":
            if not isinstance(value, str) or not value.strip():
                raise ValueError("endpoint must be an id or a name, in quotes")
        elif key == "period":
            if value not in PERIODS:
                raise ValueError(f"period must be one of {', '.join(PERIODS)}")
        elif key not in MEASURES:
            raise ValueError(f"unknown key '{key}'; {suggestion(key, ['endpoint', 'period', *MEASURES])}")
        elif type(value) not in (int, float) or not 0 <= value <= 1e12:
            raise ValueError(f"{key} must be a number, 0 or more, with no unit or quotes")
        elif is_share(key) and value > 1:
            raise ValueError(f"{key} is a share from 0 to 1: write 5 % as 0.05")
    if not given.keys() & set(MEASURES):
        raise ValueError("sets no limit: add one, such as wait_p95_s = 30")
    return {key: value.strip() if isinstance(value, str) else value for key, value in given.items()}


Objective = Annotated[dict[str, str | float], BeforeValidator(_objective)]


class CheckSettings(Section):
    max_age_s: PositiveFloat = 86_400
    # By default a watcher is expected once one has run.
    expect_watcher: bool | None = None
