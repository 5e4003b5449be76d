"""What knowledge adds to a run: items that join languages, redirects, and categories."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec
import polars as pl

from wikiquake.knowledge import Knowledge
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Category, Event
from wikiquake.model.history import History
from wikiquake.signals.categories import category_of_titles
from wikiquake.signals.links import HOPS

_PAGES_CLASSIFIED = 3


def with_items(edits: pl.DataFrame, knowledge: Knowledge, *, sparing: bool) -> pl.DataFrame:
    """Fill in `item`, which joins wikis.

    A `sparing` run asks only about pages with a second editor, from that edit on, so that it stays causal.
    """
    wanted = pl.col("item").is_null() & (pl.col("namespace") == ARTICLE_NAMESPACE)
    if sparing:
        wanted &= pl.col("user").ne_missing(pl.first("user")).cum_max().over("wiki", "title")
    edits = edits.with_columns(wanted=wanted)
    pages = edits.filter("wanted").select("wiki", "title").unique().sort("wiki", "title")
    found = [
        knowledge.items(wiki, part["title"]).select("title", wiki=pl.lit(wiki), found="item", wanted=True)
        for (wiki,), part in pages.partition_by("wiki", as_dict=True).items()
    ]
    if not found:
        return edits.drop("wanted")
    edits = edits.join(pl.concat(found), on=["wiki", "title", "wanted"], how="left", maintain_order="left")
    return edits.with_columns(item=pl.coalesce("item", "found")).drop("wanted", "found")


def known_redirects(history: History, knowledge: Knowledge) -> pl.DataFrame:
    """The history's redirects, and those that the knowledge adds for its links."""
    found = redirects_from_links(history.edits, history.redirects, knowledge)
    return pl.concat([found.join(history.redirects, on=["wiki", "title"], how="anti"), history.redirects])


def redirects_from_links(edits: pl.DataFrame, own: pl.DataFrame, knowledge: Knowledge | None) -> pl.DataFrame:
    """Only the redirects that the edits' links pass through."""
    pages, found = edits.select("wiki", title="links").drop_nulls().explode("title").drop_nulls(), []
    for _ in range(HOPS):
        found.append(redirects_among(pages, own, knowledge))
        pages = found[-1].select("wiki", title="target")
    return pl.concat(found).unique()


def redirects_among(pages: pl.DataFrame, own: pl.DataFrame, knowledge: Knowledge | None) -> pl.DataFrame:
    """Where those pages lead that are redirects. The input's `own` word counts before the knowledge's."""
    pages = pages.select("wiki", "title").unique()
    found = [own.join(pages, on=["wiki", "title"], how="semi")]
    if knowledge:
        unknown = pages.join(found[0], on=["wiki", "title"], how="anti")
        found += (
            knowledge.redirects(wiki, part["title"]).select(pl.lit(wiki).alias("wiki"), "title", "target")
            for (wiki,), part in unknown.partition_by("wiki", as_dict=True).items()
        )
    return pl.concat(found)


def categorised(events: Sequence[Event], knowledge: Knowledge | None) -> list[Event]:
    by_type = _categories_by_type(events, knowledge) if knowledge else {}
    return [with_category(event, by_type) for event in events]


def with_category(event: Event, by_type: Mapping[tuple[str, str], Category]) -> Event:
    """A death stays a death, whoever died. Otherwise a title's own words decide, then types, then the rest."""
    typed = [by_type[key] for page in event.pages[:_PAGES_CLASSIFIED] if (key := (page.wiki, page.title)) in by_type]
    if typed and event.category != "biography" and category_of_titles([event.title]) is None:
        return msgspec.structs.replace(event, category=typed[0])
    return msgspec.structs.replace(
        event, category=event.category or category_of_titles(page.title for page in event.pages)
    )


def _categories_by_type(events: Sequence[Event], knowledge: Knowledge) -> dict[tuple[str, str], Category]:
    titles: dict[str, set[str]] = defaultdict(set)
    for event in events:
        for page in event.pages[:_PAGES_CLASSIFIED]:
            titles[page.wiki].add(page.title)
    return {
        (wiki, title): category
        for wiki, wanted in titles.items()
        for title, category in knowledge.classes(wiki, pl.Series(sorted(wanted)))["title", "category"].iter_rows()
        if category
    }
