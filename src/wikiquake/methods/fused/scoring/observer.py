"""The vectorised half of `fused`: from marked edits to the evidence on the pages that matter."""

import polars as pl

from wikiquake.methods.chunks import tidied
from wikiquake.methods.fused.scoring.context import CONTEXT_SCHEMA, WINDOW, add_context, describe_titles
from wikiquake.methods.fused.scoring.features import BUSY_PAGES, IS_CROWDED, Evidence, gather_evidence
from wikiquake.methods.fused.scoring.traffic import WikiTraffic
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.signals.cues import standing_list_pattern
from wikiquake.signals.editors import IS_HUMAN
from wikiquake.signals.names import without_names
from wikiquake.signals.reverts import NEVER
from wikiquake.signals.windows import rows_of

_USED = (
    *("at", "timestamp", "wiki", "title", "page", "page_id", "item", "rev_id", "editor", "kind", "namespace"),
    *("minor", "new", "delta", "comment", "links", "revert", "reverted_at"),
)


class Observer:
    # One row for each of the latest edits, worked out once, when the edit arrived.
    _context: pl.DataFrame
    _traffic: WikiTraffic

    def __init__(self) -> None:
        self._context = pl.DataFrame(schema=CONTEXT_SCHEMA)
        self._traffic = WikiTraffic()

    def observe(self, recent: pl.DataFrame, first_new: int, followed: pl.Series) -> Evidence | None:
        """Evidence on each newly edited article that is crowded or `followed`; `row` is null on older edits."""
        if first_new == recent.height:
            return None
        expired = recent["at"].search_sorted(recent["at"][first_new] - WINDOW, side="right")
        context = self._context.tail(first_new - expired)
        earlier = window = recent[list(_USED)].slice(expired, context.height).hstack(context)
        fresh = recent[list(_USED)].slice(first_new)
        fresh = fresh.hstack(describe_titles(fresh))
        if fresh.height < window.height:
            page, editor, topic = (window[key].is_in(fresh[key].implode()) for key in ("page", "editor", "topic"))
            earlier = rows_of(window, window.columns, (page | editor | topic).arg_true().to_numpy())
        earlier, fresh = (
            edits.with_columns(person=IS_HUMAN, article=pl.col("namespace") == ARTICLE_NAMESPACE)
            for edits in (earlier, fresh)
        )
        fresh = add_context(earlier, fresh)
        self._context = pl.concat([tidied(context), fresh.select(CONTEXT_SCHEMA.names())])
        self._traffic.add(fresh)

        is_followed = pl.col("page").is_in(followed.implode())
        pages = fresh.select(pl.col("page").filter(pl.col("article") & (IS_CROWDED | is_followed)).unique())
        edits = (
            pl.concat([earlier.lazy(), fresh.lazy().with_row_index("row")], how="diagonal")
            # A bot is never an editor here, but its reverts change what stands.
            .filter(pl.col("page").is_in(pages["page"].implode()), "article", pl.col("person") | pl.col("revert"))
            .collect()
            .filter(~pl.col("title").str.contains(standing_list_pattern()))
        )
        if edits.is_empty():
            return None
        edits = edits.with_columns(without_names(pl.col("comment")))
        return gather_evidence(_with_busy_at(edits, window, fresh), self._traffic)


def _with_busy_at(edits: pl.DataFrame, *everything: pl.DataFrame) -> pl.DataFrame:
    """Add when each edit's editor, then or later, proved to be busy. A sweep looks focused on its first page."""
    busy = (
        pl.concat(frame.lazy().select("editor", "other_pages", busy_at="at") for frame in everything)
        .filter(pl.col("other_pages") >= BUSY_PAGES, pl.col("editor").is_in(edits["editor"].implode()))
        .drop("other_pages")
    )
    joined = edits.lazy().join_asof(
        busy, left_on="at", right_on="busy_at", by="editor", strategy="forward", check_sortedness=False
    )
    return joined.with_columns(pl.col("busy_at").fill_null(NEVER)).collect()
