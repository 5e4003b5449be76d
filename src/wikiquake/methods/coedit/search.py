"""The densest subgraphs of a changing graph: only the components that changed are peeled again."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count, islice

import numpy as np

from wikiquake._support.arrays import Ints
from wikiquake.methods.coedit.densest import core, densest_subgraph, reaches
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.settings import CoeditSettings

# Edge weight a page: two pages and an editor of just three. While few edits are in, even noise is among the
# densest; on real edits this gives about as many events as reporting at the slot's end does.
MIN_DENSITY = 0.25

# A component's entries and weights, which are all that peeling reads.
Shape = tuple[bytes, bytes, bytes]
# The density of each part of its densest subgraph, and the positions of the part's pages.
Parts = list[tuple[float, list[int]]]


@dataclass
class Search:
    coedit: CoeditSettings
    # The components that the last search met.
    peeled: dict[Shape, Parts] = field(default_factory=dict)

    def strongest(self, graph: CoeditGraph) -> list[Ints]:
        """The pages of the first `events_per_slot` subgraphs that reach `MIN_DENSITY`, densest first."""
        before, self.peeled = self.peeled, {}
        return list(islice(self._best_first(graph, before), self.coedit.events_per_slot))

    def _best_first(self, graph: CoeditGraph, before: dict[Shape, Parts]) -> Iterator[Ints]:
        """A component waits its turn under a bound on its density, so most of the weak ones are never peeled."""
        turns = count()
        queue: list[tuple[float, int, Ints | tuple[CoeditGraph, Ints, int]]] = []

        def split(graph: CoeditGraph) -> None:
            graph = core(graph, MIN_DENSITY)
            labels, bounds = graph.component_labels(), np.zeros(len(graph))
            np.maximum.at(bounds, labels, graph.degrees / 2)
            for label in np.flatnonzero(bounds).tolist():
                heappush(queue, (-bounds[label], next(turns), (graph, labels, label)))

        split(graph)
        while queue and reaches(-queue[0][0], MIN_DENSITY):
            *_, waiting = heappop(queue)
            if not isinstance(waiting, tuple):
                yield waiting
                continue
            whole, labels, label = waiting
            component = whole.subgraph(labels == label)
            parts = self._peel(component, before)
            for density, positions in parts:
                heappush(queue, (-density, next(turns), component.pages[positions]))
            if reaches(parts[0][0], MIN_DENSITY):
                split(component.without(component.pages[[page for _, pages in parts for page in pages]]))

    def _peel(self, component: CoeditGraph, before: dict[Shape, Parts]) -> Parts:
        shape = (component.entry_page.tobytes(), component.entry_editor.tobytes(), component.editor_weights.tobytes())
        parts = before.get(shape)
        if parts is None:
            densest = densest_subgraph(component, self.coedit.peeling_passes)
            pieces = densest.components() if self.coedit.split_components else [densest]
            parts = [(piece.density, component.pages.searchsorted(piece.pages).tolist()) for piece in pieces]
        self.peeled[shape] = parts
        return parts
