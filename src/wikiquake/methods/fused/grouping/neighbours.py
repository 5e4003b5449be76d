"""Which followed pages have anything in common, so that no others are compared."""

from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from wikiquake.methods.fused.grouping.pages import FollowedPage, Trait

# A trait of more pages than this tells little, and would make the work grow with the square of the pages.
_MAX_PAGES_A_TRAIT = 24
# The parts of one happening can be thousands, and any few of them stand for their story.
_SAMPLED = 3
# One editor, or one of a page's several names, never ties it to a story. Two such traits may, or one of any other sort.
_SLIGHT, ENOUGH = ("editor", "name", "mention"), 2
_NUMBER = attrgetter("number")
# Pages with the first sort of trait are neighbours of pages with the second.
_MATCHES = {
    "editor": ("editor",),
    "name": ("name", "mention"),
    "mention": ("name",),
    "head": ("head",),
    "title": ("title", "link", "translation"),
    "translation": ("title",),
    "link": ("title",),
    "item": ("item",),
    "source": ("source",),
}


@dataclass
class Neighbours:
    # Dictionaries keep the order in which pages came, which sets would not.
    _pages: dict[str, dict[int | str, dict[FollowedPage, None]]] = field(
        default_factory=lambda: {sort: {} for sort in _MATCHES}
    )
    _traits: dict[FollowedPage, list[Trait]] = field(default_factory=dict)

    def file(self, page: FollowedPage, traits: Iterable[Trait]) -> list[Trait]:
        """Returns those that are new."""
        new = []
        for trait in traits:
            pages = self._pages[trait[0]].setdefault(trait[1], {})
            if page not in pages:
                pages[page] = None
                new.append(trait)
        self._traits.setdefault(page, []).extend(new)
        return new

    def forget(self, page: FollowedPage) -> None:
        for sort, which in self._traits.pop(page, ()):
            filed = self._pages[sort]
            del filed[which][page]
            if not filed[which]:
                del filed[which]

    def of(
        self, page: FollowedPage, traits: Iterable[Trait] | None = None, among: Container[FollowedPage] | None = None
    ) -> dict[FollowedPage, int]:
        """By any of its traits or by these, in order of coming, each with how much it has in common."""
        found: dict[FollowedPage, int] = {}
        for sort, which in self._traits[page] if traits is None else traits:
            for other_sort in _MATCHES[sort]:
                pages: Collection[FollowedPage] = self._pages[other_sort].get(which, ())
                if len(pages) > _MAX_PAGES_A_TRAIT and other_sort not in ("item", "title"):
                    if sort in _SLIGHT:
                        continue
                    filed = self._pages[other_sort][which]
                    pages = [*islice(filed, _SAMPLED), *islice(reversed(filed), _SAMPLED)]
                for other in pages:
                    if other is not page and (among is None or other in among):
                        named = page if sort == "name" else other
                        is_slight = sort == "editor" or (sort in _SLIGHT and len(named.subject.names) > 1)
                        found[other] = found.get(other, 0) + (1 if is_slight else ENOUGH)
        return {other: found[other] for other in sorted(found, key=_NUMBER)} if len(found) > 1 else found

    def same_topic(self, page: FollowedPage) -> list[FollowedPage]:
        """Its pages in other wikis."""
        traits: list[Trait] = [("item", page.item or ""), ("title", page.first_title)]
        traits += [("translation", page.first_title), *(("title", title) for title in page.translated_titles)]
        alike = (other for sort, which in traits for other in self._pages[sort].get(which, ()))
        return [other for other in alike if page.is_translation(other)]
