"""Dates in running text, templates and addresses, in any language of CLDR or MediaWiki."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import msgspec

FRESH_DAYS = 3
_BUDDHIST_ERA = 543
_YEAR = r"\d{4}(?!\d)"
_DAY = r"\d\d?(?!\d)"
# Dates are linked, and passed to templates, in pieces.
_GAP = r"(?:[\s\[\]|,.،/-]|&(?:amp;)?nbsp;|\{\{nbsp\}\}){0,7}+"
_LETTER = r"(?:[^\W\d_]|[\u0900-\u0dff])"
_ORDINAL = rf"(?:-?{_LETTER}{{1,3}}\b|°)?"
_PARTICLE = rf"(?:(?:d[aeiu]|of|t?a['’]?|o|a viz) {_GAP}|d['’]|[בל]-?)?"
_NUMERIC = (
    # Where a pattern begins with its first character, and only then looks behind, the search skips ahead.
    re.compile(rf"(?P<y>\d(?<!\d\d)\d{{3}})(?P<by>[-/|.]) ?(?P<m>{_DAY})(?P=by) ?(?P<d>{_DAY})"),
    re.compile(rf"(?<![\d|.])\|?(?P<d>{_DAY})(?P<by>[-/|.]) ?(?P<m>{_DAY})(?P=by) ?(?P<y>{_YEAR})"),
    re.compile(r"(?P<y>20(?<=[/_-]20)\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)(?=[/_.-])"),
    # An era's year may stand in brackets after the year.
    re.compile(
        rf"(?<!\d)(?:(?P<y>{_YEAR})[年년]{_GAP}(?:[(（][^()（）]{{1,20}}[)）]{_GAP})?)?"
        rf"(?P<m>{_DAY})[月월] ?(?P<d>{_DAY})[日일号號]"
    ),
)
_FOUR_DIGITS = re.compile(r"\d(?<!\d\d)\d{3}(?!\d)")
_DIGIT = re.compile(r"\d")


class _Language(msgspec.Struct):
    """Each month's forms are joined by bars."""

    names: list[str]
    short: list[str]
    year_first: bool
    dotted_day: bool
    zero: str


class Mention(NamedTuple):
    start: int
    end: int
    year: int | None
    month: int
    day: int

    def within(self, today: date, back: int = FRESH_DAYS) -> date | None:
        """The date, if it is of the last days. Far to the east it is tomorrow already."""
        for year in (self.year,) if self.year else (today.year, today.year - 1, today.year + 1):
            try:
                named = date(year, self.month, self.day)
            except ValueError:
                continue
            if -1 <= (today - named).days <= back:
                return named
        return None


def fresh_days(today: date) -> list[date]:
    ordinals = range(today.toordinal() - FRESH_DAYS, today.toordinal() + 2)
    return [date.fromordinal(ordinal) for ordinal in ordinals if 1 <= ordinal <= date.max.toordinal()]


@cache
def _languages() -> dict[str, msgspec.Raw]:
    table = files(__package__).joinpath("months.json").read_bytes()
    return msgspec.json.decode(table, type=dict[str, msgspec.Raw])


class Calendar:
    """How one language writes dates. English is read everywhere, since citations are copied from it."""

    def __init__(self, code: str) -> None:
        table = _languages()
        own = msgspec.json.decode(table.get(code) or table.get(code.partition("-")[0], table["en"]), type=_Language)
        english = msgspec.json.decode(table["en"], type=_Language)
        self.code, self.dotted_ordinals, self._zero = code, own.dotted_day, own.zero
        self._months: dict[str, int] = {"sept": 9}
        for months in (english.short, english.names, own.short, own.names):
            self._months |= {form: at for at, forms in enumerate(months, 1) for form in forms.split("|") if form}
        # The tables lack some cases, so a name may lose its last letter and take an ending.
        self._stems = {
            form[: max(len(form) - 1, 4)]: at
            for at, forms in enumerate(own.names if own != english else (), 1)
            for form in forms.split("|")
            if form[-1:].strip("0123456789")
        }
        month = (
            rf"(?:(?P<name>{_any(self._months)})|(?P<stem>{_any(self._stems)}){_LETTER}{{0,5}})(?!{_LETTER}|(?<=\d)\d)"
        )
        before = rf"(?:(?P<early>{_YEAR}){_GAP}(?:{_LETTER}{{1,6}}{_GAP})??)?" if own.year_first else "(?P<early>(?!))?"
        after = rf"(?:{_GAP}(?:{_LETTER}{{1,3}}[ .]{_GAP}){{0,2}}(?P<y>{_YEAR}))?"
        self._worded = (
            re.compile(rf"(?=\d)(?<!\d){before}(?P<d>{_DAY}){_ORDINAL}{_GAP}{_PARTICLE}{month}{after}", re.IGNORECASE),
            re.compile(rf"(?<!\w){before}{month}{_GAP}(?P<d>{_DAY}){_ORDINAL}(?:[–-]{_DAY})?{after}", re.IGNORECASE),
        )

    def find(self, text: str) -> list[Mention]:
        """In the order of the text, without overlaps."""
        found: list[Mention] = []
        for mention in sorted(self._readings(text), key=lambda each: (each.start, -each.end)):
            if not found or mention.start >= found[-1].end:
                found.append(mention)
            elif mention.year and not found[-1].year:
                found[-1] = mention
        return found

    def years(self, text: str) -> list[int]:
        return [year for written in _FOUR_DIGITS.findall(text) if (year := self._year(written))]

    def numerals(self, number: int) -> set[str]:
        return {str(number), "".join(chr(ord(self._zero) + int(digit)) for digit in str(number))}

    def signs(self, day: date) -> set[str]:
        """Any way of writing the date holds one of these."""
        forms = [form for form, month in (self._months | self._stems).items() if month == day.month]
        parts = {form[0].upper() + form[1:] for form in forms}
        parts |= set(forms if self.code != "en" else ())
        parts |= self.numerals(day.year) | {f"{day.month}{sign}" for sign in "月월" if self.code[:2] in "ja zh ko"}
        return {part for part in parts if not any(other in part for other in parts - {part})}

    def _readings(self, text: str) -> Iterator[Mention]:
        if not _DIGIT.search(text):
            return
        for pattern in _NUMERIC if "月" in text or "월" in text else _NUMERIC[:-1]:
            for found in pattern.finditer(text):
                month, day = int(found["m"]), int(found["d"])
                is_american = self.code == "en" and "/" in found[0][:3] and day <= 12
                if found.start("d") < found.start("m") and (month > 12 or is_american):
                    month, day = day, month
                if 1 <= month <= 12 and 1 <= day <= 31:
                    yield Mention(*found.span(), self._year(found["y"]), month, day)
        for pattern in self._worded:
            for found in pattern.finditer(text):
                named = self._months.get(_lower(found["name"])) or self._stems.get(_lower(found["stem"]))
                if named and 1 <= int(found["d"]) <= 31:
                    yield Mention(*found.span(), self._year(found["early"] or found["y"]), named, int(found["d"]))

    def _year(self, written: str | None) -> int | None:
        year = int(written or 0)
        year -= _BUDDHIST_ERA * (self.code in ("th", "lo") and year > 2200)
        return year if 1000 <= year <= 2200 else None


@cache
def calendar_of(language: str | None) -> Calendar:
    return Calendar(language or "en")


def _any(forms: dict[str, int]) -> str:
    return "|".join(map(re.escape, sorted(forms, key=len, reverse=True))) or "(?!)"


def _lower(written: str | None) -> str:
    return (written or "").lower()
