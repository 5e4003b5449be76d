"""Which edits undo others, and when each edit was undone.

Whichever evidence the input has is used: content hashes, tags, sizes and comments. A revert counts from the
reverting edit's time, so `mw-reverted`, which is put on the earlier edit afterwards, is ignored.
"""

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints, Mask, expand, group_order, group_starts, mix, previous_equal
from wikiquake.signals.editors import EditorKind
from wikiquake.signals.windows import rows_of
from wikiquake.wikitext.cues import revert_pattern

NEVER = 2**62
REVERT_WINDOW = 24 * 3600
# MediaWiki's `mw-reverted` stops at 15 edits, which a raid exceeds.
REVERT_DEPTH = 50
# Unannounced changes of a few bytes cancel by chance: a score goes from 9 to 10, a typo is fixed.
MIN_SILENT_REVERSAL_BYTES = 4
# A revert may also add a protection notice or reword a little, so a large one need only nearly cancel.
_ANNOUNCED_SLACK = 0.1
_SILENT_SLACK = 0.01
# From this size a change does not cancel several logged-out editors' by chance.
_MIN_RAID_BYTES = 100
# In real edits, four in five of the accounts that follow a logged-out editor this soon are reverting.
_PATROL_SECONDS = 300
_REVERT_TAGS = ("mw-undo", "mw-rollback", "mw-manual-revert")
_HINTS = ("delta", "comment", "tags", "sha1")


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
    undoers, oldest = history.reverts(REVERT_WINDOW)
    undone, owners = expand(oldest, undoers)
    revert, reverted_at = edits["revert"].to_numpy().copy(), edits["reverted_at"].to_numpy().copy()
    revert[history.rows[undoers]] = True
    np.minimum.at(reverted_at, history.rows[undone], history.at[undoers][owners])
    return edits.with_columns(revert=pl.Series(revert), reverted_at=pl.Series(reverted_at))


def stand_in_the_end(edits: pl.DataFrame) -> pl.Series:
    """With hindsight, whether each edit is no revert and was never undone, or was brought back.

    A hash match counts however late.
    """
    history = _History(edits, 0)
    undoers, oldest = history.reverts(NEVER)
    # From the newest back: a revert that a later one undid has undone nothing.
    effective, reached = np.zeros(len(undoers), dtype=np.bool_), len(history.rows)
    for number in reversed(range(len(undoers))):
        if undoers[number] < reached:
            effective[number], reached = True, oldest[number]
    stands = ~edits["revert"].to_numpy()
    stands[history.rows[undoers]] = False
    stands[history.rows[expand(oldest[effective], undoers[effective])[0]]] = False
    return pl.Series(stands)


class _History:
    """The edits of pages with several, page by page in order of time."""

    def __init__(self, edits: pl.DataFrame, first_new: int) -> None:
        pages = edits["page"].to_numpy()
        if first_new > 4 * (edits.height - first_new):  # A live stream's few new edits leave most pages alone.
            touched = edits["page"].is_in(edits["page"][first_new:].implode()).arg_true().to_numpy().astype(np.int64)
            order = touched[group_order(pages[touched])]
        else:
            order = group_order(pages)
        starts = group_starts(pages[order])
        several = ~(starts & np.roll(starts, -1))
        self.rows = order[several]
        self.page = pages[self.rows]
        own = rows_of(edits, ("at", "editor", "revert", "delta", "size", "kind"), self.rows)
        self.bare = np.logical_and.reduce([edits[name].is_null().to_numpy()[self.rows] for name in _HINTS])
        self.at, self.editor, self.announced = (own[name].to_numpy() for name in ("at", "editor", "revert"))
        self.delta, self.size = own["delta"].fill_null(0).to_numpy(), own["size"].fill_null(NEVER // 100).to_numpy()
        self.logged_out = own["kind"].is_in([EditorKind.ADDRESS, EditorKind.TEMPORARY]).to_numpy()
        self.sha1 = edits["sha1"].gather(self.rows) if edits["sha1"].null_count() < edits.height else None
        self.new = np.flatnonzero(~starts[several] & (self.rows >= first_new))

    def reverts(self, hash_window: int) -> tuple[Ints, Ints]:
        """Each revert, and the oldest edit that it undid. All the edits between them went too."""
        restored = self._restored_by_hash(hash_window)
        oldest = np.where(restored >= 0, restored + 1, self._reversed_by_size())
        # An announced revert that matches nothing took back the edit before it, unless its size rules that out.
        last = self.new - 1
        plausible = (self.announced[self.new] | self._patrols(self.new, last)) & self._within_reach(self.new, last)
        plausible &= (self.delta[self.new] * self.delta[last] <= 0) & (self.editor[self.new] != self.editor[last])
        plausible |= self._refills(self.new, last)
        oldest = np.where((oldest < 0) & plausible, last, oldest)
        return self.new[oldest >= 0], oldest[oldest >= 0]

    def _refills(self, undoers: Ints, targets: Ints) -> Mask:
        """Whether the edit before took away nine tenths of the page, and this one brings half of that back."""
        removed = -self.delta[targets]
        refilled: Mask = (removed > 9 * self.size[targets]) & (2 * self.delta[undoers] >= removed)
        return refilled & self._within_reach(undoers, targets)

    def _patrols(self, undoers: Ints, targets: Ints) -> Mask:
        """The one hint left in an input of only times, titles and names."""
        quick = self.at[undoers] - self.at[targets] <= _PATROL_SECONDS
        hinted: Mask = self.bare[undoers] & self.bare[targets] & quick
        hinted &= self.logged_out[targets] & ~self.logged_out[undoers]
        return hinted

    def _within_reach(self, undoers: Ints, targets: Ints, window: int = REVERT_WINDOW) -> Mask:
        same_page = (targets >= 0) & (self.page[targets] == self.page[undoers])
        reach: Mask = same_page & (self.at[undoers] - self.at[targets] <= window)
        return reach

    def _restored_by_hash(self, window: int) -> Ints:
        """The earlier version that each new edit restores exactly, or -1."""
        if self.sha1 is None:
            return np.full(len(self.new), -1)
        same = previous_equal(mix(self.page, self.sha1.hash(5).to_numpy()))[self.new]
        undone = self.new - same - 1
        found = self.sha1.is_not_null().to_numpy()[self.new] & (undone >= 1) & (undone <= REVERT_DEPTH)
        return np.where(found & self._within_reach(self.new, same, window), same, -1)

    def _reversed_by_size(self) -> Ints:
        """The oldest of the edits whose sizes each new edit cancels best, or -1.

        Unless the edit says that it is a revert, they must be one other editor's, or all logged-out editors'.
        """
        oldest = np.full(len(self.new), -1)
        delta, announced = self.delta[self.new], self.announced[self.new]
        size = np.abs(delta)
        tolerated = (size * np.where(announced, _ANNOUNCED_SLACK, _SILENT_SLACK)).astype(np.int64)
        balance, one_other, raid = delta.copy(), np.ones_like(announced), size >= _MIN_RAID_BYTES
        open_ = np.flatnonzero(size >= np.where(announced, 1, MIN_SILENT_REVERSAL_BYTES))
        for depth in range(1, REVERT_DEPTH + 1):
            open_ = open_[self._within_reach(self.new[open_], self.new[open_] - depth)]
            if not len(open_):
                break
            undoers = self.new[open_]
            targets = undoers - depth
            editors = self.editor[targets]
            one_other[open_] &= (editors == self.editor[undoers - 1]) & (editors != self.editor[undoers])
            raid[open_] &= self.logged_out[targets] & ~self.logged_out[undoers]
            balance[open_] += self.delta[targets]
            possible = announced[open_] | one_other[open_] | raid[open_]
            left = np.abs(balance[open_])
            better = possible & (left <= tolerated[open_]) & ~self._differs_by_hash(undoers, targets - 1)
            oldest[open_[better]], tolerated[open_[better]] = targets[better], left[better] - 1
            open_ = open_[possible & (tolerated[open_] >= 0)]
        return oldest

    def _differs_by_hash(self, undoers: Ints, versions: Ints) -> Mask:
        """Whether hashes prove that an unannounced edit did not restore a version."""
        if self.sha1 is None:
            return np.zeros(len(undoers), dtype=np.bool_)
        different = self.sha1.gather(undoers) != self.sha1.gather(np.maximum(versions, 0))
        known = self._within_reach(undoers, versions) & ~self.announced[undoers]
        proven: Mask = known & different.fill_null(False).to_numpy()
        return proven
