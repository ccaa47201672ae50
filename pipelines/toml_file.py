"""Reads a TOML file into a model, with errors that name the key and the nearest valid spelling."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from bronze.errors import MisuseError
from bronze.files.decoding import decode
from bronze.files.limits import NotTextError
from pipelines.spelling import suggestion as suggestion  # Released under this name.


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key not in valid:
                raise ValueError(f"unknown key '{key}'; {suggestion(key, valid)}")
        return values


Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        text = b"".join(decode(str(path), [path.read_bytes()], None, [])).decode()
        return model.model_validate(tomllib.loads(text))
    except NotTextError as error:
        raise MisuseError(f"{path} is not valid TOML: {error.reason}") from None
    except tomllib.TOMLDecodeError as error:
        raise MisuseError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise MisuseError(f"{path} is nested too deeply") from None
    except ValidationError as error:
        raise MisuseError(f"{path}: {describe_faults(error)}") from None


def describe_faults(error: ValidationError) -> str:
    """Without the values, which may be secrets."""
    faults = []
    for fault in error.errors():
        where = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{where.removeprefix('.')}: {message}" if where else message)
    return "\n  ".join(faults)
