"""Several inputs as one table: in order, and each edit once."""

from collections.abc import Sequence

import polars as pl

from wikiquake.edits import KNOWN_AT, SCHEMA, no_edits
from wikiquake.history import History

_MOMENT = ("timestamp", "wiki", "title", "user")
# Two rows of one moment are different edits if they disagree on any of these.
_DISTINGUISHING = ("rev_id", "delta", "size", "sha1", "comment")


def merge(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The edits in order of KNOWN_AT. Copies of an edit become one row with all that any of them knows."""
    if not tables:
        return no_edits()
    edits = pl.concat(
        _oldest_first(table).with_columns(input=pl.lit(number, pl.UInt32)) for number, table in enumerate(tables)
    )
    edits = _with_deltas_from_parents(_without_copies(edits).drop("input"))
    return edits if _known_at(edits).is_sorted() else edits.sort(KNOWN_AT, maintain_order=True)


def concatenate(batches: Sequence[History]) -> History:
    return History(
        pl.concat(batch.edits for batch in batches),
        pl.concat(batch.page_days for batch in batches),
        pl.concat(batch.redirects for batch in batches),
    )


def merge_dumps(batches: Sequence[History], tables: Sequence[pl.DataFrame]) -> History:
    """The rows of dumps with the other inputs' edits, in an order that does not depend on how they were batched."""
    whole = concatenate(batches)
    return History(
        merge([*tables, whole.edits.sort("timestamp", "wiki", "rev_id", "title", maintain_order=True)]),
        _one_row_a_day(whole.page_days).sort("day", "wiki", "title", "page_id"),
        whole.redirects.sort("wiki", "title", "target").unique(["wiki", "title"], keep="first", maintain_order=True),
    )


def _one_row_a_day(page_days: pl.DataFrame) -> pl.DataFrame:
    """A day comes twice where dumps overlap, or where imported revisions interrupt it."""
    key = ["wiki", "title", "page_id", "day"]
    is_suspect = _repeats(page_days.select(key).hash_rows())
    if not is_suspect.any():
        return page_days
    lists = pl.exclude(key)
    union = pl.when(lists.count() > 0).then(lists.explode().drop_nulls().unique().sort().implode())
    return pl.concat([page_days.filter(~is_suspect), page_days.filter(is_suspect).group_by(key).agg(union)])


def _known_at(edits: pl.DataFrame) -> pl.Series:
    return edits.select(KNOWN_AT).to_series() if edits["known_at"].count() else edits["timestamp"]


def _oldest_first(edits: pl.DataFrame) -> pl.DataFrame:
    """Reversing a newest-first table, unlike sorting it, also restores the order within each second."""
    times = _known_at(edits)
    return edits.reverse() if len(times) and times[0] > times[-1] and times.is_sorted(descending=True) else edits


def _without_copies(edits: pl.DataFrame) -> pl.DataFrame:
    is_suspect = _repeats(edits["rev_id"])
    if edits["rev_id"].has_nulls():
        is_suspect |= _repeats(edits.select("timestamp", "title").hash_rows())
    if not is_suspect.any():
        return edits
    edits = edits.with_row_index("row")
    suspects = edits.filter(is_suspect)
    has_id = pl.col("rev_id").is_not_null()
    distinct = pl.concat(
        [
            _combine(suspects.filter(has_id), "wiki", "rev_id"),
            suspects.filter(~has_id).unique(list(SCHEMA), keep="first", maintain_order=True),
        ]
    ).sort("row")
    if distinct["rev_id"].has_nulls() and distinct["input"].n_unique() > 1:
        distinct = _combine_across_inputs(distinct)
    if distinct.height == suspects.height:
        return edits.drop("row")
    if distinct.equals(suspects.filter(pl.col("row").is_in(distinct["row"].implode()))):
        return edits.filter((~is_suspect).scatter(distinct["row"], True)).drop("row")
    return pl.concat([edits.filter(~is_suspect), distinct]).sort("row").drop("row")


def _repeats(keys: pl.Series) -> pl.Series:
    # Sorting is several times faster than `is_duplicated` when nearly all keys are distinct.
    ordered = keys.drop_nulls().sort()
    repeated = ordered.filter(ordered == ordered.shift())
    return keys.is_in(repeated.implode()).fill_null(False)


def _combine_across_inputs(edits: pl.DataFrame) -> pl.DataFrame:
    """Match rows without ids to the other inputs' rows of the same moment, the first to the first and so on."""
    edits = edits.with_columns(turn=pl.int_range(pl.len()).over(*_MOMENT, "input"))
    agree = pl.all_horizontal(pl.col(*_DISTINGUISHING).drop_nulls().n_unique() <= 1).over(*_MOMENT, "turn")
    edits = edits.with_columns(apart=pl.when(~agree).then("row"))
    return _combine(edits, *_MOMENT, "turn", "apart").drop("turn", "apart")


def _combine(edits: pl.DataFrame, *keys: str) -> pl.DataFrame:
    def richest(name: str) -> pl.Expr:
        column = pl.col(name)
        if name in ("bot", "minor"):
            return column.max()
        if name == "tags" and edits["tags"].count():
            # page_change knows one tag at most, and an earlier reply lacks the tags added since.
            return column.get(column.list.len().fill_null(-1).arg_max())
        return column.first(ignore_nulls=True)

    others = [richest(name) for name in edits.columns if name not in keys]
    return edits.group_by(keys, maintain_order=True).agg(others).select(edits.columns)


def _with_deltas_from_parents(edits: pl.DataFrame) -> pl.DataFrame:
    """Lists of revisions give sizes but not changes."""
    if not (edits["delta"].has_nulls() and edits["size"].count() and edits["parent_id"].count()):
        return edits
    parents = edits.select("wiki", parent_id="rev_id", parent_size="size")
    before = pl.when(pl.col("parent_id") == 0).then(0).otherwise("parent_size")
    return (
        edits.join(parents, ["wiki", "parent_id"], "left", maintain_order="left")
        .with_columns(pl.col("delta").fill_null(pl.col("size") - before))
        .drop("parent_size")
    )
