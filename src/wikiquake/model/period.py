"""The period that a run reports on."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import polars as pl

from wikiquake.errors import InputError
from wikiquake.model.edits import KNOWN_AT, known_at
from wikiquake.model.times import parse_time

When = str | datetime | date
_DAY = timedelta(days=1)
_UNITS = {"s": timedelta(seconds=1), "m": timedelta(minutes=1), "h": timedelta(hours=1), "d": _DAY, "w": 7 * _DAY}
_LONGEST = 50 * 365 * _DAY
_DIGITS_IN_A_DATE = 8
# People write years 1 and 9999 for "always", which leaves no room for arithmetic.
_EARLIEST, _LATEST = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    """From `start` up to but not including `end`. None leaves a side open."""

    start: datetime | None = None
    end: datetime | None = None

    def __and__(self, other: "Period") -> "Period":
        """The time that is in both."""
        starts, ends = filter(None, (self.start, other.start)), filter(None, (self.end, other.end))
        return Period(max(starts, default=None), min(ends, default=None))

    def in_whole_days(self) -> "Period":
        """Widened to midnights."""
        return Period(
            self.start and _midnight(self.start), self.end and _midnight(self.end + _DAY - timedelta.resolution)
        )


def within(edits: pl.DataFrame, period: Period) -> pl.DataFrame:
    """The edits known in a period."""
    if not (period.start or period.end):
        return edits
    times = known_at(edits)
    if times.is_sorted():
        first = times.search_sorted(period.start, side="left") if period.start else 0
        return edits[first : times.search_sorted(period.end, side="left") if period.end else None]
    return edits.filter(is_within(period))


def is_within(period: Period) -> pl.Expr:
    return (period.start <= KNOWN_AT if period.start else pl.lit(True)) & (not period.end or period.end > KNOWN_AT)


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def parse_period(start: When | None, end: When | None) -> Period:
    """An `end` without a time of day includes that whole day, as it does in speech."""
    first = None if start is None else max(parse_time(start), _EARLIEST)
    last = None if end is None else min(parse_time(end), _LATEST) + timedelta(days=_is_day(end))
    if first and last and first >= last:
        raise InputError(f"the period from {start} to {end} is empty. Give a --to that is after --from.")
    return Period(first, last)


def _is_day(value: When) -> bool:
    if isinstance(value, str):
        return ":" not in value and sum(map(str.isdigit, value)) <= _DIGITS_IN_A_DATE
    return not isinstance(value, datetime)


def parse_duration(text: str) -> timedelta:
    """Such as `90m`, `8h` or `1.5 days`."""
    found = re.fullmatch(
        r"([0-9]{1,6}(?:\.[0-9]+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day|w|week)s?|0", text.strip().lower()
    )
    if not found:
        raise InputError(f"{text!r} is not a duration. Write it like 30m, 8h or 2d.")
    return min(float(found[1]) * _UNITS[found[2][0]], _LONGEST) if found[1] else timedelta()
