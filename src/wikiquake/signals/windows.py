"""Trailing-window sums for every edit at once, in time linear in the edits."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wikiquake._support.arrays import Ints, Keys, Mask, group_order, group_starts

# Leaves room for any time of day in the years 1 to 9999 beside the group's number.
_TIME_BITS = 39
_LATEST = 2**38 - 1


class Timeline:
    """Rows brought together by a key (a page, an editor), each group in order of time.

    A row counts from its own position until an end position, so a sum over a trailing window is one running
    total. Values are whole numbers, which makes the totals exact however the input was chunked.
    """

    def __init__(self, keys: Keys, at: Ints) -> None:
        self.order = group_order(keys)
        self.at = at[self.order]
        self.positions = np.arange(len(keys))
        self._base = np.cumsum(group_starts(keys[self.order])) << _TIME_BITS
        self._clock = self._base + self.at

    def reaching(self, times: Ints) -> Ints:
        """For each row, the position of its group's first row at or after a time, else the group's end."""
        wanted: Ints = self._base + np.minimum(times, _LATEST)
        return np.searchsorted(self._clock, wanted)

    def count(self, chosen: Mask, ends: Ints) -> Ints:
        """At each position, how many chosen rows have begun and not ended."""
        return np.cumsum(chosen - np.bincount(ends[chosen], minlength=len(ends) + 1)[:-1])

    def total(self, values: NDArray[np.number], ends: Ints) -> NDArray[np.float64]:
        """At each position, the sum of the values of the rows that have begun and not ended."""
        return np.cumsum(values - np.bincount(ends, values, minlength=len(ends) + 1)[:-1])


class Visits:
    """Counts the distinct (page, editor) pairs in the trailing window of each row's group.

    An edit stands for its pair until the row that `repeat` points to takes over, or it leaves the window.
    """

    def __init__(self, keys: Keys, at: Ints, repeat: Ints, window: int) -> None:
        self._timeline = timeline = Timeline(keys, at)
        # One extra position, past the end, for the -1 of a pair that is never repeated.
        self._position = np.full(len(keys) + 1, len(keys), dtype=np.int32)
        self._position[timeline.order] = timeline.positions
        self._ends = np.minimum(timeline.reaching(timeline.at + window), self._position[repeat[timeline.order]])

    def count(self, chosen: Mask) -> NDArray[np.int32]:
        """For each row, the pairs whose latest edit is a chosen one."""
        counts = self._timeline.count(chosen[self._timeline.order], self._ends)
        return counts.astype(np.int32)[self._position[:-1]]


def rows_of(window: pl.DataFrame, columns: Iterable[str], rows: Ints) -> pl.DataFrame:
    """Column by column: Polars copies a whole frame whose columns are in different chunks before it works on it."""
    positions, wanted = pl.Series(rows, dtype=pl.get_index_type()), (window[name] for name in columns)
    return pl.DataFrame([each.gather(positions) if each.count() else _nulls(each, len(rows)) for each in wanted])


def _nulls(like: pl.Series, count: int) -> pl.Series:
    """Gathering from an empty list column would first copy all its chunks."""
    return pl.Series(like.name, dtype=like.dtype).clear(count)


def next_equal(keys: Keys) -> Ints:
    """For each row, the first later row with the same hash, or -1."""
    order = group_order(keys)
    following = np.empty(len(keys), dtype=np.int64)
    following[order] = np.where(np.roll(group_starts(keys[order]), -1), -1, np.roll(order, -1))
    return following
