"""Who edited what in one wiki's sliding slot, kept up to date one edit at a time."""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from wikiquake._support.arrays import Ints, Keys
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.settings import CoeditSettings
from wikiquake.methods.coedit.slot import numbered, weighted_graph

Tallies = dict[int, dict[int, int]]


@dataclass
class Incidence:
    """Pages and editors are their keys. Dictionaries keep the order of arrival, so that no hash breaks a tie."""

    coedit: CoeditSettings
    # Each editor's edits by page.
    pages_of: Tallies = field(default_factory=dict)
    # Each page's edits by editor, but only those that count.
    editors_of: Tallies = field(default_factory=dict)
    # The few pages of `editors_of` that have enough editors to be in the graph.
    busy: dict[int, None] = field(default_factory=dict)

    def change(self, page: int, editor: int, edits: int, counted: int) -> None:
        """Add to the number of the editor's edits to the page, and to the number of them that count."""
        if edits:
            _add(self.pages_of, editor, page, edits)
        if counted:
            if _add(self.editors_of, page, editor, counted) >= (self.coedit.min_page_editors or 1):
                self.busy[page] = None
            else:
                self.busy.pop(page, None)

    def count_pages(self, editors: Keys) -> Ints:
        return np.array([len(self.pages_of[editor]) for editor in editors.tolist()], np.int64)

    def graph(self) -> CoeditGraph:
        """Its pages are numbered by their position in `busy`."""
        editors = [self.editors_of[page] for page in self.busy]
        keys = np.fromiter(chain.from_iterable(editors), np.uint64)
        entry_page = np.repeat(np.arange(len(editors)), np.fromiter(map(len, editors), np.int64))
        entry_editor, firsts = numbered(keys)
        return weighted_graph(self.coedit, entry_page, entry_editor, self.count_pages(keys[firsts]))


def _add(tallies: Tallies, owner: int, key: int, amount: int) -> int:
    """Return how many keys the owner now has. Nothing is kept at zero."""
    tally = tallies.setdefault(owner, {})
    if total := tally.get(key, 0) + amount:
        tally[key] = total
    else:
        del tally[key]
        if not tally:
            del tallies[owner]
    return len(tally)
