"""A story's category, from the words in its titles and comments."""

from collections.abc import Iterable, Mapping
from itertools import islice

from wikiquake.model.events import Category
from wikiquake.signals.words import read_wording, subject_words, years
from wikiquake.wikitext.cues import upheaval_words

Votes = dict[Category, float]

_TITLES_READ = 20
_TITLE_VOTE = 3.0
# "(actor)" says who someone is, not what happened to them.
_QUALIFIER_VOTE = 1.5
# Words of sport and entertainment are the commonest, and turn up in other stories too.
_COMMENT_VOTES: Mapping[Category, float] = {"biography": 2.0, "other": 0.5}


def title_votes(title: str) -> Votes:
    subject, _, qualifier = title.partition(" (")
    votes: Votes = dict.fromkeys(read_wording(qualifier).categories, _QUALIFIER_VOTE)
    votes.update(dict.fromkeys(read_wording(subject).categories, _TITLE_VOTE))
    return votes


def add_comment_votes(votes: Votes, categories: tuple[Category, ...], title: str) -> None:
    """Each further comment counts for less, so that one busy section does not drown the title."""
    for category in categories:
        if category == "biography" and _is_a_happening(title):
            continue
        so_far = votes.get(category, 0.0)
        votes[category] = so_far + _COMMENT_VOTES.get(category, 1.0) / (1 + so_far / _TITLE_VOTE)


def _is_a_happening(title: str) -> bool:
    """On such a page, words of death tell of its toll."""
    subject = title.partition(" (")[0]
    is_upheaval = not upheaval_words().isdisjoint(subject_words(title))
    return is_upheaval or bool(years(subject)) or "disaster" in read_wording(subject).categories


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
    return category_of_pages(map(title_votes, islice(titles, _TITLES_READ)))
