"""Several inputs as one table: in order, and each edit once."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from wikiquake.model.edits import KNOWN_AT, SCHEMA, known_at, no_edits
from wikiquake.model.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA, History
from wikiquake.sources.parents import with_deltas

DUMPS = 2**22
"""Inputs from this number on count as one, whose order must not depend on how its dumps were split and batched."""
_ROW_BITS = 40
_MOMENT = ("timestamp", "wiki", "title", "user")
# Two rows of one moment are different edits if they disagree on any of these.
_DISTINGUISHING = ("rev_id", "delta", "size", "sha1", "comment")


def merge(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The edits in order of KNOWN_AT. Copies of an edit become one row with all that any of them knows."""
    return merge_placed([next(placed_table([table], number)) for number, table in enumerate(tables)])


def placed(edits: pl.DataFrame, input_number: int, first_row: int = 0) -> pl.DataFrame:
    """Add `place`, which holds a batch's order among all the inputs however its rows are moved about."""
    first = (input_number << _ROW_BITS) + first_row
    return edits.with_columns(place=pl.int_range(first, first + edits.height, dtype=pl.Int64))


def placed_table(batches: Iterable[pl.DataFrame], input_number: int) -> Iterator[pl.DataFrame]:
    """Reversing a newest-first table, unlike sorting it, also restores the order within each second."""
    rows, is_newest_first = 0, False
    for edits in batches:
        if not rows and len(times := known_at(edits)):
            is_newest_first = times[0] > times[-1] and times.is_sorted(descending=True)
        rows += edits.height
        if is_newest_first:
            # `reverse` loses the inner type of a list column that is all null.
            yield placed(edits[pl.int_range(edits.height - 1, -1, -1, eager=True)], input_number, 2**_ROW_BITS - rows)
        else:
            yield placed(edits, input_number, rows - edits.height)


def merge_placed(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """`merge`, for batches that have their `place`."""
    if not batches:
        return no_edits()
    edits = pl.concat(batches)
    edits = edits if edits["place"].is_sorted() else edits.sort("place")
    edits = edits.with_columns(input=(pl.col("place") // 2**_ROW_BITS).clip(0, DUMPS).cast(pl.Int32)).drop("place")
    if (tables := edits["input"].search_sorted(DUMPS, side="left")) < edits.height:
        of_dumps = edits.slice(tables).sort("timestamp", "wiki", "rev_id", "title", maintain_order=True)
        edits = pl.concat([edits.head(tables), of_dumps])
    edits = _without_copies(edits).drop("input")
    edits = with_deltas(edits, edits)
    return edits if known_at(edits).is_sorted() else edits.sort(KNOWN_AT, maintain_order=True)


def concatenate(batches: Sequence[History]) -> History:
    return History(
        pl.concat(batch.edits for batch in batches),
        pl.concat(batch.page_days for batch in batches),
        pl.concat(batch.redirects for batch in batches),
    )


def merge_page_days(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    page_days = pl.concat([PAGE_DAY_SCHEMA.to_frame(), *batches])
    return _one_row_a_day(page_days).sort("day", "wiki", "title", "page_id")


def merge_redirects(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    redirects = pl.concat([REDIRECT_SCHEMA.to_frame(), *batches])
    return redirects.sort("wiki", "title", "target").unique(["wiki", "title"], keep="first", maintain_order=True)


def _one_row_a_day(page_days: pl.DataFrame) -> pl.DataFrame:
    """A day comes twice where dumps overlap, or where imported revisions interrupt it."""
    key = ["wiki", "title", "page_id", "day"]
    is_suspect = _repeats(page_days.select(key).hash_rows())
    if not is_suspect.any():
        return page_days
    lists = pl.exclude(key)
    union = pl.when(lists.count() > 0).then(lists.explode().drop_nulls().unique().sort().implode())
    return pl.concat([page_days.filter(~is_suspect), page_days.filter(is_suspect).group_by(key).agg(union)])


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
        if name in ("withdrawn", "claims_at"):
            return column.get(pl.col("claims").is_not_null().arg_max())
        return column.first(ignore_nulls=True)

    others = [richest(name) for name in edits.columns if name not in keys]
    return edits.group_by(keys, maintain_order=True).agg(others).select(edits.columns)
