"""The table that `load_edits` gives, as consecutive slices of time that are never all in memory."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar, cast

import polars as pl

from wikiquake._support.progress import Progress, silent
from wikiquake.model.edits import KNOWN_AT, known_at
from wikiquake.model.history import REDIRECT_SCHEMA, History
from wikiquake.model.period import Period, within
from wikiquake.sources.merge import merge_placed, merge_redirects
from wikiquake.sources.parents import missing_parents, sizes_of, with_deltas
from wikiquake.sources.reader import Reader
from wikiquake.sources.spool import Spool

SLICE_ROWS = 500_000
OVERLAP = timedelta(hours=1)
"""Slices are merged with this much of their neighbours. Of copies that are further apart, the earlier is kept."""

Result = TypeVar("Result")


class _DisorderError(Exception):
    """A batch reaches back into a slice that has been given out, or so far that none can be."""


class _OrphansError(Exception):
    """A slice needs the sizes of revisions that may be in another."""


_NO_MASKS = pl.DataFrame(schema={"wiki": pl.String, "block": pl.Int64, "mask": pl.UInt64})


def _bits(edits: pl.DataFrame) -> pl.DataFrame:
    bit = pl.lit(2, pl.UInt64).pow((pl.col("rev_id") % 64).cast(pl.UInt32))
    return pl.DataFrame([edits["wiki"], edits["rev_id"]]).select("wiki", block=pl.col("rev_id") // 64, bit=bit)


def daily_revisions(edits: pl.DataFrame) -> pl.DataFrame:
    """The revision ids that became known on each day, in masks of 64."""
    ids = _bits(edits).with_columns(day=known_at(edits).dt.truncate("1d")).drop_nulls()
    return ids.group_by("day", "wiki", "block").agg(mask=pl.col("bit").bitwise_or())


def repeated_revisions(daily: pl.DataFrame) -> pl.DataFrame:
    """The masks of those blocks in which an id comes more than once."""
    mask = pl.col("mask")
    blocks = daily.group_by("wiki", "block").agg(copies=mask.bitwise_count_ones().sum(), mask=mask.bitwise_or())
    return daily.join(blocks.filter(pl.col("copies") > mask.bitwise_count_ones()), ["wiki", "block"], "semi")


class _RevisionSet:
    """One bit a revision id, in masks of 64."""

    def __init__(self, masks: pl.DataFrame) -> None:
        self._masks = masks.select(_NO_MASKS.columns)

    def add_new(self, edits: pl.DataFrame) -> pl.DataFrame:
        """Add the edits, and return those that were not in the set."""
        ids = _bits(edits)
        masks = ids.drop_nulls().group_by("wiki", "block").agg(mask=pl.col("bit").bitwise_or())
        near = self._masks.filter(pl.col("block").is_in(masks["block"].implode()))
        self._masks = pl.concat([self._masks, masks])
        earlier = near.group_by("wiki", "block").agg(pl.col("mask").bitwise_or())
        found = ids.join(earlier, ["wiki", "block"], "left", maintain_order="left")
        is_copy = (found["bit"] & found["mask"]).fill_null(0) != 0
        return edits.filter(~is_copy) if is_copy.any() else edits


class SlicedEdits:
    """Most large inputs are in order of time and have deltas, so that one reading is enough. That is tried first.

    Only the edits of the period `only` are looked at. `parents` has the sizes that they may need, and `earlier`
    the masks of revisions that were counted before it.
    """

    def __init__(
        self,
        reader: Reader,
        progress: Progress,
        only: Period | None = None,
        parents: pl.DataFrame | None = None,
        earlier: pl.DataFrame = _NO_MASKS,
    ) -> None:
        self.reader, self._only, self._parents, self._earlier = reader, only, parents, earlier
        self._spool: Spool | None = None
        self._retracted: list[pl.Expr] = []
        self._kept: list[pl.DataFrame] | None = None
        self._redirects = list(reader.folder_redirects())
        if reader.dumps:
            self._sort(progress)
        self.redirects = merge_redirects(self._redirects)
        self._redirects.clear()

    def consume(self, work: Callable[[Iterator[pl.DataFrame]], Result], progress: Progress = silent) -> Result:
        """Give `work` the slices. It may be cut short and called again, so it must keep nothing between calls."""
        while True:
            try:
                return work(self._slices(progress))
            except _DisorderError:
                pass
            except _OrphansError:
                missing = pl.concat(missing_parents(batch) for batch in self.batches(progress))
                self._parents = sizes_of(missing, self.batches(progress))
                continue
            self._sort(progress)

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """The edits as they were read: in any order, and with any copies."""
        if self._spool:
            batches = self._spool.batches(progress)
            return (each.remove(pl.any_horizontal(self._retracted)) for each in batches) if self._retracted else batches
        return (within(batch, self._only or Period()) for batch in self.reader.batches(progress))

    def _sort(self, progress: Progress) -> None:
        spool = Spool(KNOWN_AT)
        for batch in self.batches(progress):
            spool.add(batch)

        places: list[pl.Series] = []

        def add(history: History) -> None:
            spool.add(history.edits)
            places.append(history.edits["place"].gather([0, -1] if history.edits.height else []))
            self._redirects.append(history.redirects if self.reader.options.links else REDIRECT_SCHEMA.to_frame())

        def retract(batches: int) -> None:
            del self._redirects[len(self._redirects) - batches :]
            if void := [place for ends in places[len(places) - batches :] for place in ends]:
                self._retracted.append(pl.col("place").is_between(void[0], void[-1]))

        self.reader.read_dumps(add, retract, progress)
        self._spool = spool

    def _slices(self, progress: Progress) -> Iterator[pl.DataFrame]:
        if self._kept is not None:
            yield from self._kept
            return
        given = _RevisionSet(self._earlier)
        for period, edits in _merged_slices(self.batches(progress), are_sorted=self._spool is not None):
            if period != Period() or self._earlier.height:
                edits = given.add_new(edits)
            if self._parents is not None:
                edits = with_deltas(edits, self._parents)
            elif period != Period() and len(missing_parents(edits)):
                raise _OrphansError
            if period == Period():
                self._kept = [edits]
            yield edits


def _merged_slices(batches: Iterable[pl.DataFrame], *, are_sorted: bool) -> Iterator[tuple[Period, pl.DataFrame]]:
    waiting: list[pl.DataFrame] = []
    start: datetime | None = None
    rows = 0
    for batch in filter(len, batches):
        first = cast(datetime, known_at(batch).min())
        if start and first < start + OVERLAP:
            raise _DisorderError
        # The second overlap lets through an input that is slightly out of order.
        end = first - 2 * OVERLAP
        is_due = rows >= SLICE_ROWS and (start is None or start < end)
        if is_due and sum((known_at(each) < end).sum() for each in waiting) >= SLICE_ROWS / 2:
            period = Period(start, end)
            yield period, within(merge_placed([within(each, Period(None, end + OVERLAP)) for each in waiting]), period)
            waiting = [rest for each in waiting if (rest := within(each, Period(end - OVERLAP))).height]
            start, rows = end, 0
        elif rows >= 2 * SLICE_ROWS and not are_sorted:
            raise _DisorderError
        waiting.append(batch)
        rows += batch.height
    yield Period(start), within(merge_placed(waiting), Period(start))
