"""A co-edit graph that pages are taken out of one by one, each at a cost that does not depend on the graph's size."""

from heapq import heapify, heappop, heappush

import numpy as np

from wikiquake._support.arrays import Ints
from wikiquake.methods.coedit.graph import CoeditGraph

# More than the rounding that a degree can gather as it falls, as a share of what it was at first.
_DRIFT = 1e-9


def grouped(values: Ints, *, by: Ints) -> list[list[int]]:
    ordered, ends = values[np.argsort(by, kind="stable")].tolist(), np.bincount(by).cumsum().tolist()
    return [ordered[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class ShrinkingGraph:
    """A changed page waits under a bound on its degree, and is summed anew, as `CoeditGraph` would, in its turn."""

    def __init__(self, graph: CoeditGraph) -> None:
        self._editors_of = grouped(graph.entry_editor, by=graph.entry_page)
        self._pages_of = [set(pages) for pages in grouped(graph.entry_page, by=graph.entry_editor)]
        self._weights: list[float] = graph.editor_weights.tolist()
        self._joining = list(map(len, self._editors_of))
        self._degrees: list[float] = graph.degrees.tolist()
        self._drift: list[float] = (graph.degrees * _DRIFT).tolist()
        self._is_exact, self._is_gone = [True] * len(graph), [False] * len(graph)
        self._edge_weight = float(graph.degrees.sum()) / 2
        self._queue = [(degree, page) for page, degree in enumerate(self._degrees)]
        heapify(self._queue)
        self.removed: list[int] = []

    def __len__(self) -> int:
        return len(self._degrees) - len(self.removed)

    @property
    def density(self) -> float:
        return self._edge_weight / len(self)

    def remove_lightest(self, least: float) -> None:
        """All pages with a degree under `least` or, failing that, the lightest and those with just its editors."""
        light: dict[int, None] = {}
        while (page := self._lightest()) is not None and self._degrees[page] < least:
            light[heappop(self._queue)[1]] = None
        self._remove(self._with_twins(page) if page is not None and not light else list(light))

    def _lightest(self) -> int | None:
        queue = self._queue
        while queue:
            degree, page = queue[0]
            if not self._is_gone[page] and self._is_exact[page] and degree == self._degrees[page]:
                return page
            heappop(queue)
            if not self._is_gone[page] and not self._is_exact[page]:
                degree = 0.0
                for editor in self._editors_of[page]:  # `sum` would round otherwise.
                    degree += self._weights[editor] * (len(self._pages_of[editor]) - 1)
                self._degrees[page], self._is_exact[page] = degree, True
                heappush(queue, (degree, page))
        return None

    def _with_twins(self, page: int) -> list[int]:
        shared = set.intersection(
            *(pages for editor in self._editors_of[page] if len(pages := self._pages_of[editor]) > 1)
        )
        return [other for other in shared if self._joining[other] == self._joining[page]]

    def _remove(self, pages: list[int]) -> None:
        degrees, changed = self._degrees, set[int]()
        for page in pages:
            for editor in self._editors_of[page]:
                others, weight = self._pages_of[editor], self._weights[editor]
                others.remove(page)
                self._edge_weight -= weight * len(others)
                changed |= others
                for other in others:
                    degrees[other] -= weight
                    self._joining[other] -= len(others) == 1
        changed.difference_update(pages)
        for page in (*pages, *(page for page in changed if not self._joining[page])):
            self._is_gone[page] = True
            self.removed.append(page)
        for page in changed:
            self._is_exact[page] = False
            heappush(self._queue, (degrees[page] - self._drift[page], page))
