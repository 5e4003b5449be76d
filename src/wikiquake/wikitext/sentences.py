"""The sentence that best says what some edits added to a page, as it stands now."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property
from typing import NamedTuple

from wikiquake.model.wikis import language
from wikiquake.titles import TitleRules
from wikiquake.wikitext.prose import CITATION, Paragraph, Prose
from wikiquake.wikitext.templates import GAP

MAX_SENTENCE_CHARACTERS = 500
MAX_SOURCES = 5
_MAX_URL_CHARACTERS = 2000
# Anything longer is not one sentence.
_MAX_READ_CHARACTERS = 2000
# Each candidate is compared with every changed sentence, so the limit keeps the time linear.
_MAX_CANDIDATES = 20
_MIN_WORDS, _FULL_WORDS = 5, 12
# Less than this is copy-editing, unless it brings a number.
_MIN_GAINED_WORDS, _MIN_GAINED_SHARE = 4, 0.3
# Light rewording keeps this share of a sentence's words, and of those that the edit brought.
_MIN_KEPT_SHARE = 0.6
# Languages that write "2. Januar".
_DOTTED_ORDINALS = "bs cs da de et eu fi fo hr hu is lb lv nn no sh sk sl sr tr"

# Thai, Lao, Myanmar, Khmer, kana and Han: each character counts as a word.
_SPACELESS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# The last range holds the vowel marks of India's scripts, which Python does not count as letters.
_WORD = re.compile(rf"\d+|[{_SPACELESS}]|(?:[^\W\d{_SPACELESS}]|[\u0900-\u0963\u0966-\u0dff])+")
_MARKS = r"(?: ?\x01\d+\x02)"
_CLOSERS = r"[\"'”’»)」』）]{0,3}+"
_END = re.compile(
    rf"(?:[。！？।؟۔։።။។།]|(?P<stop>[.!?])){_CLOSERS}(?P<cited>{_MARKS}++)?"
    # Thai and Lao have no full stop.
    rf"|(?<=[\u0e00-\u0eff])(?:{_MARKS}++|$)"
)
_SHORT_WORD = re.compile(r"(?<!\w)(?:[^\W\d]{1,4}|\d\d?)$")
_ABBREVIATIONS = "Mrs Gen Sen Rep Gov Col Sgt Rev Prof Capt Inc Ltd Bros Hon Sra vs ca cf pp al vol bzw ул им"
_DEBRIS = re.compile(r"\{\{|\}\}|\[\[|\]\]|[|<>]|==|\[\x7f")
_GAP_IN_BRACKETS = re.compile(rf"(?<=[(（])(?:[ ,;，；、]*+{GAP})++[ ,;，；、]*+")
_LOOSE_ENDS = re.compile(r" ?[(（][ ,;]*+[)）]| (?=[,.](?: |$))")


class Edit(NamedTuple):
    """A page's wikitext before and after an edit, and the day that it was made."""

    before: str
    after: str
    day: date


class Chosen(NamedTuple):
    edit: int
    """The position of the edit that added it."""
    text: str
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Sentence:
    """`citations` are numbers for `Prose.source`."""

    text: str
    citations: tuple[int, ...]
    in_lead: bool
    listed: bool

    @cached_property
    def words(self) -> Counter[str]:
        # Numbers are compared by value, whatever their script.
        return Counter(str(int(word)) if word.isdecimal() else word for word in _WORD.findall(self.text.lower()))


def best_sentence(edits: Sequence[Edit], current: str, wiki: str) -> Chosen | None:
    """Of the sentences that `edits` (best first) added or changed in substance, the best that `current` still has."""
    rules = TitleRules.for_wiki(wiki)
    dotted_ordinals = language(wiki) in _DOTTED_ORDINALS.split()

    @cache
    def read(wikitext: str) -> tuple[Prose, dict[str, Sentence]]:
        prose = Prose(wikitext, rules)
        found = [sentence for part in prose.paragraphs() for sentence in _sentences(part, dotted_ordinals)]
        return prose, {sentence.text: sentence for sentence in reversed(found)}

    prose, standing = read(current)
    scored = [
        (merit - 0.25 * position, position, sentence)
        for position, edit in enumerate(edits)
        for merit, sentence in _surviving(read(edit.before)[1], read(edit.after)[1], standing, edit.day)
    ]
    if not scored:
        return None
    _, position, best = max(scored, key=lambda entry: entry[0])
    urls = dict.fromkeys(url for url in map(prose.source, best.citations) if url and len(url) <= _MAX_URL_CHARACTERS)
    return Chosen(position, _capped(best.text.replace(GAP, "[…]")), tuple(urls)[:MAX_SOURCES])


def _surviving(
    before: dict[str, Sentence], after: dict[str, Sentence], standing: dict[str, Sentence], day: date
) -> Iterator[tuple[float, Sentence]]:
    """The sentences of `standing` that come from one edit, each with its merit."""
    added, removed, later = _only_in(after, before), _only_in(before, after), _only_in(standing, after)
    later = [sentence for sentence in later if sentence.text not in before]
    for sentence in heapq.nlargest(_MAX_CANDIDATES, added, key=lambda sentence: _merit(sentence, day)):
        gained = sentence.words - _closest(sentence, removed)[1].words
        numbers = {word for word in gained if word.isdecimal()}
        share = gained.total() / sentence.words.total()
        if not numbers and (gained.total() < _MIN_GAINED_WORDS or share < _MIN_GAINED_SHARE):
            continue
        likeness, now = (1.0, standing[sentence.text]) if sentence.text in standing else _closest(sentence, later)
        # A sentence looks much the same when the edit is undone, so what the edit brought must be there.
        old = sentence.words - gained
        kept = gained & (now.words - old)
        dated = numbers & _years(day)
        if min(likeness, kept.total() / gained.total()) >= _MIN_KEPT_SHARE and dated <= kept.keys():
            yield _merit(now, day) + share + bool(dated), now


def _only_in(these: dict[str, Sentence], those: dict[str, Sentence]) -> list[Sentence]:
    """In the order of the page."""
    return [sentence for text, sentence in reversed(these.items()) if text not in those]


def _closest(sentence: Sentence, others: Iterable[Sentence]) -> tuple[float, Sentence]:
    """The most alike, with Dice's coefficient of their words."""
    words = sentence.words.keys()
    best = 0.0, Sentence("", (), in_lead=False, listed=False)
    for other in others:
        likeness = 2 * len(words & other.words.keys()) / (len(words) + len(other.words))
        if likeness > best[0]:
            best = likeness, other
    return best


def _merit(sentence: Sentence, day: date) -> float:
    words = sentence.words
    this_year = not _years(day).isdisjoint(words)
    other_year = not this_year and any(len(word) == len("2001") and word.isdecimal() for word in words)
    these_days = not other_year and any(str((day + timedelta(shift)).day) in words for shift in (-1, 0, 1))
    return (
        2 * bool(sentence.citations)
        + 1.5 * sentence.in_lead
        + 2 * this_year
        + 1.5 * these_days
        + min(words.total() / _FULL_WORDS, 1)
        - other_year
        - 2 * sentence.listed
        - 2 * (GAP in sentence.text)
        - (len(sentence.text) > MAX_SENTENCE_CHARACTERS)
    )


def _years(day: date) -> set[str]:
    return {str(day.year), str((day - timedelta(weeks=1)).year)}


def _sentences(paragraph: Paragraph, dotted_ordinals: bool) -> Iterator[Sentence]:
    for marked in _split(paragraph, dotted_ordinals):
        if len(marked) > _MAX_READ_CHARACTERS:
            continue
        text = " ".join(CITATION.sub("", marked).split())
        text = _LOOSE_ENDS.sub("", _GAP_IN_BRACKETS.sub("", text))
        if len(_WORD.findall(text)) >= _MIN_WORDS and not _DEBRIS.search(text):
            yield Sentence(text, tuple(map(int, CITATION.findall(marked))), paragraph.in_lead, paragraph.listed)


def _split(paragraph: Paragraph, dotted_ordinals: bool) -> Iterator[str]:
    """Each sentence with the citations that follow it. Without its full stop, only a cited one counts."""
    text, start = paragraph.text, 0
    for end in _END.finditer(text):
        if not end["stop"] or end.end() == len(text) or _ends_sentence(end, dotted_ordinals):
            yield text[start : end.end()]
            start = end.end()
    if text.endswith("\x02") and not paragraph.listed:
        yield text[start:]


def _ends_sentence(stop: re.Match[str], dotted_ordinals: bool) -> bool:
    following = stop.string[stop.end() : stop.end() + 2]
    if following.lstrip()[:1].islower():
        return False
    if stop["cited"]:
        return following[0] not in ",;:.)"
    if following[0] != " ":
        return False
    short = _SHORT_WORD.search(stop.string, max(stop.start() - 4, 0), stop.start())
    if short is None or stop[0] != ".":
        return True
    word = short[0]
    if word.isdecimal():
        return not dotted_ordinals
    is_initial = len(word) <= len("Dr") and (word.istitle() or (len(word) == 1 and word.islower()))
    return not is_initial and word not in _ABBREVIATIONS.split()


def _capped(text: str) -> str:
    if len(text) <= MAX_SENTENCE_CHARACTERS:
        return text
    head = text[: MAX_SENTENCE_CHARACTERS - 1]
    space = head.rfind(" ", MAX_SENTENCE_CHARACTERS // 2)
    return (head if space < 0 else head[:space]) + "…"
