"""One wiki's edits in one time slot, tallied by page and editor."""

from collections.abc import Callable

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints, Keys, group_order, group_starts, mix
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.settings import CoeditSettings
from wikiquake.methods.freire import editor_key, is_article_edit
from wikiquake.signals.editors import EditorKind

_COLUMNS = ("page", "at", "timestamp", "wiki", "title", "page_id", "item")

Recent = tuple[pl.DataFrame, int]
"""Marked edits, and the position of the first new one."""


class SlotObserver:
    """The first half of both trackers, which only leaves out the columns that no slot reads."""

    coedit: CoeditSettings

    @property
    def lookback(self) -> int:
        """A slot's edits wait in `recent`."""
        return self.coedit.slot_seconds + self.coedit.update_seconds

    @property
    def memory(self) -> int:
        return self.lookback

    def observe(self, recent: pl.DataFrame, first_new: int, now: int) -> Recent:
        editor = editor_key(self.coedit.merge_ipv6).meta.root_names()
        return recent.select(*_COLUMNS, *editor, "namespace", "kind", "revert", "reverted_at"), first_new


def between(recent: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    """The rows known from the second `start` on, and before `end`."""
    first, stop = (recent["at"].search_sorted(time, side="left") for time in (start, end))
    return recent[first:stop]


def is_read(coedit: CoeditSettings) -> pl.Expr:
    # Nothing says that two hidden editors are one.
    return is_article_edit(coedit.ignore_bots) & (pl.col("kind") != EditorKind.HIDDEN)


def counts_at(coedit: CoeditSettings, end: int) -> pl.Expr:
    """Whether an edit joins pages in the slot with this end, or only dilutes its editor's focus."""
    return (~pl.col("revert") & (pl.col("reverted_at") >= end)) | (not coedit.ignore_reverts)


def slot_edits(coedit: CoeditSettings, rows: pl.DataFrame, end: int) -> pl.DataFrame:
    """The marked rows as `Slot` takes them."""
    read = rows.lazy().filter(is_read(coedit))
    return read.select(*_COLUMNS, editor_key(coedit.merge_ipv6), counts=counts_at(coedit, end)).collect(
        engine="in-memory"
    )


class Slot:
    """Takes `slot_edits`. If they are only some pages', `count_pages` says how many pages each editor has in all.

    Pages and editors are numbered in order of their first edit, so that no hash breaks a tie.
    """

    def __init__(self, edits: pl.DataFrame, count_pages: Callable[[Keys], Ints] | None = None) -> None:
        self.edits = edits
        page_keys, editor_keys = edits["page"].to_numpy(), edits["editor"].to_numpy()
        page, first_of_page = numbered(page_keys)
        editor, first_of_editor = numbered(editor_keys)
        pair, first_of_pair = numbered(mix(page_keys, editor_keys))
        self.page_keys = page_keys[first_of_page]
        self.editor_pages = (
            count_pages(editor_keys[first_of_editor]) if count_pages else np.bincount(editor[first_of_pair])
        )

        counted = np.flatnonzero(edits["counts"].to_numpy())
        entries = first_of_pair[np.bincount(pair[counted], minlength=len(first_of_pair)) > 0]
        self.entry_page, self.entry_editor = page[entries], editor[entries]
        self.page_editors = np.bincount(self.entry_page)
        # Each editor has one unit of attention, split evenly among their pages.
        self.page_attention = np.bincount(self.entry_page, 1 / self.editor_pages[self.entry_editor])
        self.page_edits = np.bincount(page[counted])

        made_at = edits["timestamp"].dt.epoch("s").to_numpy()[counted]
        self.page_start = _per_page(np.minimum, page[counted], made_at)
        self.page_end = _per_page(np.maximum, page[counted], made_at)
        self.page_last_row = _per_page(np.maximum, page, np.arange(len(page)))

    def graph(self, coedit: CoeditSettings) -> CoeditGraph:
        busy = self.page_editors[self.entry_page] >= (coedit.min_page_editors or 0)
        return weighted_graph(coedit, self.entry_page[busy], self.entry_editor[busy], self.editor_pages)


def weighted_graph(coedit: CoeditSettings, entry_page: Ints, entry_editor: Ints, editor_pages: Ints) -> CoeditGraph:
    """By focus, an editor adds at most 1 to a page's degree, however many pages they edited."""
    weights = 1 / np.maximum(editor_pages - 1, 1) if coedit.weight_by_focus else np.ones(len(editor_pages))
    joins = editor_pages[entry_editor] <= (coedit.max_editor_pages or np.inf)
    return CoeditGraph.of(entry_page[joins], entry_editor[joins], weights)


def numbered(keys: Keys) -> tuple[Ints, Ints]:
    """Number the distinct keys in order of appearance: each row's number, and each number's first row."""
    order = group_order(keys)
    starts = group_starts(keys[order])
    firsts = order[starts]
    is_first = np.zeros(len(keys), np.bool_)
    is_first[firsts] = True
    numbers = np.empty(len(keys), np.int64)
    numbers[order] = (is_first.cumsum() - 1)[firsts][starts.cumsum() - 1]
    return numbers, np.flatnonzero(is_first)


def _per_page(extreme: np.ufunc, pages: Ints, values: Ints) -> Ints:
    extremes = np.zeros(pages.max(initial=-1) + 1, np.int64)
    extremes[pages] = values
    extreme.at(extremes, pages, values)
    return extremes
