"""What the words of a title or a comment name, and which category they point to."""

import re
from functools import lru_cache
from typing import NamedTuple

from wikiquake.model.events import Category
from wikiquake.wikitext.cues import category_words, common_words, regex
from wikiquake.wikitext.cues.files import depends_on_cues

# Five letters make "Syria" and "Syrian" one name, in most languages, without a stemmer.
_STEM_LETTERS = 5
_MIN_NAME_LETTERS = 3
_WORD = re.compile(r"[^\W\d_]{2,}")
_WORD_OR_NUMBER = re.compile(r"\w+")
_YEAR = re.compile(r"(?<![0-9])[12][0-9]{3}(?![0-9])")
_SECTION = re.compile(r"/\* ?([^*]+?) ?\*/")
# Links to other namespaces and addresses name tools and sources, not subjects.
_NOT_PROSE = re.compile(r"\[\[:?[^\[\]|:]+:[^ ][^\[\]]*\]\]|https?://\S+")
_QUALIFIER = re.compile(r" \([^()]*\)$")
_CACHED = 10_000


class Wording(NamedTuple):
    names: frozenset[str]
    categories: tuple[Category, ...]
    section: str | None


@depends_on_cues
@lru_cache(maxsize=_CACHED)
def _classify(word: str) -> tuple[str | None, Category | None]:
    """A word's stem if it may be a name, and its category."""
    singular = word.removesuffix("s")
    is_name = len(word) >= _MIN_NAME_LETTERS and common_words().isdisjoint((word, singular))
    return word[:_STEM_LETTERS] if is_name else None, category_words().get(word) or category_words().get(singular)


@depends_on_cues
@lru_cache(maxsize=_CACHED)
def read_wording(text: str) -> Wording:
    names, categories = [], []
    for word in _WORD.findall(_NOT_PROSE.sub(" ", text).lower()):
        stem, category = _classify(word)
        if stem:
            names.append(stem)
        if category and category not in categories:
            categories.append(category)
    return Wording(frozenset(names), tuple(categories), section(text))


def subject_words(title: str) -> list[str]:
    """A title's words and numbers, without the qualifier in brackets."""
    return _WORD_OR_NUMBER.findall(_QUALIFIER.sub("", title).lower())


def years(title: str) -> frozenset[str]:
    """A number that a cue for an event's title runs into, such as a flight's, is no year."""
    found = list(_YEAR.finditer(title))
    cues = [cue.end() for cue in regex("event_title").finditer(title)] if found else []
    return frozenset(year[0] for year in found if year.start() + 1 not in cues)


def section(comment: str | None) -> str | None:
    """The name of the section that an edit changed. MediaWiki calls the lead "top"."""
    found = _SECTION.search(comment or "")
    return found[1] if found and found[1] != "top" else None
