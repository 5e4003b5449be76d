"""What the two methods of Freire et al. share: their corrections. See docs/papers.md."""

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.signals.editors import IS_HUMAN


def is_article_edit(ignore_bots: bool | None) -> pl.Expr:
    in_article = pl.col("namespace") == ARTICLE_NAMESPACE
    return in_article & IS_HUMAN if ignore_bots else in_article


def editor_key(merge_ipv6: bool | None) -> pl.Expr:
    """The marks' `editor`, or the paper's: every name and address by itself."""
    return pl.col("editor") if merge_ipv6 else pl.col("user").hash().alias("editor")
