"""Which edits' text is worth asking for, and in what order, by what a list of edits tells for nothing."""

from collections.abc import Collection
from enum import IntEnum

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.wikis import WIKIDATA
from wikiquake.wikitext.cues import is_reporting, pattern

# A date with its dash is longer than this, and a correction shorter.
_MIN_ADDED_BYTES = 8
# Anything shorter is a redirect.
_MIN_NEW_PAGE_BYTES = 150


class Priority(IntEnum):
    NEVER = 0
    # It takes something away, or corrects a word.
    SPARE = 1
    # It adds something. A death notice is often no more than that, and has no summary.
    ORDINARY = 2
    # It makes a page or adds a source, or its page has a second editor.
    LIKELY = 3
    # Its summary tells of news, or its page is followed, where even a removal matters.
    URGENT = 4


def priorities(edits: pl.DataFrame, followed: Collection[tuple[str, str]] = ()) -> pl.Series:
    """A `Priority` for each row of an edit table. `followed` has the wiki and title of pages with a claim or a story.

    Second editors and Wikidata's dates of death count where they are in the table.
    """
    comment, delta = pl.col("comment"), pl.col("delta")
    dated = pl.col("title").filter((pl.col("wiki") == WIKIDATA) & comment.str.contains("P570", literal=True))
    is_followed = pl.concat_str("wiki", "title", separator="|").is_in(["|".join(page) for page in followed])
    is_person = ~pl.col("bot").fill_null(False)
    has_text = (pl.col("namespace") == ARTICLE_NAMESPACE) & (pl.col("wiki") != WIKIDATA) & (pl.col("rev_id") > 0)
    adds = (delta >= pl.when("new").then(_MIN_NEW_PAGE_BYTES).otherwise(_MIN_ADDED_BYTES)).fill_null(True)
    tells = is_reporting(comment) | pl.col("title").str.contains(pattern("death_list"))
    is_shared = pl.col("user").filter(is_person).n_unique().over("wiki", "title") > 1
    priority = (
        pl.when(~(has_text & is_person).fill_null(False))
        .then(Priority.NEVER.value)
        .when(is_followed | tells | pl.col("item").is_in(dated.implode()))
        .then(Priority.URGENT.value)
        .when(adds & (pl.col("new") | is_shared | comment.str.contains("https?://")))
        .then(Priority.LIKELY.value)
        .when(adds | is_shared)
        .then(Priority.ORDINARY.value)
        .otherwise(Priority.SPARE.value)
    )
    return edits.select(priority=priority.cast(pl.Int8)).to_series()
