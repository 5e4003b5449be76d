"""A story's countries, from its titles, its claims and what is known of its pages."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from wikiquake.model.countries import Sort
from wikiquake.model.wikis import language
from wikiquake.signals.words import years
from wikiquake.wikitext.cues.files import depends_on_cues
from wikiquake.wikitext.places import Mention, mentions

Text = tuple[str, str]
"""A wiki, and some words from it."""

_LEAD_TITLE_VOTE = 2.0
_VOTES: dict[Sort, float] = {"countries": 1.0, "demonyms": 0.7, "places": 0.7}
# One side page among many does not place a story.
_MIN_VOTES, _MIN_SHARE_OF_FIRST, _MAX_COUNTRIES = 0.45, 0.4, 5


@depends_on_cues
@lru_cache(maxsize=10_000)
def _mentions(wiki: str, text: str, is_name: bool) -> tuple[Mention, ...]:
    return tuple(dict.fromkeys(mentions(text, language(wiki), is_event=is_name and bool(years(text)))))


def countries_of(titles: Iterable[Text], sentences: Iterable[Text] = (), facts: Iterable[Text] = ()) -> tuple[str, ...]:
    """The likeliest first. `titles` begin with the lead page's, and `facts` are descriptions and categories."""
    weighted = [
        *((_mentions(*title, True), _LEAD_TITLE_VOTE / rank) for rank, title in enumerate(titles, 1)),
        *((_mentions(*sentence, False), 1.0) for sentence in sentences),
        *((_mentions(*fact, True), 1.0) for fact in facts),
    ]
    named = [(mention, weight) for found, weight in weighted for mention in found]
    certain = {code for mention, _ in named if len(mention.codes) == 1 for code in mention.codes}
    votes = defaultdict[str, float](float)
    for mention, weight in named:
        # A name that several countries share only adds to what another name has settled.
        for code in sorted(mention.codes & certain):
            votes[code] += weight * _VOTES[mention.sort]
    least = max(_MIN_VOTES, _MIN_SHARE_OF_FIRST * max(votes.values(), default=0))
    return tuple(code for code in sorted(votes, key=lambda code: -votes[code]) if votes[code] >= least)[:_MAX_COUNTRIES]
