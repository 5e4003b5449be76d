"""The vectorised half of `fused`: from marked edits to the evidence on the pages that matter."""

from collections.abc import Collection

import polars as pl

from wikiquake.edits import ARTICLE_NAMESPACE
from wikiquake.methods.fused.context import CONTEXT_SCHEMA, WINDOW, add_context, describe_titles
from wikiquake.methods.fused.features import IS_CROWDED, Evidence, gather_evidence
from wikiquake.methods.fused.pulse import Pulse
from wikiquake.signals.cues import standing_list_pattern
from wikiquake.signals.editors import IS_HUMAN

_IS_ARTICLE = pl.col("namespace") == ARTICLE_NAMESPACE
_USED = (
    *("at", "timestamp", "wiki", "namespace", "title", "page", "page_id", "item", "rev_id", "editor"),
    *("minor", "new", "delta", "comment", "revert", "reverted_at"),
)


def _by_people_or_reverts(edits: pl.DataFrame) -> pl.DataFrame:
    """A bot is never an editor here, but its reverts change what stands."""
    return edits.select(*_USED, person=IS_HUMAN).filter(pl.col("person") | pl.col("revert"))


class Observer:
    def __init__(self) -> None:
        # One row for each of the latest edits, worked out once, when the edit arrived.
        self._context = pl.DataFrame(schema=CONTEXT_SCHEMA)
        self._pulse = Pulse()

    def observe(self, recent: pl.DataFrame, first_new: int, followed: Collection[int]) -> Evidence | None:
        """Evidence on each newly edited article that is crowded or `followed`; `row` is null on older edits."""
        fresh = _by_people_or_reverts(recent.slice(first_new))
        if fresh.is_empty():
            return None
        fresh = fresh.hstack(describe_titles(fresh))
        expired = recent["at"].search_sorted(fresh["at"][0] - WINDOW, side="right")
        earlier = _by_people_or_reverts(recent.slice(expired, first_new - expired))
        context = self._context.tail(earlier.height)
        earlier = earlier.hstack(context)
        if fresh.height < earlier.height:
            related = (pl.col(key).is_in(fresh[key].implode()) for key in ("page", "editor", "topic"))
            earlier = earlier.filter(pl.any_horizontal(related))
        fresh = add_context(earlier, fresh)
        self._context = pl.concat([context, fresh.select(CONTEXT_SCHEMA.names())])

        articles = fresh.with_row_index("row").filter(_IS_ARTICLE)
        self._pulse.add(articles)
        is_followed = pl.col("page").is_in(pl.Series(list(followed), dtype=pl.UInt64).implode())
        pages = articles.select("page", "title", "crowd", "elsewhere").filter(IS_CROWDED | is_followed)
        wanted = pl.col("page").is_in(pages["page"].unique().implode())
        edits = pl.concat([earlier.filter(wanted, _IS_ARTICLE), articles.filter(wanted)], how="diagonal")
        edits = edits.filter(~pl.col("title").str.contains(standing_list_pattern()))
        return gather_evidence(edits, self._pulse) if edits.height else None
