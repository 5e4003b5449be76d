"""The maximal cliques of a graph of pages."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import cast

import polars as pl
import rustworkx

# Beyond this many maximal cliques a page, a graph is a navigation list with gaps, whose cliques are countless.
_CLIQUES_A_PAGE = 5
_ALWAYS_ENUMERATED = 200

Pages = frozenset[int]
_Neighbours = dict[int, set[int]]


def maximal_cliques(edges: pl.DataFrame) -> Iterator[Pages]:
    """Exact, except that the densest core of a graph with countless cliques is taken as one."""
    whole: _Neighbours = defaultdict(set)
    for one, other in edges.select("one", "other").iter_rows():
        whole[one].add(other)
        whole[other].add(one)
    pending = [whole] if whole else []
    while pending:
        graph = pending.pop()
        limit = _ALWAYS_ENUMERATED + _CLIQUES_A_PAGE * len(graph)
        cliques = list(islice(_bron_kerbosch(graph), limit))
        if len(cliques) < limit:
            yield from cliques
        elif len(parts := _connected_parts(graph)) > 1:
            pending += parts
        else:
            core = _dense_core(graph)
            yield core
            pending += _connected_parts(graph | {page: graph[page] - core for page in core})


def _bron_kerbosch(graph: _Neighbours) -> Iterator[Pages]:
    """With Tomita's pivot. Rustworkx finds no cliques, and NetworkX would add 14 MB for about the same speed."""
    stack = [(Pages(), set(graph), set[int]())]
    while stack:
        clique, candidates, excluded = stack.pop()
        if any(candidates <= graph[page] for page in excluded):
            continue
        degrees = {page: len(candidates & graph[page]) for page in candidates}
        # Those joined to all the other candidates are in every clique from here, and join it in one step.
        certain = {page for page, degree in degrees.items() if degree == len(candidates) - 1}
        clique, candidates = clique | certain, candidates - certain
        if not candidates:
            yield clique
            continue
        excluded = {page for page in excluded if certain <= graph[page]}
        pivot = max(candidates, key=degrees.__getitem__)
        for page in candidates - graph[pivot]:
            stack.append((clique | {page}, candidates & graph[page], excluded & graph[page]))
            candidates.remove(page)
            excluded.add(page)


def _connected_parts(graph: _Neighbours) -> list[_Neighbours]:
    """Without the pages that have no edge."""
    pages = list(graph)
    parts = rustworkx.connected_components(_numbered(graph))
    return [{pages[n]: graph[pages[n]] for n in part} for part in parts if len(part) > 1]


def _dense_core(graph: _Neighbours) -> Pages:
    """The pages with at least half the highest core number."""
    # Its stub says that it returns one number.
    coreness = cast(dict[int, int], rustworkx.core_number(_numbered(graph)))
    dense = max(coreness.values()) / 2
    return Pages(page for n, page in enumerate(graph) if coreness[n] >= dense)


def _numbered(graph: _Neighbours) -> "rustworkx.PyGraph[None, None]":
    numbers = {page: n for n, page in enumerate(graph)}
    return graph_of(len(graph), [(numbers[a], numbers[b]) for a in graph for b in graph[a] if a < b])


def graph_of(nodes: int, edges: list[tuple[int, int]]) -> "rustworkx.PyGraph[None, None]":
    """The graph on the nodes from 0 to `nodes` - 1."""
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
    graph.add_nodes_from([None] * nodes)
    graph.add_edges_from_no_data(edges)
    return graph
