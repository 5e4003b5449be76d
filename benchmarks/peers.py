"""The same jobs, done as they would be without wikiquake."""

import itertools
from collections.abc import Iterable

import mwparserfromhell
import networkx as nx
import polars as pl

import wikiquake


def parsed_links(text: str) -> list[str]:
    return [str(link.title) for link in mwparserfromhell.parse(text).filter_wikilinks()]


def densest_subgraphs(path: str) -> None:
    """The co-edit graph of a day at most, and its ten densest subgraphs."""
    graph = nx.Graph()
    for titles in pl.read_csv(path).filter(namespace=0).group_by("user").agg(pl.col("title").unique())["title"]:
        graph.add_edges_from(itertools.combinations(titles, 2))
    for _ in range(10):
        graph.remove_nodes_from(nx.approximation.densest_subgraph(graph, method="greedy++")[1])


def write_graphml(events: Iterable[wikiquake.Event], path: str) -> None:
    graph = nx.Graph()
    for event in events:
        shared = {name: str(getattr(event, name)) for name in ("id", "title", "score", "level", "start", "end")}
        for number, page in enumerate(event.pages):
            graph.add_node(f"{event.id}-{number}", label=page.title, edits=page.edits, editors=page.editors, **shared)
        for edge in event.edges:
            graph.add_edge(f"{event.id}-{edge.source}", f"{event.id}-{edge.target}", kind=edge.kind, weight=edge.weight)
    nx.write_graphml(graph, path)
