"""Validates `--keep`, which names the columns to keep as labels."""

import re
from collections.abc import Sequence

from bronze.errors import MisuseError
from bronze.redaction.names import is_secret_name
from silver.imports.cells.words import LABEL_NAME
from silver.imports.privacy import is_private_name
from silver.requests.requests import REQUESTS

# Kept under one of these names, a value fills our own column of that name.
OWN_COLUMNS = (
    "provider",
    "gpu",
    "data_center",
    "image",
    "variant",
    "engine",
    "engine_version",
    "model",
    "weights",
)
_TAKEN = {"is_simulated", *(column.name for column in REQUESTS.columns)}.difference(OWN_COLUMNS)


def checked_keep(given: Sequence[str]) -> dict[str, str]:
    """Each label with its column, from `customer` or `customer=Client`. `customer=` has no column."""
    return dict(map(_checked, given))


def _checked(text: str) -> tuple[str, str]:
    name, sign, column = (part.strip() for part in text.partition("="))
    label, column = re.sub(r"[ .-]+", "_", name.lower()), column if sign else name
    if not LABEL_NAME.fullmatch(label):
        raise MisuseError(
            f"--keep {text}: a label's name is letters, digits and _, as in --keep customer. "
            "Repeat --keep for more labels, and name an unusual column as in --keep customer='Client #'"
        )
    if label in _TAKEN:
        raise MisuseError(
            f"--keep {text}: silver.requests has a column {label} already. To keep a label beside it, "
            f"name it otherwise: --keep my_{label}={column or label}"
        )
    if any(is_private_name(word) or is_secret_name(word) for word in (label, column) if word):
        raise MisuseError(
            f"--keep {text}: by its name it holds a prompt, an output or a secret, which are never kept"
        )
    return label, column
