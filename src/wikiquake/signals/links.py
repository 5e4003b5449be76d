"""Where links lead."""

import polars as pl

from wikiquake.model.history import History

# MediaWiki follows one redirect, but bots soon mend double ones, so the reader did get there.
HOPS = 2


def lasting_redirects(history: History) -> pl.DataFrame:
    """The redirects, less those that were articles in the history's time: news pages are often merged later."""
    if history.redirects.is_empty():
        return history.redirects
    return history.redirects.join(former_articles(history), on=["wiki", "title"], how="anti", maintain_order="left")


def former_articles(history: History) -> pl.DataFrame:
    """The `wiki` and `title` of each redirect to which an edit added a link to some other page."""
    edits = history.edits.lazy().select("wiki", "title", "links").join(history.redirects.lazy(), on=["wiki", "title"])
    return edits.explode("links").filter(pl.col("links") != pl.col("target")).select("wiki", "title").unique().collect()


def redirects_in(facts: pl.DataFrame) -> pl.DataFrame:
    """The redirects among some page facts, as a history holds them."""
    return facts.select("wiki", "title", target="redirect").drop_nulls()


def follow_redirects(links: pl.DataFrame, redirects: pl.DataFrame) -> pl.DataFrame:
    """Replace each `link` of a `wiki` that is a redirect by its target."""
    if redirects.is_empty():
        return links
    targets = redirects.lazy().unique(["wiki", "title"], keep="last").rename({"title": "link"})
    followed = links.lazy()
    for _ in range(HOPS):
        followed = followed.join(targets, on=["wiki", "link"], how="left", maintain_order="left")
        followed = followed.with_columns(link=pl.coalesce("target", "link")).drop("target")
    return followed.collect()
