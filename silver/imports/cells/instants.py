"""Times as people write them: ISO, epoch, a spreadsheet's serial, day or month first, or in words."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property

import polars as pl
from dateutil import parser

from silver.imports.cells.slices import N_SLICE_ROWS
from silver.imports.options import ReadOptions, UnclearTableError
from silver.logs.clocks import zone_named

EARLIEST, LATEST = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SERIAL_ZERO = datetime.fromisoformat("1899-12-30")
SERIALS = (36526, 73051)

_ISO = r"^20[0-9]{2}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,9})?"
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?([0-9]{1,2})([/.-])([0-9]{1,2})[/.-](?:[0-9]{4}|[0-9]{2})\b"


class Times:
    """Reads one column, whose cells together settle whether the day comes first."""

    def __init__(self, cells: pl.Series, options: ReadOptions, *, is_utc: bool) -> None:
        self.cells = cells
        self.options = options
        self.zone = UTC if is_utc else zone_named(options.timezone) if options.timezone else None
        self.has_assumed_utc = False

    def plain(self) -> pl.Series:
        """The cells that need no thought, all at once. Null for the others."""
        slices = self.cells.to_frame().iter_slices(N_SLICE_ROWS)
        return pl.concat([pl.Series("time", dtype=pl.Datetime("us", "UTC")), *map(self._plain, slices)])

    def _plain(self, cells: pl.DataFrame) -> pl.Series:
        cell = pl.first()
        iso = cell.str.replace(" ", "T", literal=True)
        zoned = pl.when(cell.str.contains(_ISO + "(?:Z|[+-][01][0-9]:[0-5][0-9])$")).then(iso)
        bare = pl.when(cell.str.contains(_ISO + "$") & (self.zone in (None, UTC))).then(iso + "Z")
        frame = cells.select(
            time=pl.coalesce(zoned, bare).str.to_datetime(
                "%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False
            ),
            is_bare=bare.is_not_null(),
        )
        self.has_assumed_utc |= self.zone is None and frame["is_bare"].any()
        return frame["time"].set(~frame["time"].is_between(EARLIEST, LATEST).fill_null(False), None)

    def parse(self, text: str) -> datetime:
        try:
            written = self._from_number(text) or self._from_words(text)
            instant = (written if written.tzinfo else self._in_zone(written)).astimezone(UTC)
        except (parser.ParserError, ArithmeticError):
            raise ValueError("is not a date and time") from None
        if not EARLIEST <= instant <= LATEST:
            raise ValueError("is not a time in this century")
        return instant

    def _from_number(self, text: str) -> datetime | None:
        if not re.fullmatch(r"[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?", text) or re.fullmatch(
            r"20[0-9]{6}(?:[0-9]{6})?", text
        ):
            return None
        if re.fullmatch(r"[0-9][.,][0-9]{1,6}[eE].*", text):
            raise ValueError("was rounded by a spreadsheet, and no longer tells the time")
        number = float(text.replace(",", "."))
        if SERIALS[0] <= number < SERIALS[1] and not self._counts_from_zero:
            return _SERIAL_ZERO + timedelta(milliseconds=round(number * 86_400_000))
        for per_second in (1, 1e3, 1e6, 1e9):
            if EARLIEST.timestamp() <= number / per_second <= LATEST.timestamp():
                return _EPOCH + timedelta(microseconds=round(number * (1e6 / per_second)))
        raise ValueError("is not a date and time")

    @cached_property
    def _counts_from_zero(self) -> bool:
        """Seconds since a run began pass through the range of a spreadsheet's dates."""
        return bool((self.cells.cast(pl.Float64, strict=False) < SERIALS[0]).any())

    def _from_words(self, text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            if len(text) > 100:
                raise ValueError("is not a date and time") from None
        # dateutil reads GMT-0400 with the opposite sign, as POSIX does and JavaScript does not.
        text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([^()]*\)$", "", text)
        is_day_first = self._is_day_first(text)
        first, second = (
            parser.parse(
                text, default=datetime.fromisoformat(default), dayfirst=is_day_first, tzinfos=_zone_written
            )
            for default in ("2000-01-01", "2004-03-03")
        )
        if (first.month, first.day) != (second.month, second.day):
            raise ValueError("has no date")
        if first.year != second.year:
            if not self.options.year:
                raise UnclearTableError("has no year: give --year")
            return first.replace(year=int(self.options.year))
        return first

    def _is_day_first(self, text: str) -> bool:
        match = re.match(_DAY_AND_MONTH, text) or re.match(r"([0-9]{1,2})([/.-])([0-9]{1,2})\.? ", text)
        if not match or match[1] == match[3]:
            return False
        order = self.options.date_order or self._evident_order or ("dmy" if match[2] == "." else None)
        if not order and max(int(match[1]), int(match[3])) <= 12:
            raise UnclearTableError("could have its day or its month first: give --date-order dmy or mdy")
        if order and int(match[3 if order == "dmy" else 1]) > 12:
            raise ValueError(f"is no date in the order {order}")
        return order == "dmy"

    @cached_property
    def _evident_order(self) -> str | None:
        first, second = (
            (self.cells.str.extract(_DAY_AND_MONTH, n).cast(pl.Int64) > 12).any() for n in (1, 3)
        )
        return None if first == second else "dmy" if first else "mdy"

    def _in_zone(self, written: datetime) -> datetime:
        self.has_assumed_utc |= self.zone is None
        local = written.replace(tzinfo=self.zone or UTC)
        if local.utcoffset() != local.replace(fold=1).utcoffset():
            raise ValueError(f"is repeated or skipped when the clocks change in {self.zone}: add its offset")
        return local


def _zone_written(name: str | None, offset_s: int | None) -> tzinfo | None:
    if offset_s is not None:
        return timezone(timedelta(seconds=offset_s))
    if name:
        raise ValueError(f"has the zone {name}, which means several: write an offset, or use --timezone")
    return None
