"""What an edit newly asserts about the last few days."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from wikiquake.model.claims import DEATH_KEY, SUDDEN_KINDS, Assertion
from wikiquake.model.wikis import language
from wikiquake.titles import TitleRules
from wikiquake.wikitext.cues import regex
from wikiquake.wikitext.dates import calendar_of
from wikiquake.wikitext.deaths import newly_listed
from wikiquake.wikitext.kinds import kind_of_sentence
from wikiquake.wikitext.page_side import MAX_SOURCES, PageSide, addresses_of, digest, is_plan, key_of
from wikiquake.wikitext.prose import Prose
from wikiquake.wikitext.sentences import Sentence, closest
from wikiquake.wikitext.triage import triage_of

MAX_CLAIMS = 4
# Each is compared with every changed sentence, so the limit keeps the time linear.
_MAX_CANDIDATES = 20
# Dice's coefficient of the words of a sentence and its rewording.
_MIN_LIKENESS = 0.55
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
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
        if new and not self.may_claim(b"", after.encode(errors="replace"), day):
            return Said([], [])
        before, after = _COMMENT.sub("", before), _COMMENT.sub("", after)
        if regex("death_list").search(title):
            return Said(list(islice(self._listed(title, before, after, day), MAX_CLAIMS)), [])
        removed, added = _paragraphs_only_in(before, after), _paragraphs_only_in(after, before)
        old = PageSide(title, before, removed, day, whole, self._rules, self._calendar)
        now = PageSide(title, after, added, day, whole, self._rules, self._calendar)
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
            sources = addresses_of(prose, range(prose.citations))
            yield Assertion(key=DEATH_KEY, basis="list", kind="death", date=died, sources=sources, subject=name)


def _death(old: PageSide, now: PageSide) -> Iterator[Assertion]:
    """Each new place that gives the death words the claim again, since another editor bears it out."""
    gained = [died for place, died in now.death_marks.items() if (place, died) not in old.death_marks.items()]
    told = now.death_sentence()
    if told and key_of(told[0]) in old.sentences:
        told = None
    if not (gained or told or now.obituary.is_recategorised(old.changed, now.changed)):
        return
    sentence = told[0] if told else next(filter(now.is_life_span, now.sentences.values()), None)
    died = next(filter(None, [*gained, told and told[1], *now.death_marks.values()]), None)
    cited = addresses_of(now.prose, sentence.citations if told and sentence else range(now.prose.citations))
    sources = tuple(address for address in cited if address not in old.page)
    yield Assertion(
        key=DEATH_KEY,
        basis="death",
        kind="death",
        date=died,
        sentence=sentence.shown if sentence else None,
        sources=sources,
    )


def _sentence_claims(old: PageSide, now: PageSide) -> tuple[list[Assertion], list[str]]:
    """The claims of the new and reworded sentences, the most telling first, and the keys of the removed ones."""

    def readings(side: PageSide, keys: list[str]) -> dict[str, Assertion]:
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
        elif claim.kind == "election" and claim.basis == "date" and earlier in left and is_plan(left[earlier]):
            # An election is news when it has been held, however long its date was known.
            claims.append(claim)
        elif sources:
            kind = None if now.is_history(sentence) else claim.kind
            claims.append(replace(claim, basis="source", kind=kind, date=max(sources.values())))
    claims.sort(key=lambda claim: (claim.basis == "source", claim.kind not in SUDDEN_KINDS, claim.date is None))
    return claims, list(gone)


def _tells_death(side: PageSide, sentence: Sentence) -> bool:
    return side.is_life_span(sentence) or bool(side.date_of(sentence) and side.obituary.is_told_by(sentence.text))


def _is_new(claim: Assertion, old: PageSide, now: PageSide) -> bool:
    """A date that the page had was a plan, or has been claimed. One without a date is a toll."""
    if claim.date is None:
        return now.is_about_now
    return claim.kind in ("attack", "disaster") or claim.date not in old.dates


def _new_page(now: PageSide) -> Iterator[Assertion]:
    first = now.first_sentence
    reading = first and key_of(first) in now.sentences and now.reading(key_of(first), now.sentences[key_of(first)])
    dated = [reading.date] if reading and reading.basis == "date" and reading.date else sorted(now.infobox_dates)
    if not dated and not now.is_current:
        return
    yield Assertion(
        key=key_of(first) if first else _PAGE_KEY,
        basis="new_page",
        kind=now.page_kind or kind_of_sentence(first.text if first else "", now.calendar.code),
        date=next(iter(dated), None),
        sentence=first.shown if first else None,
        sources=tuple(now.fresh_sources(range(now.prose.citations)))[:MAX_SOURCES],
    )


def _unworded(old: PageSide, now: PageSide) -> Iterator[Assertion]:
    """The best evidence outside the sentences."""
    if now.is_current and not old.is_current:
        yield Assertion(key=_TEMPLATE_KEY, basis="template", kind=now.page_kind)
    elif dates := [named for named in now.infobox_dates if named not in old.dates]:
        yield Assertion(key=max(dates).isoformat(), basis="date", kind=now.page_kind, date=max(dates))
    elif not now.death_marks:
        for address, named in islice(now.fresh_sources(range(now.prose.citations)).items(), _MAX_CANDIDATES):
            if address not in old.page:
                yield Assertion(key=digest(address), basis="source", date=named, sources=(address,))
                return


def _withdrawn_marks(old: PageSide, now: PageSide) -> Iterator[str]:
    """A template comes off when the news has settled, so its going withdraws nothing."""
    was_dead = any(old.death_marks.values()) or now.obituary.is_recategorised(now.changed, old.changed)
    if (was_dead or (now.whole and old.death_sentence())) and not (now.death_marks or now.death_sentence()):
        yield DEATH_KEY
    yield from (named.isoformat() for named in sorted(old.infobox_dates) if named not in now.dates and not was_dead)
    in_sentences = {address for each in old.sentences.values() for address in old.fresh_sources(each.citations)}
    others = (address for address in old.fresh_sources(range(old.prose.citations)) if address not in in_sentences)
    yield from (digest(address) for address in islice(others, _MAX_CANDIDATES) if address not in now.page)


def _paragraphs_only_in(text: str, other: str) -> str:
    shared = set(other.split("\n\n"))
    return "\n\n".join(paragraph for paragraph in text.split("\n\n") if paragraph not in shared)
