"""The times of day at which a route's digests are due."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from wikiquake.errors import InputError
from wikiquake.model.events import moment

_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?")


@dataclass(frozen=True)
class Schedule:
    times: tuple[time, ...]
    zone: ZoneInfo

    @classmethod
    def named(cls, times: Iterable[str], zone: str) -> Self:
        texts = [text.strip() for several in times for text in several.split(",")]
        try:
            return cls(tuple(map(_time, texts)), ZoneInfo(zone))
        except InputError:
            raise
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"tz {zone!r} is no time zone. Name one like Europe/Paris or America/New_York.") from None

    def latest(self, second: int) -> int:
        """The last time due, up to this second. One that clocks repeat is due once, and one they skip an hour on."""
        today = moment(second).astimezone(self.zone).date()
        days = (today - timedelta(days=back) for back in range(3))
        due = (int(datetime.combine(day, at, self.zone).timestamp()) for day in days for at in self.times)
        return max(at for at in due if at <= second)


def _time(text: str) -> time:
    if not (match := _TIME.fullmatch(text)):
        raise InputError(f"digest {text!r} is no time of day. Write it like 07:00 or 18:30.")
    return time(int(match[1]), int(match[2]))
