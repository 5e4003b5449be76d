"""The table of page facts: what is known about pages beyond their edits, and since when.

A row states some facts about one title, and a null states nothing. Of the rows that state a fact, the latest known
counts, and of those known at the same time, the last.
"""

import polars as pl

from wikiquake.model.edits import TIME

PAGE_KEY = ("wiki", "title")
PAGE_FACT_SCHEMA = pl.Schema(
    {
        "wiki": pl.String(),
        "title": pl.String(),
        # Null means before any edit that the facts are applied to.
        "known_at": TIME,
        # The Wikidata id or, failing that, a YAGO name that the languages share.
        "item": pl.String(),
        # The title that this one leads to.
        "redirect": pl.String(),
        # The event category that the page's types suggest.
        "category": pl.String(),
        # The page's short description, and the names of its visible categories without the namespace.
        "description": pl.String(),
        "categories": pl.List(pl.String()),
        # Some of the articles that it links to: those of its lead, or those that are in the news too.
        "links": pl.List(pl.String()),
        # The same page in other wikis, each as `language_link` spells it.
        "languages": pl.List(pl.String()),
    }
)


def language_link(wiki: str, title: str) -> str:
    return f"{wiki}:{title}"


def page_facts(*parts: pl.DataFrame) -> pl.DataFrame:
    """One table from parts that each have some of its columns."""
    return pl.concat([PAGE_FACT_SCHEMA.to_frame(), *parts], how="diagonal")
