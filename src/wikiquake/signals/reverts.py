"""Which edits undo others, and when each edit was undone.

Whichever evidence the input has is used: content hashes, tags, sizes and comments. A revert counts from the
reverting edit's time, so `mw-reverted`, which is put on the earlier edit afterwards, is ignored.
"""

import numpy as np
import polars as pl

from wikiquake.arrays import Ints, Mask, expand, group_order, group_starts, mix, previous_equal
from wikiquake.signals.cues import revert_pattern

NEVER = 2**62
REVERT_WINDOW = 24 * 3600
# MediaWiki's own limit for `mw-reverted` ($wgRevertedTagMaxDepth).
REVERT_DEPTH = 15
# Unannounced changes of a few bytes cancel by chance: a score goes from 9 to 10, a typo is fixed.
MIN_SILENT_REVERSAL_BYTES = 4
_REVERT_TAGS = ("mw-undo", "mw-rollback", "mw-manual-revert")


def announces_revert(edits: pl.DataFrame) -> pl.Expr:
    """Whether an edit's own comment or tags call it a revert."""
    announced = pl.col("comment").str.contains(revert_pattern()).fill_null(False)
    if edits["tags"].null_count() < edits.height:
        announced = pl.any_horizontal(announced, *(pl.col("tags").list.contains(tag) for tag in _REVERT_TAGS))
    return announced.fill_null(False)


def mark_reverts(edits: pl.DataFrame, first_new: int) -> pl.DataFrame:
    """Find the reverts among the rows from `first_new` on, and set `reverted_at` on what they undid."""
    if first_new == edits.height:
        return edits
    history = _History(edits, first_new)
    undoers, oldest = history.reverts()
    undone, owners = expand(oldest, undoers)
    revert, reverted_at = edits["revert"].to_numpy().copy(), edits["reverted_at"].to_numpy().copy()
    revert[history.rows[undoers]] = True
    np.minimum.at(reverted_at, history.rows[undone], history.at[undoers][owners])
    return edits.with_columns(revert=pl.Series(revert), reverted_at=pl.Series(reverted_at))


class _History:
    """The edits of pages with several, page by page in order of time."""

    def __init__(self, edits: pl.DataFrame, first_new: int) -> None:
        pages = edits["page"].to_numpy()
        order = group_order(pages)
        starts = group_starts(pages[order])
        several = ~(starts & np.roll(starts, -1))
        self.rows = order[several]
        self.page = pages[self.rows]
        self.at = edits["at"].to_numpy()[self.rows]
        self.editor = edits["editor"].to_numpy()[self.rows]
        self.announced = edits["revert"].to_numpy()[self.rows]
        self.delta = edits["delta"].fill_null(0).to_numpy()[self.rows]
        self.sha1 = edits["sha1"].gather(self.rows) if edits["sha1"].null_count() < edits.height else None
        self.new = np.flatnonzero(~starts[several] & (self.rows >= first_new))

    def reverts(self) -> tuple[Ints, Ints]:
        """Each revert, and the oldest edit that it undid. All the edits between them went too."""
        restored = self._restored_by_hash()
        oldest = np.where(restored >= 0, restored + 1, self._reversed_by_size())
        # An announced revert that matches nothing took back the edit before it, unless its size rules that out.
        last = self.new - 1
        plausible = self.announced[self.new] & self._within_reach(self.new, last)
        plausible &= (self.delta[self.new] * self.delta[last] <= 0) & (self.editor[self.new] != self.editor[last])
        oldest = np.where((oldest < 0) & plausible, last, oldest)
        return self.new[oldest >= 0], oldest[oldest >= 0]

    def _within_reach(self, undoers: Ints, targets: Ints) -> Mask:
        same_page = (targets >= 0) & (self.page[targets] == self.page[undoers])
        reach: Mask = same_page & (self.at[undoers] - self.at[targets] <= REVERT_WINDOW)
        return reach

    def _restored_by_hash(self) -> Ints:
        """The earlier version that each new edit restores exactly, or -1."""
        if self.sha1 is None:
            return np.full(len(self.new), -1)
        same = previous_equal(mix(self.page, self.sha1.hash(5).to_numpy()))[self.new]
        undone = self.new - same - 1
        found = self.sha1.is_not_null().to_numpy()[self.new] & (undone >= 1) & (undone <= REVERT_DEPTH)
        return np.where(found & self._within_reach(self.new, same), same, -1)

    def _reversed_by_size(self) -> Ints:
        """The oldest of the edits whose sizes each new edit cancels exactly, or -1.

        Unless the edit says that it is a revert, they must all be by one other editor.
        """
        oldest = np.full(len(self.new), -1)
        delta, announced = self.delta[self.new], self.announced[self.new]
        open_ = np.flatnonzero(np.abs(delta) >= np.where(announced, 1, MIN_SILENT_REVERSAL_BYTES))
        balance = delta[open_]
        for depth in range(1, REVERT_DEPTH + 1):
            undoers = self.new[open_]
            targets = undoers - depth
            editors = self.editor[targets]
            one_other = (editors == self.editor[undoers - 1]) & (editors != self.editor[undoers])
            possible = self._within_reach(undoers, targets) & (announced[open_] | one_other)
            balance = balance + self.delta[targets]
            cancelled = possible & (balance == 0) & ~self._differs_by_hash(undoers, targets - 1)
            oldest[open_[cancelled]] = targets[cancelled]
            open_, balance = open_[possible & ~cancelled], balance[possible & ~cancelled]
        return oldest

    def _differs_by_hash(self, undoers: Ints, versions: Ints) -> Mask:
        """Whether hashes prove that an unannounced edit did not restore a version."""
        if self.sha1 is None:
            return np.zeros(len(undoers), dtype=np.bool_)
        different = self.sha1.gather(undoers) != self.sha1.gather(np.maximum(versions, 0))
        known = self._within_reach(undoers, versions) & ~self.announced[undoers]
        proven: Mask = known & different.fill_null(False).to_numpy()
        return proven
