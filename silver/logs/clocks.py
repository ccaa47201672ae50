"""Put a stream's lines on one time axis, from the envelope's stamps and the engine's own clock."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from statistics import median_low
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bronze.errors import MisuseError
from silver.logs.events import CONTEXT, EDGE, Event

QUARTER_HOUR_S, HOUR_S = 900, 3600
# Stamps that trail the engine's clock by this much, as a rule, were added when the log was dumped.
DUMPED_S = 5
# Any other year is a damaged line's, or an unset clock's.
_YEARS = range(1971, 3000)
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001


class Calendar(NamedTuple):
    """How far a stream's times can be trusted as instants. Durations hold either way."""

    is_known: bool
    is_year_inferred: bool
    is_timezone_assumed: bool

    def instant(self, at: float | None) -> datetime | None:
        return datetime.fromtimestamp(at, UTC) if self.is_known and at is not None else None


def zone_named(name: str) -> tzinfo:
    if match := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    try:
        return UTC if name.upper() in ("Z", "UTC") else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise MisuseError(
            f"{name!r} is not a time zone: give a name such as Europe/Berlin, or an offset such as -04:00"
        ) from None


def offset_between(pairs: Iterable[tuple[str, str]]) -> str | None:
    """The zone of local stamps, from the UTC clocks of the same lines."""
    gaps = []
    for stamp, clock in pairs:
        if (local := _parse(stamp)) and (utc := _parse_near(clock, local)):
            gaps.append((local.replace(tzinfo=None) - _naive_utc(utc)).total_seconds())
    minutes = round(median_low(gaps) / QUARTER_HOUR_S) * 15 if gaps else None
    if minutes is None or abs(minutes) > 14 * 60:
        return None
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02d}:{abs(minutes) % 60:02d}"


def date_events(events: Sequence[Event]) -> Calendar:
    """Set each event's time. The engine's clock is never late, so a stamp only refines it or stands in."""
    first = events[0].row
    said = [event.row for event in events if event.row.marker != EDGE]
    clocked = [row for row in said if row.clock and row.clock[0] != "+"]
    if not clocked and not any(row.stamp for row in said or [event.row for event in events]):
        for event in events:
            clock = event.row.clock
            event.at = float(clock) if clock and clock[0] == "+" else None
        _fill(events)
        return Calendar(is_known=False, is_year_inferred=False, is_timezone_assumed=False)

    # A stray stamped line in a bare log is no envelope, and at most gives the year.
    is_stamped = not clocked or any(row.stamp for row in clocked)
    written = [event.row.clock or event.row.stamp for event in events]
    texts = [event.row.stamp for event in events] if is_stamped else written
    moments, is_known, is_inferred = _with_years(texts, written, first.year)
    if not is_stamped:
        # A date counts only if some known line is of its year: any other is another program's.
        pairs = list(zip(events, moments, strict=True))
        years = {
            moment.year
            for event, moment in pairs
            if moment and (event.row.own_marks or event.row.marker not in (EDGE, CONTEXT))
        }
        moments = [
            moment
            if moment and event.row.marker != EDGE and (moment.year in years or _is_yearless(event))
            else None
            for event, moment in pairs
        ]
    times = _localised(moments, zone_named(first.timezone) if first.timezone else UTC)
    for event, at in zip(events, _corrected(events, times) if is_stamped else times, strict=True):
        event.at = at
    _fill(events)
    is_zoneless = not first.timezone and any(moment and not moment.tzinfo for moment in moments)
    return Calendar(is_known, is_known and is_inferred, is_known and is_zoneless)


def utc_second(clock: str) -> int | None:
    """The second of a clock that is written in UTC."""
    moment = _parse(clock) if clock.endswith("Z") else None
    return int(moment.timestamp()) if moment else None


def _is_yearless(event: Event) -> bool:
    return (event.row.clock or "").startswith("-")


def _parse(text: str | None, year: int | None = None) -> datetime | None:
    if not text:
        return None
    try:
        return datetime.fromisoformat(str(year).zfill(4) + text[1:] if year and text[0] == "-" else text)
    except ValueError:
        return None


def _parse_near(text: str, near: datetime) -> datetime | None:
    """A clock with no year takes the one that brings it closest."""
    month = text[2:4]
    return _parse(
        text, near.year + (month == "01" and near.month == 12) - (month == "12" and near.month == 1)
    )


def _naive_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())


def _with_years(
    texts: list[str | None], hints: list[str | None], given: int | None
) -> tuple[list[datetime | None], bool, bool]:
    """Parsed times; whether their year is known; and whether any of them lacked it."""
    yearless = {i: text for i, text in enumerate(texts) if text and text[0] == "-"}
    if not yearless:
        moments = [_parse(text) for text in texts]
        return moments, any(moments), False
    # A log runs forwards, so an earlier month is next year's. Lines may cross by a second at midnight.
    turns, turn, month = {}, 0, None
    for i, text in yearless.items():
        now = int(text[2:4])
        turn += 0 if month is None else (now < month - 1) - (now - month == 11 and text[5:7] == "31")
        turns[i], month = turn, now
    bases = _years_in_evidence(yearless, turns, hints)
    has_leap_day = {turns[i] for i, text in yearless.items() if text.startswith("--02-29")}
    stand_in = 2000 - min(has_leap_day) if has_leap_day else 2001
    base = next(iter(bases.values()), given or stand_in)
    is_known = bool(bases or given)
    moments = []
    for i, written in enumerate(texts):
        base = bases.get(i, base)
        moments.append(_parse(written, base + turns[i] if i in turns else None))
    return moments, is_known, True


def _years_in_evidence(
    yearless: dict[int, str], turns: dict[int, int], hints: list[str | None]
) -> dict[int, int]:
    """For each full date within a day of its yearless neighbour, the year that it gives the first line."""
    bases = {}
    before = next(iter(yearless))
    following = iter(yearless)
    after = next(following)
    for i, hint in enumerate(hints):
        if i in yearless:
            before, after = i, next(following, i)
        if hint and (dated := _parse(hint)):
            for neighbour in (before, after):
                near = _parse_near(yearless[neighbour], dated)
                if near and abs(near - dated.replace(tzinfo=None)) < timedelta(days=1):
                    bases[i] = near.year - turns[neighbour]
    return bases


def _localised(moments: list[datetime | None], zone: tzinfo) -> list[float | None]:
    times: list[float | None] = []
    latest = 0.0
    for moment in moments:
        if moment is None or moment.year not in _YEARS:
            times.append(None)
            continue
        at = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        # When clocks go back, the hour comes twice.
        if at < latest - HOUR_S / 2 and not moment.tzinfo:
            at = moment.replace(tzinfo=zone, fold=1).timestamp()
        times.append(latest := at)
    return times


def _corrected(events: Sequence[Event], stamps: list[float | None]) -> list[float | None]:
    """Where a line has a clock of its own, it overrules a late stamp."""
    clocks: dict[int, float] = {}
    near = next((stamp for stamp in stamps if stamp), None)
    for i, (event, stamp) in enumerate(zip(events, stamps, strict=True)):
        near = stamp or near
        text = event.row.clock
        if (
            text
            and near
            and event.row.marker != EDGE
            and (clock := _parse_near(text, datetime.fromtimestamp(near, UTC)))
            and clock.year in _YEARS
        ):
            clocks[i] = clock.timestamp() if clock.tzinfo else (clock - _EPOCH).total_seconds()
    gaps = [stamp - clock for i, clock in clocks.items() if (stamp := stamps[i])]
    if not gaps:
        return stamps
    usual = median_low(gaps)
    offset = round(usual / QUARTER_HOUR_S) * QUARTER_HOUR_S
    is_dumped = abs(usual - offset) > DUMPED_S and events[0].row.envelope != "table"
    is_bunched = is_dumped and _are_bunched(stamps, clocks)
    times = [None if is_bunched else stamp for stamp in stamps]
    # A clock that is steadily off, in a log that was not dumped, is just set wrong.
    shift = usual if is_dumped and not is_bunched else offset
    for i, written in clocks.items():
        at, stamp = written + shift, stamps[i]
        if stamp and not is_dumped and -2 < (stamp - at + 2) % HOUR_S - 2 < 60:
            at += round((stamp - at) / HOUR_S) * HOUR_S
        times[i] = stamp if stamp and times[i] and -1e-3 <= stamp - at < 1 else at
    # A line with only a stamp was written no later than the next line with a clock.
    limit = None
    for i in reversed(range(len(times))):
        late = times[i]
        if i in clocks:
            limit = late
        elif late and limit and 1 < late - limit < 60 and events[i].row.envelope == "table":
            times[i] = limit
    return times


def _are_bunched(stamps: list[float | None], clocks: dict[int, float]) -> bool:
    """Whether the stamps cover much less time than the clocks of the same lines."""
    both = [(stamp, clock) for i, clock in clocks.items() if (stamp := stamps[i])]
    return abs(both[-1][0] - both[0][0]) < abs(both[-1][1] - both[0][1]) - DUMPED_S


def _fill(events: Sequence[Event]) -> None:
    latest = None
    for event in events:
        event.is_dated = event.at is not None
        latest = event.at = event.at if event.is_dated else latest
