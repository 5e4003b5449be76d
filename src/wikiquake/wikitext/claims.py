"""What an edit newly asserts about the last few days."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from wikiquake.model.claims import DEATH_KEY, SUDDEN_KINDS, Assertion, Kind
from wikiquake.model.wikis import language
from wikiquake.titles import TitleRules
from wikiquake.wikitext.cues import phrase_regex, regex
from wikiquake.wikitext.dates import FRESH_DAYS, Calendar, calendar_of, fresh_days
from wikiquake.wikitext.deaths import Obituary, newly_listed
from wikiquake.wikitext.evidence import has_template, infobox_fields, published, told_dates, without_citations
from wikiquake.wikitext.kinds import kind_of, kind_of_sentence
from wikiquake.wikitext.prose import Prose
from wikiquake.wikitext.sentences import Sentence, closest, sentences_of
from wikiquake.wikitext.triage import triage_of

MAX_CLAIMS = 4
MAX_SOURCES = 5
_MAX_URL_CHARACTERS = 2000
# Each is compared with every changed sentence, so the limit keeps the time linear.
_MAX_CANDIDATES = 20
# Dice's coefficient of the words of a sentence and its rewording.
_MIN_LIKENESS = 0.55
# A page whose lead names a day this recent is about something that may still go on.
_RECENT_DAYS = 30
_MAX_LEAD_CHARACTERS = 20_000
_MAX_TOLL_DISTANCE = 40
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FIGURE = re.compile(r"(?<!\d)\d{1,3}(?!\d)")
_PAGE_KEY, _TEMPLATE_KEY = "page", "current"


class Said(NamedTuple):
    claims: list[Assertion]
    withdrawn: list[str]
    """The keys of what the edit took away."""


class ClaimReader:
    """Reads the edits of one wiki. `day` is the edit's, in UTC."""

    def __init__(self, wiki: str, rules: TitleRules | None = None) -> None:
        self._rules = rules or TitleRules.for_wiki(wiki)
        self._calendar = calendar_of(language(wiki))

    def may_claim(self, removed: bytes, added: bytes, day: date) -> bool:
        """A quick test of the changed stretches, XML-escaped or not."""
        return triage_of(self._calendar).may_claim(removed, added, day)

    def read(self, title: str, before: str | None, after: str, day: date) -> Said:
        """`before` is None for a new page."""
        return self._read(title, before or "", after, day, new=before is None, whole=True)

    def read_lines(self, title: str, removed: str, added: str, day: date, *, new: bool) -> Said:
        """When only the changed lines are known."""
        return self._read(title, removed, added, day, new=new, whole=new)

    def _read(self, title: str, before: str, after: str, day: date, *, new: bool, whole: bool) -> Said:
        before, after = _COMMENT.sub("", before), _COMMENT.sub("", after)
        if regex("death_list").search(title):
            return Said(list(islice(self._listed(title, before, after, day), MAX_CLAIMS)), [])
        removed, added = _paragraphs_only_in(before, after), _paragraphs_only_in(after, before)
        old = _Side(title, before, removed, day, whole, self._rules, self._calendar)
        now = _Side(title, after, added, day, whole, self._rules, self._calendar)
        claims = [*_death(old, now)]
        reworded, gone = _sentence_claims(old, now)
        if new and not claims:
            claims += _new_page(now)
        claims += [claim for claim in reworded if all(claim.key != other.key for other in claims)]
        claims = claims or [*_unworded(old, now)]
        withdrawn = [*gone, *_withdrawn_marks(old, now)]
        return Said(claims[:MAX_CLAIMS], withdrawn)

    def _listed(self, title: str, before: str, after: str, day: date) -> Iterator[Assertion]:
        for name, died, line in newly_listed(title, before, after, self._rules, self._calendar, day):
            prose = Prose(line, self._rules)
            sources = _addresses(prose, range(prose.citations))
            yield Assertion(key=DEATH_KEY, basis="list", kind="death", date=died, sources=sources, subject=name)


class _Side:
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
        return Prose(self.changed, self._rules)

    @cached_property
    def sentences(self) -> dict[str, Sentence]:
        return {_key(sentence): sentence for sentence in sentences_of(self.prose, self.calendar)}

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
        if not self.whole or not any(self.calendar.years(self.lead).count(year) for year in self._years):
            return False
        dates = told_dates(without_citations(self.lead), self.calendar)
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

    def date_of(self, sentence: Sentence, back: int = FRESH_DAYS) -> date | None:
        for mention in told_dates(sentence.text, self.calendar):
            if (named := mention.within(self.day, back)) and (mention.year or self._is_of_this_year(sentence)):
                return named
        return None

    def is_history(self, sentence: Sentence) -> bool:
        years = self.calendar.years(sentence.text) or [year for year in (sentence.year_before,) if year]
        return bool(years) and self._years.isdisjoint(years)

    def reading(self, key: str, sentence: Sentence) -> Assertion | None:
        """What the sentence would claim, if the page had had none of it."""
        sources = self.fresh_sources(sentence.citations)
        named = None if phrase_regex("plan").search(sentence.text) else self.date_of(sentence)
        is_toll = _is_toll(sentence.text, self.calendar) and not self.is_history(sentence)
        is_toll = is_toll and (self.is_about_now or not (self.whole or self.calendar.years(self.title)))
        if not (named or sources or is_toll):
            return None
        kind = kind_of_sentence(sentence.text, self.calendar.code) or (self.page_kind if is_toll else None)
        # Nobody plans these, so tomorrow's date comes from a time zone.
        if named and named > self.day and kind not in ("attack", "disaster"):
            named = None
        addresses = tuple(dict.fromkeys([*sources, *_addresses(self.prose, sentence.citations)]))[:MAX_SOURCES]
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

    def _has_date(self, text: str) -> bool:
        return triage_of(self.calendar).has_date(text.encode(errors="replace"), self.day)


def _death(old: _Side, now: _Side) -> Iterator[Assertion]:
    """Each new place that gives the death words the claim again, since another editor bears it out."""
    gained = [died for place, died in now.death_marks.items() if (place, died) not in old.death_marks.items()]
    told = now.death_sentence()
    if told and _key(told[0]) in old.sentences:
        told = None
    if not (gained or told or now.obituary.is_recategorised(old.changed, now.changed)):
        return
    sentence = told[0] if told else next(filter(now.is_life_span, now.sentences.values()), None)
    died = next(filter(None, [*gained, told and told[1], *now.death_marks.values()]), None)
    cited = _addresses(now.prose, sentence.citations if told and sentence else range(now.prose.citations))
    sources = tuple(address for address in cited if address not in old.page)
    yield Assertion(
        key=DEATH_KEY, basis="death", kind="death", date=died, sentence=sentence and sentence.shown, sources=sources
    )


def _sentence_claims(old: _Side, now: _Side) -> tuple[list[Assertion], list[str]]:
    """The claims of the new and reworded sentences, the most telling first, and the keys of the removed ones."""

    def readings(side: _Side, keys: list[str]) -> dict[str, Assertion]:
        found = ((key, side.reading(key, side.sentences[key])) for key in keys)
        others = ((key, claim) for key, claim in found if claim and not _tells_death(side, side.sentences[key]))
        return dict(islice(others, _MAX_CANDIDATES))

    left = {key: sentence for key, sentence in old.sentences.items() if key not in now.sentences}
    gone = readings(old, list(left))
    claims = []
    for key, claim in readings(now, list(now.sentences)).items():
        sentence = now.sentences[key]
        sources = {url: at for url, at in now.fresh_sources(sentence.citations).items() if url not in old.page}
        earlier = closest(sentence, left, _MIN_LIKENESS) if key not in old.sentences else key
        if earlier and earlier != key and earlier in gone:
            del gone[earlier], left[earlier]
            claims.append(replace(claim, replaces=earlier))
        elif earlier != key and claim.basis == "date" and _is_new(claim, old, now):
            claims.append(claim)
        elif sources:
            kind = None if now.is_history(sentence) else claim.kind
            claims.append(replace(claim, basis="source", kind=kind, date=max(sources.values())))
    claims.sort(key=lambda claim: (claim.basis == "source", claim.kind not in SUDDEN_KINDS, claim.date is None))
    return claims, list(gone)


def _tells_death(side: _Side, sentence: Sentence) -> bool:
    return side.is_life_span(sentence) or bool(side.date_of(sentence) and side.obituary.is_told_by(sentence.text))


def _is_new(claim: Assertion, old: _Side, now: _Side) -> bool:
    """A date that the page had was a plan, or has been claimed. One without a date is a toll."""
    if claim.date is None:
        return now.is_about_now
    return claim.kind in ("attack", "disaster") or claim.date not in old.dates


def _new_page(now: _Side) -> Iterator[Assertion]:
    first = next((sentence for sentence in now.sentences.values() if sentence.in_lead and not sentence.listed), None)
    reading = first and now.reading(_key(first), first)
    dated = [reading.date] if reading and reading.basis == "date" and reading.date else sorted(now.infobox_dates)
    if not dated and not now.is_current:
        return
    yield Assertion(
        key=_key(first) if first else _PAGE_KEY,
        basis="new_page",
        kind=now.page_kind or (first and kind_of_sentence(first.text, now.calendar.code)),
        date=next(iter(dated), None),
        sentence=first and first.shown,
        sources=tuple(now.fresh_sources(range(now.prose.citations)))[:MAX_SOURCES],
    )


def _unworded(old: _Side, now: _Side) -> Iterator[Assertion]:
    """The best evidence outside the sentences."""
    if now.is_current and not old.is_current:
        yield Assertion(key=_TEMPLATE_KEY, basis="template", kind=now.page_kind)
    elif dates := [named for named in now.infobox_dates if named not in old.dates]:
        yield Assertion(key=max(dates).isoformat(), basis="date", kind=now.page_kind, date=max(dates))
    elif not now.death_marks:
        for address, named in islice(now.fresh_sources(range(now.prose.citations)).items(), _MAX_CANDIDATES):
            if address not in old.page:
                yield Assertion(key=_digest(address), basis="source", date=named, sources=(address,))
                return


def _withdrawn_marks(old: _Side, now: _Side) -> Iterator[str]:
    """A template comes off when the news has settled, so its going withdraws nothing."""
    was_dead = any(old.death_marks.values()) or now.obituary.is_recategorised(now.changed, old.changed)
    if (was_dead or (now.whole and old.death_sentence())) and not (now.death_marks or now.death_sentence()):
        yield DEATH_KEY
    yield from (named.isoformat() for named in sorted(old.infobox_dates) if named not in now.dates and not was_dead)
    in_sentences = {address for each in old.sentences.values() for address in old.fresh_sources(each.citations)}
    others = (address for address in old.fresh_sources(range(old.prose.citations)) if address not in in_sentences)
    yield from (_digest(address) for address in islice(others, _MAX_CANDIDATES) if address not in now.page)


def _is_toll(text: str, calendar: Calendar) -> bool:
    if not (word := phrase_regex("casualties").search(text)):
        return False
    dates = calendar.find(text)
    figures = _FIGURE.finditer(text, max(word.start() - _MAX_TOLL_DISTANCE, 0), word.end() + _MAX_TOLL_DISTANCE)
    return any(not any(each.start <= figure.start() < each.end for each in dates) for figure in figures)


def _paragraphs_only_in(text: str, other: str) -> str:
    shared = set(other.split("\n\n"))
    return "\n\n".join(paragraph for paragraph in text.split("\n\n") if paragraph not in shared)


def _addresses(prose: Prose, citations: range | tuple[int, ...]) -> tuple[str, ...]:
    found = (address for address in map(prose.source, citations) if address and len(address) <= _MAX_URL_CHARACTERS)
    return tuple(dict.fromkeys(found))[:MAX_SOURCES]


def _key(sentence: Sentence) -> str:
    """Links, citations and punctuation may change without a new claim."""
    return _digest(" ".join(sentence.words))


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
