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


def with_links_resolved(history: History) -> pl.DataFrame:
    """The edit table with `links` that name articles rather than their redirects."""
    edits = history.edits
    if history.redirects.is_empty() or not edits["links"].count():
        return edits
    links = edits.select("wiki", link="links").with_row_index("row").filter(pl.col("link").list.len() > 0)
    resolved = follow_redirects(links.explode("link"), lasting_redirects(history)).group_by("row").agg("link")
    rows = edits.select(pl.int_range(pl.len(), dtype=pl.UInt32).alias("row"))
    lists = rows.join(resolved, on="row", how="left", maintain_order="left")["link"]
    return edits.with_columns(links=pl.coalesce(lists, "links"))
