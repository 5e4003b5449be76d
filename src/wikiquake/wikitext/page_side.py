"""What a page says of the last few days, on one side of an edit."""

import re
from datetime import date
from functools import cached_property
from hashlib import blake2b

from msgspec.structs import replace

from wikiquake.model.claims import SUDDEN_KINDS, Assertion, Kind
from wikiquake.titles import TitleRules
from wikiquake.wikitext.cues import phrase_regex, regex
from wikiquake.wikitext.dates import Calendar, fresh_days
from wikiquake.wikitext.deaths import Obituary
from wikiquake.wikitext.evidence import has_template, infobox_fields, published, told_dates, without_citations
from wikiquake.wikitext.kinds import kind_of, kind_of_sentence
from wikiquake.wikitext.prose import Prose
from wikiquake.wikitext.sentences import Sentence, sentences_of
from wikiquake.wikitext.triage import triage_of

MAX_SOURCES = 5
_MAX_URL_CHARACTERS = 2000
# A page whose lead names a day this recent is about something that may still go on.
_RECENT_DAYS = 30
_MAX_LEAD_CHARACTERS = 20_000
_MAX_TOLL_DISTANCE = 40
_MAX_BEFORE_LISTED_DATE = 15
# An article's prose spells out no web addresses, but pasted search results and spam do.
_PASTED = re.compile(r"\bwww\.\w|\w\.(?:com|org|net)/")
_FIGURE = re.compile(r"(?<!\d)\d{1,3}(?!\d)")


class PageSide:
    """The page before or after the edit. `changed` holds the paragraphs that the other side lacks."""

    def __init__(
        self, title: str, page: str, changed: str, day: date, whole: bool, rules: TitleRules, calendar: Calendar
    ) -> None:
        self.title, self.page, self.changed, self.day, self.whole = title, page, changed, day, whole
        self.calendar, self._rules = calendar, rules
        self.lead = page[:_MAX_LEAD_CHARACTERS].partition("\n==")[0]
        self.obituary = Obituary(title, page, calendar, day)
        self._years = {each.year for each in fresh_days(day)}
        self._published: dict[str, date | None] = {}

    @cached_property
    def prose(self) -> Prose:
        """Only the paragraphs that may claim something, since reading them takes most of the time."""
        return Prose("\n\n".join(filter(self._is_telling, self.changed.split("\n\n"))), self._rules)

    @cached_property
    def first_sentence(self) -> Sentence | None:
        found = sentences_of(Prose(self.lead, self._rules), self.calendar)
        return next((sentence for sentence in found if not sentence.listed), None)

    @cached_property
    def _heeds_tolls(self) -> bool:
        """Where only some lines are known, a toll may be of now unless the title says otherwise."""
        return self.is_about_now or not (self.whole or self.calendar.years(self.title))

    @cached_property
    def sentences(self) -> dict[str, Sentence]:
        return {key_of(sentence): sentence for sentence in sentences_of(self.prose, self.calendar)}

    @cached_property
    def death_marks(self) -> dict[str, date | None]:
        is_worth_reading = self._has_date(self.lead) or has_template(self.lead, "death_template")
        return self.obituary.marks(self.lead) if is_worth_reading else {}

    @cached_property
    def is_current(self) -> bool:
        return has_template(self.lead, "current_template")

    @cached_property
    def is_about_now(self) -> bool:
        if years := self.calendar.years(self.title):
            return not self._years.isdisjoint(years)
        if self.is_current:
            return True
        if not self.whole:
            return False
        lines = without_citations(self.lead).split("\n")
        recent = (line for line in lines if not self._years.isdisjoint(self.calendar.years(line)))
        dates = (each for line in recent for each in told_dates(line, self.calendar))
        return any(each.year and each.within(self.day, _RECENT_DAYS) for each in dates)

    @cached_property
    def page_kind(self) -> Kind | None:
        """A band or a club may be named after a storm."""
        is_event = self.calendar.years(self.title) or regex("event_title").search(self.title) or self.is_current
        kind = kind_of(self.title) if is_event else None
        return None if kind in SUDDEN_KINDS and regex("season").search(self.title) else kind

    @cached_property
    def dates(self) -> set[date]:
        """The fresh dates anywhere on the page, outside its citations."""
        lines = filter(self._has_date, without_citations(self.page).split("\n"))
        mentions = (each for line in lines for each in told_dates(line, self.calendar))
        return {named for each in mentions if (named := each.within(self.day)) and (each.year or self.is_about_now)}

    @cached_property
    def infobox_dates(self) -> set[date]:
        fields = infobox_fields(without_citations(self.lead)) if self._has_date(self.lead) else []
        # A web page's fields, where only some lines of its citation are known.
        if not self.whole and any(field.name in ("url", "publisher", "accessdate", "access-date") for field in fields):
            return set()
        mentions = (each for name, value in fields for each in told_dates(f"{name}={value}", self.calendar))
        return {named for each in mentions if each.year and (named := each.within(self.day)) and named <= self.day}

    def fresh_sources(self, citations: range | tuple[int, ...]) -> dict[str, date]:
        found = {}
        for number in citations:
            if (address := self.prose.source(number)) and len(address) <= _MAX_URL_CHARACTERS:
                if address not in self._published:
                    self._published[address] = published(self.prose.citation(number), address, self.calendar, self.day)
                if named := self._published[address]:
                    found[address] = named
        return found

    def date_of(self, sentence: Sentence) -> date | None:
        for mention in told_dates(sentence.text, self.calendar):
            # A timeline's item begins with its date, and a bibliography's does not.
            if sentence.listed and mention.start > _MAX_BEFORE_LISTED_DATE and not self.is_about_now:
                break
            if (named := mention.within(self.day)) and (mention.year or self._is_of_this_year(sentence)):
                return named
        return None

    def is_history(self, sentence: Sentence) -> bool:
        years = self.calendar.years(sentence.text) or [year for year in (sentence.year_before,) if year]
        return bool(years) and self._years.isdisjoint(years)

    def reading(self, key: str, sentence: Sentence) -> Assertion | None:
        """What the sentence would claim, if the page had had none of it."""
        if _PASTED.search(sentence.text):
            return None
        sources = self.fresh_sources(sentence.citations)
        named = None if is_plan(sentence) else self.date_of(sentence)
        is_toll = self._heeds_tolls and _is_toll(sentence.text, self.calendar) and not self.is_history(sentence)
        if not (named or sources or is_toll):
            return None
        kind = kind_of_sentence(sentence.text, self.calendar.code) or (self.page_kind if is_toll else None)
        # Nobody plans these, so tomorrow's date comes from a time zone.
        if named and named > self.day and kind not in ("attack", "disaster"):
            named = None
        addresses = tuple(dict.fromkeys([*sources, *addresses_of(self.prose, sentence.citations)]))[:MAX_SOURCES]
        claim = Assertion(key=key, basis="date", kind=kind, date=named, sentence=sentence.shown, sources=addresses)
        if named or (is_toll and (self.is_about_now or not sources)):
            return claim
        kind = None if self.is_history(sentence) else kind
        return replace(claim, basis="source", kind=kind, date=max(sources.values())) if sources else None

    def death_sentence(self) -> tuple[Sentence, date] | None:
        for sentence in self.sentences.values():
            if (named := self.date_of(sentence)) and self.obituary.is_told_by(sentence.text):
                return sentence, named
        return None

    def is_life_span(self, sentence: Sentence) -> bool:
        died = self.death_marks.get("life span")
        return bool(died) and sentence is next(iter(self.sentences.values())) and self.date_of(sentence) == died

    def _is_of_this_year(self, sentence: Sentence) -> bool:
        if years := self.calendar.years(sentence.text):
            return self._years.issuperset(years)
        if self.fresh_sources(sentence.citations):
            return True
        return sentence.year_before in self._years if sentence.year_before else self.is_about_now

    def _is_telling(self, paragraph: str) -> bool:
        return self._has_date(paragraph) or (self._heeds_tolls and bool(phrase_regex("casualties").search(paragraph)))

    def _has_date(self, text: str) -> bool:
        return triage_of(self.calendar).has_date(text.encode(errors="replace"), self.day)


def is_plan(sentence: Sentence) -> bool:
    return bool(phrase_regex("plan").search(sentence.text))


def _is_toll(text: str, calendar: Calendar) -> bool:
    if not (word := phrase_regex("casualties").search(text)):
        return False
    dates = calendar.find(text)
    figures = _FIGURE.finditer(text, max(word.start() - _MAX_TOLL_DISTANCE, 0), word.end() + _MAX_TOLL_DISTANCE)
    return any(not any(each.start <= figure.start() < each.end for each in dates) for figure in figures)


def addresses_of(prose: Prose, citations: range | tuple[int, ...]) -> tuple[str, ...]:
    found = (address for address in map(prose.source, citations) if address and len(address) <= _MAX_URL_CHARACTERS)
    return tuple(dict.fromkeys(found))[:MAX_SOURCES]


def key_of(sentence: Sentence) -> str:
    """Links, citations and punctuation may change without a new claim."""
    return digest(" ".join(sentence.words))


def digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
