"""The period that a run reports on."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from wikiquake.errors import InputError
from wikiquake.times import parse_time

When = str | datetime | date
_DIGITS_IN_A_DATE = 8


@dataclass(frozen=True)
class Period:
    """From `start` up to but not including `end`. None leaves a side open."""

    start: datetime | None = None
    end: datetime | None = None


def parse_period(start: When | None, end: When | None) -> Period:
    """An `end` without a time of day includes that whole day, as it does in speech."""
    first = None if start is None else parse_time(start)
    last = None if end is None else parse_time(end) + timedelta(days=_is_day(end))
    if first and last and first >= last:
        raise InputError(f"the period from {start} to {end} is empty. Give a --to that is after --from.")
    return Period(first, last)


def _is_day(value: When) -> bool:
    if isinstance(value, str):
        return ":" not in value and sum(map(str.isdigit, value)) <= _DIGITS_IN_A_DATE
    return not isinstance(value, datetime)
