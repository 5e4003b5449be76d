"""Lists of revisions give sizes but not changes. The parent's size tells the change, wherever the parent is."""

from collections.abc import Iterable

import polars as pl

from wikiquake.model.edits import no_edits

_SIZE = ("wiki", "rev_id", "size")


def with_deltas(edits: pl.DataFrame, parents: pl.DataFrame) -> pl.DataFrame:
    """`parents` has each `wiki` and `rev_id` once, with its `size`."""
    if not _may_lack_deltas(edits):
        return edits
    sizes = sizes_of(missing_parents(edits), [parents]).rename({"rev_id": "parent_id", "size": "parent_size"})
    before = pl.when(pl.col("parent_id") == 0).then(0).otherwise("parent_size")
    joined = edits.select("wiki", "parent_id", "delta", "size").join(
        sizes, ["wiki", "parent_id"], "left", maintain_order="left"
    )
    return edits.with_columns(joined.select(pl.col("delta").fill_null(pl.col("size") - before)))


def missing_parents(edits: pl.DataFrame) -> pl.Series:
    """The ids of the revisions whose sizes would give a `delta`."""
    ids = (edits if _may_lack_deltas(edits) else edits.clear()).select("delta", "size", "parent_id")
    return ids.filter(pl.col("delta").is_null(), pl.col("size").is_not_null(), pl.col("parent_id") > 0)["parent_id"]


def sizes_of(ids: pl.Series, batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The `wiki`, `rev_id` and `size` of the revisions with these ids."""
    found = [no_edits().select(_SIZE)]
    for batch in filter(lambda batch: batch["rev_id"].count(), batches):
        wanted = ids.filter(ids.is_between(batch["rev_id"].min(), batch["rev_id"].max()))
        found.append(batch.select(_SIZE).filter(pl.col("rev_id").is_in(wanted.implode()), pl.col("size").is_not_null()))
    return pl.concat(found).unique(["wiki", "rev_id"], keep="first")


def _may_lack_deltas(edits: pl.DataFrame) -> bool:
    return bool(edits["delta"].has_nulls() and edits["size"].count() and edits["parent_id"].count())
