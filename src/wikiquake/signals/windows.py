"""Trailing-window sums for every edit at once, in time linear in the edits."""

import numpy as np
from numpy.typing import NDArray

from wikiquake.arrays import Ints, Keys, Mask, group_order, group_starts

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
        self.starts = group_starts(keys[self.order])
        self.group = np.cumsum(self.starts) - 1
        self.positions = np.arange(len(keys))
        self._base = self.group << _TIME_BITS
        self._clock = self._base + self.at

    def reaching(self, times: Ints) -> Ints:
        """For each row, the position of its group's first row at or after a time, else the group's end."""
        return np.searchsorted(self._clock, self._base + np.minimum(times, _LATEST))

    def positions_of(self, following: Ints) -> Ints:
        """Translate each row's pointer to another row into positions; -1 points past the end."""
        position = np.empty(len(self.order) + 1, dtype=np.int64)
        position[self.order] = self.positions
        position[-1] = len(self.order)
        return position[following[self.order]]

    def count(self, chosen: Mask, ends: Ints) -> Ints:
        """At each position, how many chosen rows have begun and not ended."""
        return np.cumsum(chosen - np.bincount(ends[chosen], minlength=len(ends) + 1)[:-1])

    def total(self, values: NDArray[np.number], ends: Ints) -> NDArray[np.float64]:
        """At each position, the sum of the values of the rows that have begun and not ended."""
        return np.cumsum(values - np.bincount(ends, values, minlength=len(ends) + 1)[:-1])

    def restore(self, values: NDArray[np.number]) -> NDArray[np.int32]:
        """Counts by position, back in the order of the rows."""
        restored = np.empty(len(values), dtype=np.int32)
        restored[self.order] = values
        return restored


def next_equal(keys: Keys) -> Ints:
    """For each row, the first later row with the same hash, or -1."""
    order = group_order(keys)
    following = np.empty(len(keys), dtype=np.int64)
    following[order] = np.where(np.roll(group_starts(keys[order]), -1), -1, np.roll(order, -1))
    return following
