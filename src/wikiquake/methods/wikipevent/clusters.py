"""From each window's graph to events that span windows: the paper's section 5."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import rustworkx

from wikiquake.methods.wikipevent.cliques import Pages, graph_of, maximal_cliques


@dataclass(frozen=True)
class Clusters:
    # cluster, page
    members: pl.DataFrame
    # cluster, one, other, weight, first_day, last_day
    edges: pl.DataFrame


def in_windows(rows: pl.DataFrame, delta: int) -> pl.DataFrame:
    """Each row once for every `window` [i, i + delta] that holds its `day`."""
    return rows.with_columns(window=pl.int_ranges((pl.col("day") - delta).clip(0), pl.col("day") + 1)).explode("window")


def clique_clusters(edges: pl.DataFrame, gamma: float) -> Clusters:
    """Maximal cliques, each merged with those of the window before that it overlaps at a Jaccard index of `gamma`.

    `edges` has `one`, `other`, `window`, `weight`, `first_day` and `last_day`.
    """
    finished: list[tuple[Pages, int, int]] = []
    running: list[tuple[Pages, int]] = []
    previous = -1
    for (window,), graph in edges.sort("window", "one", "other").partition_by("window", as_dict=True).items():
        if window != previous + 1:
            finished += [(pages, first, previous) for pages, first in running]
            running = []
        cliques = list(maximal_cliques(graph))
        continued = []
        for older, newer in _merge_groups([pages for pages, _ in running], cliques, gamma):
            pages = Pages().union(*(running[n][0] for n in older), *(cliques[n] for n in newer))
            first = min((running[n][1] for n in older), default=window)
            if newer:
                continued.append((pages, first))
            else:
                finished.append((pages, first, previous))
        running, previous = continued, window
    finished += [(pages, first, previous) for pages, first in running]

    rows = [(sorted(pages), first, last) for pages, first, last in finished]
    spans = pl.DataFrame(rows, {"page": pl.List(pl.UInt32), "since": pl.Int64, "until": pl.Int64}, orient="row")
    members = spans.with_row_index("cluster").explode("page")
    inside = (
        members.lazy()
        .join(edges.lazy(), left_on="page", right_on="one")
        .filter(pl.col("window").is_between("since", "until"))
        .rename({"page": "one"})
        .join(members.lazy(), left_on=["cluster", "other"], right_on=["cluster", "page"], how="semi")
    )
    return Clusters(members.select("cluster", "page"), _each_edge_once(inside.collect()))


def component_clusters(edges: pl.DataFrame) -> Clusters:
    """Connected components, each merged with those of the window before with which it shares an edge."""
    edges = edges.sort("one", "other", "window")
    ends = pl.concat(edges.select(end=pl.col("window") * 2**32 + pl.col(side)) for side in ("one", "other"))["end"]
    nodes = ends.rank("dense") - 1
    component = _components(nodes.head(edges.height), nodes.tail(edges.height)).gather(nodes.head(edges.height))
    edges = edges.with_columns(component=component)
    persists = pl.all_horizontal(pl.col("one", "other").diff() == 0, pl.col("window").diff() <= 1)
    before = edges.select(pl.when(persists).then(pl.col("component").shift()).otherwise("component")).to_series()
    edges = _each_edge_once(edges.with_columns(cluster=_components(component, before).gather(component)))
    members = pl.concat(edges.select("cluster", page=side) for side in ("one", "other")).unique()
    return Clusters(members, edges)


def _merge_groups(older: list[Pages], newer: list[Pages], gamma: float) -> Iterator[tuple[list[int], list[int]]]:
    """The positions of the older and newer clusters that become one, for each cluster that results."""
    holding: dict[int, list[int]] = defaultdict(list)
    for position, pages in enumerate(older):
        for page in pages:
            holding[page].append(position)
    merges = [
        (position, len(older) + number)
        for number, pages in enumerate(newer)
        for position, shared in Counter(position for page in pages for position in holding.get(page, ())).items()
        if shared / (len(pages) + len(older[position]) - shared) >= gamma
    ]
    for group in rustworkx.connected_components(graph_of(len(older) + len(newer), merges)):
        yield [n for n in group if n < len(older)], [n - len(older) for n in group if n >= len(older)]


def _components(one: pl.Series, other: pl.Series) -> pl.Series:
    """The component of each node, from 0 up to the highest that the edges name."""
    graph: rustworkx.PyGraph[None, None] = rustworkx.PyGraph()
    graph.extend_from_edge_list(list(zip(one.to_list(), other.to_list(), strict=True)))
    labels = [0] * len(graph)
    for label, nodes in enumerate(rustworkx.connected_components(graph)):
        for node in nodes:
            labels[node] = label
    return pl.Series(labels, dtype=pl.UInt32)


def _each_edge_once(edges: pl.DataFrame) -> pl.DataFrame:
    return edges.group_by("cluster", "one", "other").agg(pl.max("weight"), pl.min("first_day"), pl.max("last_day"))
