"""All the filters at once, from what a user typed."""

import warnings
from collections.abc import Iterable

from wikiquake.errors import InputError
from wikiquake.model.events import RANK, Event, Level
from wikiquake.model.filters.search import search_terms, search_text
from wikiquake.model.filters.topics import Topics
from wikiquake.model.filters.watchlists import Watchlist
from wikiquake.model.period import When, parse_period
from wikiquake.model.wikis import database_name

Names = str | Iterable[str] | None


class EventFilter:
    """An event must pass every filter that is given. See `Detection.filter`."""

    def __init__(
        self,
        *,
        category: Names = None,
        kind: Names = None,
        country: Names = None,
        level: Level = "tip",
        wiki: Names = None,
        pages: Names = None,
        text: Names = None,
        start: When | None = None,
        end: When | None = None,
    ) -> None:
        if level not in RANK:
            raise InputError(f"there is no level {level!r}. Choose one of {', '.join(RANK)}.")
        self.period = parse_period(start, end)
        self._rank = RANK[level]
        self._topics = Topics.named(_listed(category), _listed(kind), _listed(country))
        self._wikis = {database_name(name.strip()) for names in _listed(wiki) for name in names.split(",")}
        text = " ".join(_listed(text))
        # Punctuation alone finds nothing.
        self._terms = (search_terms(text) or ["?"]) if text else []
        self._pages = Watchlist(_listed(pages))
        for entry, cause in self._pages.mistakes:
            mistake = f"the page {entry[:80]!r} can match nothing: {cause}."
            if not self._pages:
                raise InputError(mistake)
            warnings.warn(mistake, stacklevel=3)

    def passes(self, event: Event) -> bool:
        start, end = self.period.start, self.period.end
        return (
            RANK[event.level] >= self._rank
            and (start is None or event.end >= start)
            and (end is None or event.start < end)
            and self._topics.include(event)
            and (not self._wikis or any(page.wiki in self._wikis for page in event.pages))
            and (not self._pages or self._pages.matches(event))
            and (not self._terms or all(map(search_text(event).__contains__, self._terms)))
        )


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)
