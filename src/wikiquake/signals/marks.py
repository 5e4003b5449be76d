"""The columns that the methods add to an edit table. Each depends only on edits known by then.

| Column        | Meaning                                                                                  |
|---------------|------------------------------------------------------------------------------------------|
| `at`          | the second at which the edit was known, since 1970                                       |
| `page`        | a hash of the page's identity                                                            |
| `editor`      | a hash of the editor's identity; all hidden editors share one                            |
| `kind`        | the editor's `EditorKind`                                                                |
| `revert`      | the edit undoes earlier ones                                                             |
| `reverted_at` | the `at` of the first edit that undid this one, else `NEVER`; compare it with the clock  |

Hashes may change with the Polars version, so they are never stored and never decide an order.
"""

import polars as pl

from wikiquake.model.edits import AT
from wikiquake.signals.editors import mark_editors
from wikiquake.signals.reverts import NEVER, REVERT_WINDOW, announces_revert, mark_reverts

MARKS_LOOKBACK = REVERT_WINDOW


def mark(earlier: pl.DataFrame | None, edits: pl.DataFrame) -> pl.DataFrame:
    """Mark `edits` and append them to the marked `earlier` ones, whose `reverted_at` they may set."""
    return _appended(earlier, mark_singly(edits))


def mark_compactly(earlier: pl.DataFrame | None, edits: pl.DataFrame) -> pl.DataFrame:
    """As `mark`, for a window that is kept: `user` and `sha1`, which are only compared, become hashes."""
    fresh = mark_singly(edits).drop("parent_id", "known_at")
    hashes = (pl.when(pl.col(name).is_not_null()).then(pl.col(name).hash()) for name in ("user", "sha1"))
    return _appended(earlier, fresh.with_columns(hashes))


def _appended(earlier: pl.DataFrame | None, fresh: pl.DataFrame) -> pl.DataFrame:
    if earlier is None or earlier.is_empty():
        return mark_reverts(fresh, 0)
    return mark_reverts(pl.concat([earlier, fresh]), earlier.height)


def mark_singly(edits: pl.DataFrame) -> pl.DataFrame:
    """The marks as far as each edit tells them by itself: a revert is one that says so, and nothing is undone."""
    marked = mark_editors(edits).with_columns(AT, page=page_key(edits), reverted_at=pl.lit(NEVER, pl.Int64))
    return marked.with_columns(revert=announces_revert(marked))


def page_key(edits: pl.DataFrame) -> pl.Expr:
    within_wiki = pl.col("title").hash(1)
    if edits["page_id"].null_count() < edits.height:
        within_wiki = pl.when(pl.col("page_id").is_null()).then(within_wiki).otherwise(pl.col("page_id").hash(2))
    return within_wiki.xor(pl.col("wiki").hash(3))
