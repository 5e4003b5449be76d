"""What a title is about, and what two titles tell of being one story."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wikiquake.model.claims import Kind
from wikiquake.signals.categories import read_title
from wikiquake.signals.words import read_wording, subject_words, years
from wikiquake.wikitext.cues import phrase_regex, regex
from wikiquake.wikitext.cues.files import depends_on_cues
from wikiquake.wikitext.kinds import kind_of

# One word before "election" is only its year.
_MIN_HEAD_WORDS = 3
# Each of these happens once, in one place. Wars and elections spread over pages.
_NUMBERED = re.compile(r" [0-9]\w*")
# As in "(Tamil season 9)". A year there tells a film from its namesakes, not from its soundtrack.
_EDITION = re.compile(r"\([^()]* [0-9]{1,3}\)$")
_INCIDENTS = ("disaster", "attack")


class Subject(NamedTuple):
    names: frozenset[str]
    years: frozenset[str]
    # In the singular and between spaces, without the qualifier in brackets.
    words: str
    words_without_numbers: str
    kind: Kind | None
    # For a happening, the word for its sort, and its title up to that word: all the parts of one election share that.
    sort: str | None
    head: str | None
    # It comes round by the calendar.
    is_season: bool
    # Its qualifier, if that is numbered.
    edition: str | None

    @property
    def is_whole_season(self) -> bool:
        return self.is_season and (self.kind in _INCIDENTS or self.words.endswith(" season "))

    @property
    def is_incident(self) -> bool:
        return self.kind in _INCIDENTS and not self.is_season


@depends_on_cues
@lru_cache(maxsize=10_000)
def subject_of(title: str) -> Subject:
    words, kind = subject_words(title), read_title(title).kind
    cues = [at for at in range(len(words)) if _ends_in_happening(words[: at + 1])]
    words = [word.removesuffix("s") for word in words]
    sort = head = None
    if cues:
        at = next((at for at in cues if at + 1 >= _MIN_HEAD_WORDS), None)
        # A number or a year after that word tells which one.
        end = len(words) if at is None else at + 1 + "".join(words[at + 1 : at + 2]).isdecimal()
        sort, head = words[cues[0] if at is None else at], " ".join(words[:end])
    is_season = bool(regex("season").search(title))
    edition = found[0] if (found := _EDITION.search(title)) else None
    names, spaced = read_wording(title).names, f" {' '.join(words)} "
    return Subject(names, years(title), spaced, _NUMBERED.sub("", spaced), kind, sort, head, is_season, edition)


def _ends_in_happening(words: Sequence[str]) -> bool:
    """A cue may be two words, as "grand prix" is."""
    return _is_happening(words[-1]) or bool(phrase_regex("happening").fullmatch(" ".join(words[-2:])))


@depends_on_cues
@lru_cache(maxsize=10_000)
def _is_happening(word: str) -> bool:
    return bool(phrase_regex("happening").fullmatch(word)) or kind_of(word) in _INCIDENTS


class TitleFeatures(NamedTuple):
    rare_names: float
    common_names: float
    name_within_name: float
    same_happening: float
    other_edition: float
    other_incident: float
    different_years: float


@lru_cache(maxsize=10_000)
def compare_titles(one: Subject, other: Subject, common: frozenset[str]) -> TitleFeatures:
    shared, fewer = one.names & other.names, max(min(len(one.names), len(other.names)), 2)
    rare = len(shared - common)
    different_years = bool(one.years and other.years) and one.years.isdisjoint(other.years)
    within = (one.words in other.words or other.words in one.words) and not different_years
    same = one.head is not None and one.head == other.head and not different_years
    apart = bool(one.head and other.head) and not (within or same)
    # "New York Rangers" and "New York Knicks" share names only to be told apart.
    edition = apart and (one.sort, one.is_season) == (other.sort, other.is_season) and one.kind != "conflict"
    incident = apart and one.is_incident and other.is_incident
    # A race and a tournament on one weekend have nothing in common but their followers.
    edition |= apart and not rare and one.kind == other.kind == "sport"
    # "118th Congress" and "119th Congress".
    is_renumbered = one.words != other.words and one.words_without_numbers == other.words_without_numbers
    edition |= is_renumbered and not (within or same)
    named = 0 if edition else 1 / fewer
    contained = within * min(len(one.words.split()), len(other.words.split()), 2) / 2
    # One of two names is as often a first name or a town as not.
    return TitleFeatures(
        (rare * named) ** 2, (len(shared) - rare) * named, contained, same, edition, incident, different_years
    )
