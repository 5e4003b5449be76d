"""The table that `load_edits` gives, as consecutive slices of time that are never all in memory."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar, cast

import polars as pl

from wikiquake._support.progress import Progress, silent
from wikiquake.model.edits import known_at
from wikiquake.model.history import History
from wikiquake.model.period import Period, within
from wikiquake.sources.merge import merge_placed, merge_redirects
from wikiquake.sources.parents import missing_parents, sizes_of, with_deltas
from wikiquake.sources.reader import Reader
from wikiquake.sources.spool import Spool

SLICE_ROWS = 500_000
OVERLAP = timedelta(hours=1)
"""Copies of an edit are known at most this far apart, so slices are merged with this much of their neighbours."""

Result = TypeVar("Result")


class _DisorderError(Exception):
    """A batch reaches back into a slice that has been given out, or so far that none can be."""


class _OrphansError(Exception):
    """A slice needs the sizes of revisions that may be in another."""


class SlicedEdits:
    """Most large inputs are in order of time and have deltas, so that one reading is enough. That is tried first.

    Only the edits of the period `only` are looked at. `parents` has the sizes that they may need.
    """

    def __init__(
        self, reader: Reader, progress: Progress, only: Period | None = None, parents: pl.DataFrame | None = None
    ) -> None:
        self.reader, self._only, self._parents = reader, only, parents
        self._spool: Spool | None = None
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
            return self._spool.batches(progress)
        return (within(batch, self._only or Period()) for batch in self.reader.batches(progress))

    def _sort(self, progress: Progress) -> None:
        spool = Spool()
        for batch in self.batches(progress):
            spool.add(batch)

        def add(history: History) -> None:
            spool.add(history.edits)
            self._redirects += [history.redirects] * self.reader.options.links

        self.reader.read_dumps(add, progress)
        self._spool = spool

    def _slices(self, progress: Progress) -> Iterator[pl.DataFrame]:
        if self._kept is not None:
            yield from self._kept
            return
        for period, edits in _merged_slices(self.batches(progress), are_sorted=self._spool is not None):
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
