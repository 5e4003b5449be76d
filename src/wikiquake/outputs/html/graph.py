"""A story's pages and ties as a drawing, like Figure 2 of the WikipEvent paper, and how it grew."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
import rustworkx

from wikiquake.model.events import Edge, Page
from wikiquake.model.story_details import CHARTED_PAGES, StoryDetails
from wikiquake.outputs.html.charts import Span
from wikiquake.outputs.html.graph_labels import Circle, Label, names_of, place_labels
from wikiquake.outputs.wording import when

_EDGES = 120
# In pixels, which stay the same at any width, while positions are in per cent.
_SMALLEST, _LARGEST = 10, 24
_WIDTHS = {"narrow": 310, "wide": 640}
_MARGIN = 12
# A layout would put a chain of three on one line, where their labels collide.
_TRIANGLE = [(50.0, 20.0), (20.0, 72.0), (80.0, 72.0)]


@dataclass(frozen=True)
class Node:
    page: Page
    x: float
    y: float
    radius: int
    # Its radius at each of the graph's times, 0 before its first edit.
    growth: list[int]


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    # Each with the width of its line.
    edges: list[tuple[Edge, float]]
    height: int
    # Empty where the edits are not at hand.
    times: list[str]
    # For a narrow and a wide screen, each node's label; None where it has no room.
    labels: dict[str, list[Label | None]]


def graph_of(story: StoryDetails) -> Graph:
    event = story.event
    pages = event.pages[:CHARTED_PAGES]
    edges = [edge for edge in event.edges if max(edge.source, edge.target) < len(pages)]
    edges = sorted(edges, key=lambda edge: -edge.weight)[:_EDGES]
    places = _layout(len(pages), tuple((edge.source, edge.target) for edge in edges))
    span = Span.of(event, lead_in=0)
    most = max((page.edits for page in pages), default=0) or 1
    nodes = []
    for position, (page, (x, y)) in enumerate(zip(pages, places, strict=True)):
        so_far = list(accumulate(span.counts(story.activity[position] if position < len(story.activity) else ())))
        radius = _radius(page.edits / most)
        growth = [edits and _radius(page.edits / most * edits / so_far[-1]) for edits in so_far[:-1]]
        nodes.append(Node(page, x, y, radius, [*growth, radius]))
    ends = [span.time(step, event) for step in range(1, span.steps)]
    times = [when(time, event) for time in (*ends, max(event.end, event.detected_at))]
    strongest = max((edge.weight for edge in edges), default=0)
    height = min(130 + 30 * len(pages), 520)
    names = names_of(pages)
    return Graph(
        nodes=nodes,
        edges=[(edge, round(1 + 2 * max(edge.weight, 0) / strongest, 1) if strongest > 0 else 1) for edge in edges],
        height=height,
        times=times if any(story.activity) and ends else [],
        labels={name: place_labels(names, _circles(nodes, width, height), width) for name, width in _WIDTHS.items()},
    )


def _circles(nodes: list[Node], width: int, height: int) -> list[Circle]:
    return [Circle(node.x * width / 100, node.y * height / 100, node.radius) for node in nodes]


def _radius(share: float) -> int:
    return round(_SMALLEST + (_LARGEST - _SMALLEST) * math.sqrt(share))


@lru_cache(maxsize=256)
def _layout(nodes: int, edges: tuple[tuple[int, int], ...]) -> list[tuple[float, float]]:
    if nodes <= len(_TRIANGLE):
        return _TRIANGLE[:nodes]
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph(multigraph=False)
    graph.add_nodes_from([None] * nodes)
    graph.add_edges_from_no_data(edges)
    # Pages with no path between them count as the furthest apart. Otherwise the parts are crowded into one row.
    distances = rustworkx.distance_matrix(graph)
    distances[distances == 0] = max(distances.max(), 1)
    np.fill_diagonal(distances, 0)
    # Kamada and Kawai's layout starts from a circle and draws no random numbers.
    places = rustworkx.kamada_kawai_layout(rustworkx.PyGraph.from_adjacency_matrix(distances), weight_fn=float)
    xs, ys = zip(*(places[node] for node in range(nodes)), strict=True)
    return list(zip(_spread(xs, 100 - _MARGIN), _spread(ys, 92 - _MARGIN), strict=True))


def _spread(values: tuple[float, ...], last: int) -> list[float]:
    low, extent = min(values), max(values) - min(values)
    shares = ((value - low) / extent if extent > 1e-3 else 0.5 for value in values)
    return [round(_MARGIN + (last - _MARGIN) * share, 1) for share in shares]
