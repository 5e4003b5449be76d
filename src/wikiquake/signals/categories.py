"""A story's kind and category, from its titles and the words of its comments."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from wikiquake.model.claims import KINDS, Kind
from wikiquake.model.events import Category
from wikiquake.signals.title_model import Guess, Topic, guess, shipped_weights
from wikiquake.signals.words import read_wording, subject_words, years
from wikiquake.wikitext.cues import regex, upheaval_words
from wikiquake.wikitext.cues.files import depends_on_cues
from wikiquake.wikitext.kinds import kind_of

Votes = dict[Category, float]

TITLES_READ = 20
_TITLE_VOTE = 3.0
# "(actor)" says who someone is, not what happened to them.
_QUALIFIER_VOTE = 1.5
# Words of sport and entertainment are the commonest, and turn up in other stories too.
_COMMENT_VOTES: Mapping[Category, float] = {"biography": 2.0, "other": 0.5}
# The model abstains below the first. From the second, it overrules a title's cue words.
_LIKELY, _SURE = 0.5, 0.9
# A title with a year is no person's or place's.
_LIKELY_IF_DATED = 0.25
_KINDS: dict[Category | None, Kind] = {
    "sport": "sport",
    "entertainment": "culture",
    "science": "science",
    "disaster": "disaster",
}
_CATEGORIES: dict[Kind | Topic, Category] = {
    **dict.fromkeys((*KINDS, "politics"), "politics"),
    **{kind: category for category, kind in _KINDS.items() if category},
    "death": "biography",
    "business": "other",
}
# A coach can resign, a singer be sued and a studio be sold.
_IN_ANY_FIELD = ("office", "legal", "business")
_MAX_NAME_WORDS = 4
_BRACKETS = re.compile(r" \([^()]*\)")
_DIGIT = re.compile(r"[0-9]")
_PLAIN_NAME = re.compile(r"[A-Z][a-z]+ [A-Z][a-z-]+")


class TitleReading(NamedTuple):
    kind: Kind | None
    votes: Mapping[Category, float]


def judge_title(title: str, guessed: Guess) -> TitleReading:
    """The model knows events' titles. Cue words speak where it abstains, and tell the kinds of politics apart."""
    subject, qualifier = _BRACKETS.sub("", title), "".join(_BRACKETS.findall(title))
    kind, (topic, probability) = kind_of(subject), guessed
    worded, qualified = _categories(subject), _categories(qualifier)
    if regex("show_season").search(title):
        return TitleReading("culture", {"entertainment": _TITLE_VOTE})
    # With a capital, "Hurricanes" is a team.
    plain = " ".join(word for word in subject.split() if word.islower())
    if regex("sport_season").search(title) and kind_of(plain) in (None, "sport") and {*_categories(plain)} <= {"sport"}:
        return TitleReading("sport", {"sport": _TITLE_VOTE})
    if "entertainment" in qualified:
        # A film or a song may be called anything.
        return TitleReading(None, {"entertainment": _TITLE_VOTE if worded or kind else _QUALIFIER_VOTE})
    if qualified and not (worded or kind or years(subject)):
        return TitleReading(None, dict.fromkeys(qualified, _QUALIFIER_VOTE))
    # People and bands are called Flood and Fire too, so only a claim can make such a page a disaster's.
    is_a_name = _PLAIN_NAME.fullmatch(subject) and not regex("event_title").search(title)
    if is_a_name and (kind in ("attack", "disaster") or (kind is None and probability < _SURE)):
        return TitleReading(None, {})
    category, cued = _CATEGORIES[topic], [*worded, *([_CATEGORIES[kind]] if kind else [])]
    if probability >= (_SURE if cued and category not in cued else _LIKELY_IF_DATED if years(title) else _LIKELY):
        if topic == "politics":
            return TitleReading(kind if kind and _CATEGORIES[kind] == category else None, {category: _TITLE_VOTE})
        if topic == "attack" and kind == "conflict":
            return TitleReading(kind, {category: _TITLE_VOTE})
        # A name that merely looks like a calamity's must not make a story break.
        if topic in ("sport", "culture") or cued or probability >= (_LIKELY if _DIGIT.search(title) else _SURE):
            return TitleReading(topic, {category: _TITLE_VOTE})
    votes: Votes = dict.fromkeys(qualified, _QUALIFIER_VOTE)
    if kind:
        return TitleReading(kind, votes | {_CATEGORIES[kind]: _TITLE_VOTE})
    # Of a title's cue words the last is usually its head: an army's football team is a team.
    return TitleReading(None, votes | dict.fromkeys(worded[-1:], _TITLE_VOTE))


def _categories(name: str) -> list[Category]:
    """In a name, words of death are a work's title, a toll or a year's dead, and no news."""
    return [category for category in read_wording(name).categories if category != "biography"]


@depends_on_cues
@lru_cache(maxsize=10_000)
def read_title(title: str) -> TitleReading:
    return judge_title(title, guess(title, shipped_weights()))


def title_votes(title: str) -> Votes:
    return dict(read_title(title).votes)


def add_comment_votes(votes: Votes, categories: tuple[Category, ...], title: str) -> None:
    """Each further comment counts for less, so that one busy section does not drown the title."""
    for category in categories:
        if category == "biography" and _is_no_person(title):
            continue
        so_far = votes.get(category, 0.0)
        votes[category] = so_far + _COMMENT_VOTES.get(category, 1.0) / (1 + so_far / _TITLE_VOTE)


def _is_no_person(title: str) -> bool:
    """On such a page, words of death tell of its toll or repeat its name."""
    subject = title.partition(" (")[0]
    is_named_so = "biography" in read_wording(title).categories
    is_upheaval = not upheaval_words().isdisjoint(subject_words(title))
    return is_upheaval or bool(years(subject) or read_title(title).kind) or is_named_so


def story_votes(title: str, votes: Votes) -> Votes:
    """On a person's page, words of a crash or a fire tell what befell them, and name no disaster."""
    words = _BRACKETS.sub("", title).split()
    is_a_name = 2 <= len(words) <= _MAX_NAME_WORDS and words[0][0].isupper() and words[-1][0].isupper()
    if is_a_name and not _DIGIT.search("".join(words)) and "disaster" not in read_title(title).votes:
        return {category: vote for category, vote in votes.items() if category != "disaster"}
    return votes


def winner(votes: Votes) -> Category | None:
    return max(votes, key=votes.__getitem__, default=None)


def category_of_pages(pages: Iterable[Votes]) -> Category | None:
    """The lead page comes first and counts most."""
    total: Votes = {}
    for rank, votes in enumerate(pages, 1):
        for category, vote in votes.items():
            total[category] = total.get(category, 0.0) + vote / rank
    return winner(total)


def category_of_titles(titles: Iterable[str]) -> Category | None:
    return category_of_pages(map(title_votes, islice(titles, TITLES_READ)))


def category_of_facts(texts: Iterable[str]) -> Category | None:
    """From a page's description and categories."""
    votes: Votes = {}
    for text in texts:
        for category in _categories(text):
            votes[category] = votes.get(category, 0.0) + 1
    return winner(votes)


def in_agreement(kind: Kind | None, category: Category | None) -> tuple[Kind | None, Category | None]:
    """The kind settles the category, and a category that is one kind gives that."""
    if kind is None:
        return _KINDS.get(category), category
    return kind, category if kind in _IN_ANY_FIELD and category in ("sport", "entertainment") else _CATEGORIES[kind]
