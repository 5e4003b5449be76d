"""What a wiki knows about a page beyond its edits."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Category
from wikiquake.model.page_facts import language_link
from wikiquake.model.wikis import database_name

if TYPE_CHECKING:
    from wikiquake.action_api import ActionApi, Params

# The most that a query takes.
BATCH_TITLES = 50
_FIRST_TARGETS = 30


class PageFacts(msgspec.Struct):
    """What was answered about one title. A store keeps it as JSON, so a new field needs a default."""

    title: str
    item: str | None = None
    redirects: list[str] = []
    category: Category | None = None
    description: str | None = None
    categories: list[str] = []
    links: list[str] = []
    languages: list[str] = []

    def rows(self, wiki: str) -> Iterator[dict[str, Any]]:
        """As rows of the table of page facts, without their nulls."""
        own = {"wiki": wiki, **msgspec.structs.asdict(self), "redirects": None}
        yield {column: value for column, value in own.items() if value}
        yield from ({"wiki": wiki, "title": title, "redirect": self.title} for title in self.redirects)


def ask_about(api: "ActionApi", titles: Sequence[str], leading: Sequence[str] = ()) -> Iterator[PageFacts]:
    """A batch is given before the next is asked. Links are sought to the `leading` pages, then to the batch's own."""
    wanted: dict[str, str | int] = {
        "prop": "pageprops|redirects|description|categories|links",
        "ppprop": "wikibase_item",
        "rdprop": "title",
        "rdnamespace": ARTICLE_NAMESPACE,
        "clshow": "!hidden",
        **dict.fromkeys(("rdlimit", "cllimit", "pllimit"), "max"),
    }
    for start in range(0, len(titles), BATCH_TITLES):
        facts = {title: PageFacts(title) for title in titles[start : start + BATCH_TITLES]}
        targets = list(dict.fromkeys([*leading[:_FIRST_TARGETS], *facts, *leading]))[:BATCH_TITLES]
        for known, page in _pages(api, {**wanted, "pltitles": targets}, facts):
            known.item = page.get("pageprops", {}).get("wikibase_item", known.item)
            known.description = page.get("description", known.description)
            known.redirects += [redirect["title"] for redirect in page.get("redirects", ())]
            known.categories += [category["title"].partition(":")[2] for category in page.get("categories", ())]
            known.links += [link["title"] for link in page.get("links", ()) if link["title"] != known.title]
        yield from facts.values()


def ask_languages(api: "ActionApi", pages: Iterable[PageFacts], wikis: Collection[str]) -> Iterator[PageFacts]:
    """Those of the pages that have language links into these wikis, with the links. An item would say the same."""
    lacking = [msgspec.structs.replace(page, languages=[]) for page in pages if not page.item]
    for start in range(0, len(lacking), BATCH_TITLES):
        facts = {page.title: page for page in lacking[start : start + BATCH_TITLES]}
        for known, page in _pages(api, {"prop": "langlinks", "lllimit": "max"}, facts):
            links = ((database_name(link["lang"]), link["title"]) for link in page.get("langlinks", ()))
            # A link to a section says that the other page is about more.
            known.languages += [language_link(*link) for link in links if link[0] in wikis and "#" not in link[1]]
        yield from (page for page in facts.values() if page.languages)


def _pages(api: "ActionApi", wanted: "Params", facts: dict[str, PageFacts]) -> Iterator[tuple[PageFacts, Any]]:
    for reply in api.query({**wanted, "titles": list(facts)}):
        for page in reply.get("query", {}).get("pages", ()):
            if known := facts.get(page.get("title")):
                yield known, page
