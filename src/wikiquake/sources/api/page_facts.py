"""What a wiki knows about a page beyond its edits."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Category

if TYPE_CHECKING:
    from wikiquake.action_api import ActionApi

# The most that a query takes.
_BATCH_TITLES = 50


class PageFacts(msgspec.Struct):
    """What was answered about one title. A store keeps it as JSON, so a new field needs a default."""

    title: str
    item: str | None = None
    redirects: list[str] = []
    category: Category | None = None

    def rows(self, wiki: str) -> Iterator[dict[str, str]]:
        """As rows of the table of page facts, without their nulls."""
        own = {"wiki": wiki, "title": self.title, "item": self.item, "category": self.category}
        yield {column: value for column, value in own.items() if value}
        yield from ({"wiki": wiki, "title": title, "redirect": self.title} for title in self.redirects)


def ask_about(api: "ActionApi", titles: Sequence[str]) -> Iterator[PageFacts]:
    """Each title's Wikidata id, and the titles that redirect to it. A batch is given before the next is asked."""
    wanted = {"prop": "pageprops|redirects", "ppprop": "wikibase_item", "rdprop": "title", "rdlimit": "max"}
    for start in range(0, len(titles), _BATCH_TITLES):
        facts = {title: PageFacts(title) for title in titles[start : start + _BATCH_TITLES]}
        for reply in api.query({**wanted, "rdnamespace": ARTICLE_NAMESPACE, "titles": list(facts)}):
            for page in reply.get("query", {}).get("pages", ()):
                if known := facts.get(page.get("title")):
                    known.item = page.get("pageprops", {}).get("wikibase_item", known.item)
                    known.redirects += [redirect["title"] for redirect in page.get("redirects", ())]
        yield from facts.values()
