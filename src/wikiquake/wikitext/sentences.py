"""A page's running text as plain sentences."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from wikiquake.wikitext.dates import Calendar
from wikiquake.wikitext.prose import CITATION, Paragraph, Prose
from wikiquake.wikitext.templates import GAP

MAX_SENTENCE_CHARACTERS = 500
# Anything longer is not one sentence.
_MAX_READ_CHARACTERS = 2000
_MIN_WORDS = 4
# Enough to hold the rest of a date on either side of a full stop.
_DATE_CHARACTERS = 30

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
_ABBREVIATIONS = "Gen Sen Rep Gov Col Maj Adm Rev Prof Pres Capt Dept Corp Inc Bros Hon Sra Ing ca al vol ул им"
_CONSONANTS = re.compile(r"[B-DF-HJ-NP-TV-XZb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]+")
_UNITS = ("km", "cm", "mm", "kg", "ft", "mph", "pm", "bn", "lbs")
_DEBRIS = re.compile(r"\{\{|\}\}|\[\[|\]\]|[|<>]|==|\[\x7f")
_GAP_IN_BRACKETS = re.compile(rf"(?<=[(（])(?:[ ,;，；、]*+{GAP})++[ ,;，；、]*+")
_LOOSE_ENDS = re.compile(r" ?[(（][ ,;]*+[)）]| (?=[,.](?: |$))")


@dataclass(frozen=True)
class Sentence:
    """`citations` are numbers for `Prose.source`, and `year_before` is the last year that its paragraph has named."""

    text: str
    citations: tuple[int, ...]
    listed: bool
    year_before: int | None

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.text.lower())

    @property
    def shown(self) -> str:
        text = self.text.replace(GAP, "[…]")
        if len(text) <= MAX_SENTENCE_CHARACTERS:
            return text
        head = text[: MAX_SENTENCE_CHARACTERS - 1]
        space = head.rfind(" ", MAX_SENTENCE_CHARACTERS // 2)
        return (head if space < 0 else head[:space]) + "…"


def sentences_of(prose: Prose, calendar: Calendar) -> Iterator[Sentence]:
    for paragraph in prose.paragraphs():
        year = None
        for marked in _split(paragraph, calendar):
            if len(marked) > _MAX_READ_CHARACTERS:
                continue
            text = " ".join(CITATION.sub("", marked).split())
            text = _LOOSE_ENDS.sub("", _GAP_IN_BRACKETS.sub("", text))
            citations = tuple(map(int, CITATION.findall(marked)))
            sentence = Sentence(text, citations, paragraph.listed, year)
            if len(sentence.words) >= _MIN_WORDS and not _DEBRIS.search(text):
                yield sentence
            year = next(reversed(calendar.years(text)), year)


def closest(sentence: Sentence, others: Mapping[str, Sentence], min_likeness: float) -> str | None:
    """The key of the most alike, by Dice's coefficient of their words."""
    words = set(sentence.words)

    def likeness(key: str) -> float:
        theirs = set(others[key].words)
        return 2 * len(words & theirs) / (len(words) + len(theirs))

    best = max(others, key=likeness, default=None)
    return best if best is not None and likeness(best) >= min_likeness else None


def _split(paragraph: Paragraph, calendar: Calendar) -> Iterator[str]:
    """Each sentence with the citations that follow it. The last may lack its full stop."""
    text, start = paragraph.text, 0
    for end in _END.finditer(text):
        if not end["stop"] or end.end() == len(text) or _ends_sentence(end, calendar):
            yield text[start : end.end()]
            start = end.end()
    yield text[start:]


def _ends_sentence(stop: re.Match[str], calendar: Calendar) -> bool:
    text, at = stop.string, stop.start()
    following = text[stop.end() : stop.end() + 2]
    if following.lstrip()[:1].islower():
        return False
    if stop["cited"]:
        return following[0] not in ",;:.)"
    if following[0] != " ":
        return False
    if stop[0] != ".":
        return True
    if text[at - 1 : at].isdecimal() or following[1:].isdecimal():
        start = max(at - _DATE_CHARACTERS, 0)
        if any(each.start < at - start < each.end for each in calendar.find(text[start : at + _DATE_CHARACTERS])):
            return False
    if not (short := _SHORT_WORD.search(text, max(at - 4, 0), at)):
        return True
    word = short[0]
    if word.isdecimal():
        return not calendar.dotted_ordinals
    is_initial = len(word) <= len("Dr") and (word.istitle() or (len(word) == 1 and word.islower()))
    has_no_vowel = _CONSONANTS.fullmatch(word) and word not in _UNITS
    return not (is_initial or has_no_vowel or word in _ABBREVIATIONS.split())
