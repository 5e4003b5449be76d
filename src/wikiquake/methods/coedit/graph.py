"""The co-edit graph, held as who edited what: an editor of n pages takes n entries, not n² edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wikiquake._support.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class CoeditGraph:
    """Two pages are joined by the summed weights of the editors they share.

    Each entry is a distinct pair of a page and an editor. Both are numbered from 0 without gaps, and `pages`
    and `editors` give the caller's number for each, in rising order.
    """

    pages: Ints
    editors: Ints
    editor_weights: Floats
    entry_page: Ints
    entry_editor: Ints

    @classmethod
    def of(cls, entry_page: Ints, entry_editor: Ints, editor_weights: Floats) -> "CoeditGraph":
        """The graph of these entries, without the editors that join nothing and the pages left alone."""
        pages, editors = np.arange(entry_page.max(initial=-1) + 1), np.arange(len(editor_weights))
        return cls(pages, editors, editor_weights, entry_page, entry_editor).subgraph(np.ones(len(pages), np.bool_))

    def __len__(self) -> int:
        return len(self.pages)

    def subgraph(self, kept: Mask) -> "CoeditGraph":
        """The edges among the kept pages, and the pages that have one."""
        entries = np.flatnonzero(kept[self.entry_page])
        editor = self.entry_editor[entries]
        joining = np.bincount(editor, minlength=len(self.editors)) > 1
        entries = entries[joining[editor]]
        page, editor = self.entry_page[entries], self.entry_editor[entries]
        joined = np.zeros(len(self), np.bool_)
        joined[page] = True
        return CoeditGraph(
            self.pages[joined],
            self.editors[joining],
            self.editor_weights[joining],
            (joined.cumsum() - 1)[page],
            (joining.cumsum() - 1)[editor],
        )

    def without(self, pages: Ints) -> "CoeditGraph":
        return self.subgraph(~np.isin(self.pages, pages, kind="table"))

    @cached_property
    def editor_degrees(self) -> Floats:
        """What each editor adds to the degree of each of their pages."""
        return self.editor_weights * (np.bincount(self.entry_editor) - 1)

    @cached_property
    def degrees(self) -> Floats:
        """The summed weight of each page's edges."""
        return np.bincount(self.entry_page, self.editor_degrees[self.entry_editor]).astype(np.float64, copy=False)

    @cached_property
    def density(self) -> float:
        """Edge weight over pages."""
        return float(self.degrees.sum()) / (2 * len(self)) if len(self) else 0.0

    def shared_editors(self, editors: Ints) -> Ints:
        """How many of these editors edited each page."""
        chosen = np.zeros(len(self.editors), np.bool_)
        chosen[editors] = True
        return np.bincount(self.entry_page[chosen[self.entry_editor]], minlength=len(self))

    def component_labels(self) -> Ints:
        """For each page, the position of the first page that it is connected to."""
        labels = np.arange(len(self))
        while True:
            of_editor, lower = np.full(len(self.editors), len(self)), labels.copy()
            np.minimum.at(of_editor, self.entry_editor, labels[self.entry_page])
            np.minimum.at(lower, self.entry_page, of_editor[self.entry_editor])
            if (lower == labels).all():
                return labels
            labels = lower[lower]

    def components(self) -> list["CoeditGraph"]:
        """The connected parts, in order of their first page."""
        labels = self.component_labels()
        return [self.subgraph(labels == label) for label in np.unique(labels)]

    def weights_among(self, positions: Ints) -> Floats:
        """The matrix of edge weights among a few pages. Its diagonal means nothing."""
        row = np.full(len(self), -1)
        row[positions] = np.arange(len(positions))
        # The spare last row takes all the other pages.
        edited = np.zeros((len(positions) + 1, len(self.editors)))
        edited[row[self.entry_page], self.entry_editor] = 1
        # Unlike a BLAS product, einsum adds in one order whatever the thread count.
        weights: Floats = np.einsum("ie,je->ij", edited[:-1] * self.editor_weights, edited[:-1])
        return weights
