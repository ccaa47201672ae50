"""Numbers as people write them: either decimal mark, thousands set apart, a unit or currency beside them."""

import math
import re
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from silver.imports.options import UnclearTableError

# Units of time, in seconds.
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
}

_NUMBER = re.compile(
    r"(?:US\$|\$|USD)? ?(?P<sign>[+−-]?)(?P<digits>[0-9.,][0-9.,' \u2019]{0,40}?)"
    r"(?P<exponent>[eE][+-]?[0-9]{1,3})? ?(?P<unit>[^\W\d]+|(?:\$|USD)? ?/ ?(?:h|hr|hour)|\$)?"
)
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


def unit_named(word: str) -> float | None:
    return UNITS.get(word.lower())


def in_seconds(value: float, unit: float) -> float:
    # Dividing gives 0.018 where multiplying gives 0.018000000000000002.
    return value / round(1 / unit) if unit < 1 else value * unit


class DecimalMarks:
    """What `1.234` and `1,234` mean in one file, going by its numbers that can be read only one way."""

    def __init__(self, columns: Iterable[pl.Series], delimiter: str | None, option: str | None) -> None:
        self.columns = columns
        self.delimiter = delimiter
        self.option = option

    @cached_property
    def _seen(self) -> set[str]:
        if self.option:
            return {"." if self.option == "point" else ","}
        cells = pl.concat(self.columns)
        if self.delimiter is None and not cells.str.contains(",", literal=True).any():
            return {"."}
        return {mark for mark, other in (".,", ",.") if cells.str.contains(_evidence(mark, other)).any()}

    def is_decimal(self, mark: str) -> bool | None:
        """None where nothing tells."""
        is_programs_csv = self.delimiter in (",", None) and not self.option
        if len(self._seen) == 1 and not (mark == "." and is_programs_csv and "," in self._seen):
            return mark in self._seen
        is_point_usual = (self.delimiter in (",", None) or "." in self._seen) and self._seen != {","}
        return True if mark == "." and is_point_usual else None


def _evidence(mark: str, other: str) -> str:
    decimal = rf"[{mark}](?:\d\d?|\d{{4,}})(?:[^\d.,]|$)|(?:^0|\d{{4}}|[{other}\s']\d{{3}})[{mark}]\d"
    return rf"^[^{mark}]*(?:{decimal})[^{mark}]*$|^\D*\d{{1,3}}(?:[{other}]\d{{3}}){{2}}"


def parse_number(text: str, marks: DecimalMarks) -> tuple[float, str]:
    """The value, and the unit written beside it."""
    if not (match := _NUMBER.fullmatch(text)):
        raise ValueError("is not a number")
    digits = match["digits"].strip()
    if either := _EITHER_WAY.fullmatch(digits):
        is_decimal = marks.is_decimal(either[1])
        if is_decimal is None:
            raise UnclearTableError(
                "could have a decimal mark or a thousands separator: give --decimal point or --decimal comma"
            )
        digits = digits.replace(either[1], "." if is_decimal else "")
    elif not re.fullmatch(r"[0-9]*[.,]?[0-9]+|[0-9]+\.", digits):
        grouped = re.fullmatch(
            r"[1-9][0-9]{0,2}([.,' \u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?", digits
        )
        if not grouped:
            raise ValueError("is not a number")
        digits = digits.replace(grouped[1], "")
    value = float(match["sign"].replace("−", "-") + digits.replace(",", ".") + (match["exponent"] or ""))
    if not math.isfinite(value):
        raise ValueError("is too large")
    return value, match["unit"] or ""


def plain_numbers(cells: pl.Series, marks: DecimalMarks) -> pl.Series:
    """The cells that need no thought, all at once. Null for the others."""
    if marks.is_decimal("."):
        plain = cells.set(~cells.str.contains(r"^[0-9]{1,15}(?:\.[0-9]{1,20})?$").fill_null(False), None)
    else:
        pattern = r"^[0-9]{1,15}(?:,[0-9]{1,20})?$" if marks.is_decimal(",") else r"^[0-9]{1,15}$"
        plain = cells.set(~cells.str.contains(pattern).fill_null(False), None).str.replace(
            ",", ".", literal=True
        )
    return plain.cast(pl.Float64)
