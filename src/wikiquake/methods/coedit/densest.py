"""The densest subgraph of a co-edit graph, by peeling."""

import numpy as np

from wikiquake._support.arrays import Mask
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.peeling import ShrinkingGraph, grouped

__all__ = ["core", "densest_subgraph", "reaches"]

# Densities and degrees this close, relatively, are equal but for rounding.
_ROUNDING = 1e-9
# Changing one edge in Python takes about as long as NumPy's pass over so many entries.
_ENTRIES_AN_EDGE = 100


def densest_subgraph(graph: CoeditGraph, passes: int = 1) -> CoeditGraph:
    """The subgraph with the most edge weight per page that peeling finds.

    One pass is Charikar's greedy peeling (2000), which reaches at least half the optimum. More passes are
    Greedy++ (Boob et al. 2020), which converges to the optimum.
    """
    if not len(graph):
        return graph
    # The heaviest editor's pages are a cheap first answer that rules out most of the graph at once.
    heaviest = np.array([graph.editor_degrees.argmax()])
    best = _peel(graph, graph.subgraph(graph.shared_editors(heaviest) > 0))
    if passes > 1:
        best = _peel_with_loads(core(graph, best.density), best, passes)
    return best


def reaches(density: float, least: float) -> bool:
    return density >= least * (1 - _ROUNDING)


def _denser(best: CoeditGraph, other: CoeditGraph) -> CoeditGraph:
    return other if other.density > best.density * (1 + _ROUNDING) else best


def _too_light(graph: CoeditGraph, density: float) -> Mask:
    """The pages that cannot be in the densest subgraph if any reaches `density`: it would be denser without."""
    return graph.degrees < density * (1 - _ROUNDING)


def core(graph: CoeditGraph, density: float) -> CoeditGraph:
    """What is left when the pages too light for a subgraph of this density have gone."""
    while (light := _too_light(graph, density)).any():
        graph = graph.subgraph(~light)
    return graph


def _peel(graph: CoeditGraph, best: CoeditGraph) -> CoeditGraph:
    """Remove the lightest page until none is left, skipping the steps that cannot give the densest subgraph."""
    while len(graph):
        best = _denser(best, graph)
        light = _too_light(graph, best.density)
        if not light.any() and _is_sparse(graph):
            return _peel_sparse(graph, best)
        graph = graph.subgraph(~(light if light.any() else _lightest_with_twins(graph)))
    return best


def _is_sparse(graph: CoeditGraph) -> bool:
    """Whether following each edge costs less than a pass over all entries for each page."""
    return bool((np.bincount(graph.entry_editor) ** 2).sum() * _ENTRIES_AN_EDGE < len(graph) * len(graph.entry_page))


def _peel_sparse(graph: CoeditGraph, best: CoeditGraph) -> CoeditGraph:
    """The same steps as in `_peel`."""
    left, density, removed = ShrinkingGraph(graph), best.density, None
    while len(left):
        if left.density > density * (1 + _ROUNDING):
            density, removed = left.density, len(left.removed)
        left.remove_lightest(density * (1 - _ROUNDING))
    return best if removed is None else graph.without(graph.pages[left.removed[:removed]])


def _lightest_with_twins(graph: CoeditGraph) -> Mask:
    """The lightest page and those with just the same editors, which would be the next to go."""
    editors = graph.entry_editor[graph.entry_page == graph.degrees.argmin()]
    twins: Mask = (graph.shared_editors(editors) == len(editors)) & (np.bincount(graph.entry_page) == len(editors))
    return twins


def _peel_with_loads(graph: CoeditGraph, best: CoeditGraph, passes: int) -> CoeditGraph:
    """Greedy++: each pass adds to a page's degree the degrees at which it left the earlier passes."""
    editors_of = grouped(graph.entry_editor, by=graph.entry_page)
    pages_of = [np.array(pages) for pages in grouped(graph.entry_page, by=graph.entry_editor)]
    loads = np.zeros(len(graph))
    for _ in range(passes):
        costs, earlier_loads = loads + graph.degrees, loads.copy()
        order = np.empty(len(graph), np.int64)
        for turn in range(len(graph)):
            order[turn] = page = costs.argmin()
            loads[page], costs[page] = costs[page], np.inf
            for editor in editors_of[page]:
                costs[pages_of[editor]] -= graph.editor_weights[editor]
        last_first = order[::-1]
        densities = (loads - earlier_loads)[last_first].cumsum() / np.arange(1, len(graph) + 1)
        best = _denser(best, graph.without(graph.pages[last_first[densities.argmax() + 1 :]]))
    return best
