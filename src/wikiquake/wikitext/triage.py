"""The quick test that spares nearly all edits a reading for claims."""

import re
from datetime import date
from functools import cache, lru_cache

from wikiquake.wikitext.cues import phrase_regex, phrases, regex
from wikiquake.wikitext.cues.files import depends_on_cues
from wikiquake.wikitext.dates import Calendar, fresh_days
from wikiquake.wikitext.evidence import LOOK_AHEAD, told_dates

# Enough for a date and the name of its field, in any script.
_BYTES_BEFORE, _BYTES_AFTER = 70, 60
# A toll is brought up to date, and a name listed, by a small edit.
_MAX_SMALL_BYTES = 2500
# Longer stretches are mostly pages blanked or restored, and are searched only for the year.
_MAX_SEARCHED_BYTES = 8000
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_NAME_AND_AGE = re.compile(rb"\]\],? \(?[0-9]{2,3}[,)]")
# It starts with the digit, which lets the search skip ahead.
_FIGURE = re.compile(rb"[0-9](?<![\w/=.,%#:-][0-9])[0-9]{0,2}(?:[,.][0-9]{3})?(?![\w/%|-])")
_BYTES_AROUND_FIGURE = 40
_CACHED_STRETCHES, _CACHED_PLACES = 8, 4096
_BRACE = ord("{")


class Triage:
    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._signs = lru_cache(16384)(self._signs_of)
        self._month_signs = lru_cache(1024)(self._month_signs_of)
        self._numbers = cache(self._numbers_of)
        # The same dates come by again with each revert, and with each edit near them.
        self.has_date = lru_cache(_CACHED_STRETCHES)(self._has_date)
        self._mentions = lru_cache(_CACHED_PLACES)(calendar.find)
        self._told = lru_cache(_CACHED_PLACES)(lambda text: list(told_dates(text, calendar)))
        names = {name for key in ("current_template", "death_template") for name in phrases(key)}
        spelled = {re.escape(case.rstrip("*").encode()) for name in names for case in (name, name.capitalize())}
        self._template = re.compile(rb"\{\{ ?(?:%b)" % b"|".join(sorted(spelled)))
        self._casualties = [word.rstrip("*").encode() for word in phrases("casualties")]

    def may_claim(self, removed: bytes, added: bytes, day: date) -> bool:
        if self.has_date(added, day) or (removed and self.has_date(removed, day)):
            return True
        if _BRACE in added and self._template.search(added):
            return True
        if len(added) > _MAX_SMALL_BYTES or len(removed) > _MAX_SMALL_BYTES:
            return False
        if added.translate(None, _NOT_DIGITS) == removed.translate(None, _NOT_DIGITS):
            return False
        return bool(_NAME_AND_AGE.search(added)) or self._has_new_toll(removed, added)

    def _has_date(self, text: bytes, day: date) -> bool:
        """A fresh date, or a category of this year's deaths."""
        signs, years, numbers = self._signs(day)
        for sign in signs if len(text) <= _MAX_SEARCHED_BYTES else years:
            at = -1
            while (at := text.find(sign, at + 1)) >= 0:
                if numbers.search(text, max(at - 24, 0), at + len(sign) + 24):
                    around = text[max(at - _BYTES_BEFORE, 0) : at + _BYTES_AFTER].decode(errors="ignore")
                    if any(each.within(day) for each in self._mentions(around)):
                        rest = text[at + _BYTES_AFTER : at + _BYTES_AFTER + LOOK_AHEAD].decode(errors="ignore")
                        told = self._told(around + rest)
                        if any(each.start < len(around) and each.within(day) for each in told):
                            return True
                if sign in years and (link := text.rfind(b"[[", max(at - _BYTES_BEFORE, 0), at)) >= 0:
                    name = text[link : at + _BYTES_AFTER].partition(b"]")[0].partition(b":")[2]
                    if name and regex("death_category").search(name.decode(errors="ignore")):
                        return True
        return False

    def _has_new_toll(self, removed: bytes, added: bytes) -> bool:
        old = set(_FIGURE.findall(removed))
        for figure in _FIGURE.finditer(added):
            if figure[0] not in old:
                around = added[max(figure.start() - _BYTES_AROUND_FIGURE, 0) : figure.end() + _BYTES_AROUND_FIGURE]
                if any(map(around.__contains__, self._casualties)):
                    return bool(phrase_regex("casualties").search(around.decode(errors="ignore")))
        return False

    def _signs_of(self, day: date) -> tuple[list[bytes], list[bytes], re.Pattern[bytes]]:
        days = fresh_days(day)
        signs, years = self._month_signs(days[0].replace(day=1), days[-1].replace(day=1))
        return signs, years, self._numbers(tuple(each.day for each in days))

    def _month_signs_of(self, *months: date) -> tuple[list[bytes], list[bytes]]:
        signs = {sign.encode() for month in months for sign in self._calendar.signs(month)}
        years = {numeral.encode() for month in months for numeral in self._calendar.numerals(month.year)}
        return sorted(signs), sorted(years)

    def _numbers_of(self, days: tuple[int, ...]) -> re.Pattern[bytes]:
        numbers = "|".join(sorted(numeral for day in days for numeral in self._calendar.numerals(day)))
        # The second form is for an address, as in /20310314/.
        return re.compile(rf"(?:(?<![0-9])|(?<=20[0-9]{{4}}))0?(?:{numbers})(?![0-9])".encode())


@depends_on_cues
@cache
def triage_of(calendar: Calendar) -> Triage:
    return Triage(calendar)
