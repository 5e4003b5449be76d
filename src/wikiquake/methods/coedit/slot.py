"""One wiki's edits in one time slot, tallied by page and editor."""

import numpy as np
import polars as pl

from wikiquake.arrays import Ints, Keys, group_order, group_starts, mix
from wikiquake.methods.coedit.graph import CoeditGraph

SLOT_COLUMNS = ("page", "timestamp", "wiki", "title", "page_id", "item")


class Slot:
    """Takes `SLOT_COLUMNS`, `editor`, and `counts`: whether the edit joins pages or only dilutes its editor's focus.

    Pages and editors are numbered in order of their first edit, so that no hash breaks a tie.
    """

    def __init__(self, edits: pl.DataFrame) -> None:
        self.edits = edits
        page_keys, editor_keys = edits["page"].to_numpy(), edits["editor"].to_numpy()
        page, _ = _numbered(page_keys)
        editor, _ = _numbered(editor_keys)
        pair, first_of_pair = _numbered(mix(page_keys, editor_keys))
        self.editor_pages = np.bincount(editor[first_of_pair])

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

    def graph(
        self, min_page_editors: int | None, max_editor_pages: int | None, weight_by_focus: bool | None
    ) -> CoeditGraph:
        """By focus, an editor adds at most 1 to a page's degree, however many pages they edited."""
        weights = 1 / np.maximum(self.editor_pages - 1, 1) if weight_by_focus else np.ones(len(self.editor_pages))
        joins = self.page_editors[self.entry_page] >= (min_page_editors or 0)
        if max_editor_pages:
            joins &= self.editor_pages[self.entry_editor] <= max_editor_pages
        return CoeditGraph.of(self.entry_page[joins], self.entry_editor[joins], weights)


def _numbered(keys: Keys) -> tuple[Ints, Ints]:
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
