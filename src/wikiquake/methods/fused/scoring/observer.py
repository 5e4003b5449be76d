"""The vectorised half of `fused`: from marked edits to the evidence on the pages that matter."""

import polars as pl

from wikiquake.methods.chunks import tidied
from wikiquake.methods.fused.scoring.context import CONTEXT_SCHEMA, EDITOR_CONTEXT, WINDOW, add_context, describe_titles
from wikiquake.methods.fused.scoring.features import BUSY_PAGES, IS_CROWDED, Evidence, gather_evidence
from wikiquake.methods.fused.scoring.traffic import WikiTraffic
from wikiquake.model.edits import ARTICLE_NAMESPACE, FACT_COLUMNS, TIME
from wikiquake.signals.editors import IS_ESTABLISHED, IS_HUMAN
from wikiquake.signals.names import without_names
from wikiquake.signals.reverts import NEVER
from wikiquake.signals.windows import rows_of
from wikiquake.wikitext.cues import standing_list_pattern

_USED = (
    *("at", "timestamp", "wiki", "title", "page", "page_id", "item", "rev_id", "editor", "kind", "namespace"),
    *("minor", "new", "delta", "comment", "links", "revert", "reverted_at", "newcomer", *FACT_COLUMNS),
)


class Observer:
    # One row for each of the latest edits, worked out once, when the edit arrived.
    _context: pl.DataFrame
    _traffic: WikiTraffic

    def __init__(self) -> None:
        self._context = pl.DataFrame(schema=CONTEXT_SCHEMA)
        self._traffic = WikiTraffic()

    def observe(
        self, recent: pl.DataFrame, first_new: int, followed: pl.Series, notices: pl.DataFrame
    ) -> Evidence | None:
        """Evidence on each article with a notice, and each newly edited one that is crowded or `followed`.

        Each notice gets a row among its page's edits. `row` orders the new rows, and is null on older ones.
        """
        firsts = pl.concat([recent["at"].slice(first_new, 1), notices["at"].head(1)])
        if firsts.is_empty():
            return None
        expired = recent["at"].search_sorted(min(firsts) - WINDOW, side="right")
        context = self._context.tail(first_new - expired)
        has_text = recent["claims"].is_not_null() & recent["claims_at"].is_null()
        recent = pl.DataFrame([*recent[list(_USED)], has_text.alias("has_text")])
        earlier = window = recent.slice(expired, context.height).hstack(context)
        fresh = recent.slice(first_new)
        fresh = fresh.hstack(describe_titles(fresh))
        if fresh.height < window.height:
            page, editor, topic = (window[key].is_in(fresh[key].implode()) for key in ("page", "editor", "topic"))
            related = page | editor | topic
            if notices.height:
                related |= window["page"].is_in(notices["page"].implode())
            earlier = rows_of(window, window.columns, related.arg_true().to_numpy())
        earlier, fresh = (
            edits.with_columns(person=IS_HUMAN, article=pl.col("namespace") == ARTICLE_NAMESPACE)
            for edits in (earlier, fresh)
        )
        if fresh.height:
            fresh = add_context(earlier, fresh)
            self._context = pl.concat([tidied(context), fresh.select(CONTEXT_SCHEMA.names())])
            self._traffic.add(fresh)
        else:
            fresh = earlier.clear()

        is_followed = pl.col("page").is_in(followed.implode())
        busy = fresh.select(pl.col("page").filter(pl.col("article") & (IS_CROWDED | is_followed)).unique())
        pages = pl.concat([busy["page"], notices["page"]])
        edits = (
            pl.concat([earlier.lazy(), fresh.lazy().with_columns(is_new=True)], how="diagonal")
            # A bot is never an editor here, but its reverts change what stands.
            .filter(pl.col("page").is_in(pages.implode()), "article", pl.col("person") | pl.col("revert"))
            .collect()
            .filter(~pl.col("title").str.contains(standing_list_pattern()))
        )
        edits = pl.concat([edits, _as_rows(notices)], how="diagonal_relaxed")
        if edits.is_empty():
            return None
        edits = (edits.sort("at", maintain_order=True) if notices.height else edits).with_columns(
            without_names(pl.col("comment")),
            established=IS_ESTABLISHED.fill_null(False),
            row=pl.when("is_new").then(pl.int_range(pl.len())),
        )
        return gather_evidence(_with_busy_at(edits, window, fresh), self._traffic)


def _as_rows(notices: pl.DataFrame) -> pl.DataFrame:
    """As edits by nobody, which count for nothing."""
    return notices.with_columns(
        *(pl.lit(0, pl.Int32).alias(name) for name in ("crowd", "elsewhere", *EDITOR_CONTEXT)),
        *(pl.lit(False).alias(name) for name in ("person", "revert", "dated", "happening", "has_text")),
        editor=pl.lit(0, pl.UInt64),
        reverted_at=pl.lit(NEVER),
        timestamp=pl.from_epoch("at").cast(TIME),
        is_new=True,
    )


def _with_busy_at(edits: pl.DataFrame, *everything: pl.DataFrame) -> pl.DataFrame:
    """Add when each edit's editor, then or later, proved to be busy. A sweep looks focused on its first page."""
    busy = (
        pl.concat(frame.lazy().select("editor", "other_pages", "namespace", busy_at="at") for frame in everything)
        .filter(
            pl.col("other_pages") >= BUSY_PAGES,
            pl.col("namespace") == ARTICLE_NAMESPACE,
            pl.col("editor").is_in(edits["editor"].implode()),
        )
        .drop("other_pages", "namespace")
    )
    joined = edits.lazy().join_asof(
        busy, left_on="at", right_on="busy_at", by="editor", strategy="forward", check_sortedness=False
    )
    return joined.with_columns(pl.col("busy_at").fill_null(NEVER)).collect()
