"""Page facts from an index, from Wikidata and from a dump's redirects, for just the pages that a run needs."""

from collections.abc import Callable, Sequence

import polars as pl

from wikiquake.knowledge.protocol import Knowledge
from wikiquake.model.edits import ARTICLE_NAMESPACE, KNOWN_AT
from wikiquake.model.events import Event
from wikiquake.model.page_facts import PAGE_KEY, page_facts
from wikiquake.signals.links import HOPS
from wikiquake.signals.page_facts import classified_pages


def item_facts(edits: pl.DataFrame, knowledge: Knowledge, *, sparing: bool) -> pl.DataFrame:
    """The items of the edited articles that lack one.

    A `sparing` run asks only about pages with a second editor, and knows from that edit on, so that it stays causal.
    """
    wanted = pl.col("item").is_null() & (pl.col("namespace") == ARTICLE_NAMESPACE)
    if sparing:
        wanted &= pl.col("user").ne_missing(pl.first("user")).cum_max().over(PAGE_KEY)
    pages = edits.lazy().filter(wanted).group_by(PAGE_KEY).agg(known_at=KNOWN_AT.min()).collect()
    facts = _ask(pages, knowledge.items)
    return page_facts(facts.drop("known_at").join(pages, on=PAGE_KEY)) if sparing else facts


def category_facts(events: Sequence[Event], knowledge: Knowledge) -> pl.DataFrame:
    pages = pl.DataFrame(list(classified_pages(events)), dict.fromkeys(PAGE_KEY, pl.String), orient="row")
    return _ask(pages, lambda wiki, titles: knowledge.classes(wiki, titles)["title", "category"])


def redirect_facts(pages: pl.DataFrame, own: pl.DataFrame, knowledge: Knowledge | None) -> pl.DataFrame:
    """Where those pages lead that are redirects. The input's `own` redirects count before the knowledge's."""
    pages = pages.select(PAGE_KEY).unique()
    facts = page_facts(own.join(pages, on=PAGE_KEY, how="semi").rename({"target": "redirect"}))
    if knowledge is None:
        return facts
    unknown = pages.join(facts, on=PAGE_KEY, how="anti")
    known = _ask(unknown, lambda wiki, titles: knowledge.redirects(wiki, titles).rename({"target": "redirect"}))
    return page_facts(facts, known)


def link_facts(edits: pl.DataFrame, own: pl.DataFrame, knowledge: Knowledge | None) -> pl.DataFrame:
    """The redirects that the edits' links pass through."""
    pages, found = edits.select("wiki", title="links").drop_nulls().explode("title").drop_nulls(), []
    for _ in range(HOPS):
        found.append(redirect_facts(pages, own, knowledge))
        pages = found[-1].select("wiki", title="redirect")
    return page_facts(*found).unique(maintain_order=True)


def _ask(pages: pl.DataFrame, lookup: Callable[[str, pl.Series], pl.DataFrame]) -> pl.DataFrame:
    by_wiki = pages.select(PAGE_KEY).unique().sort(PAGE_KEY).partition_by("wiki", as_dict=True)
    return page_facts(
        *(lookup(wiki, part["title"]).with_columns(wiki=pl.lit(wiki, pl.String)) for (wiki,), part in by_wiki.items())
    )
