"""Classes and ancestors, from any source that can give a page's types and a class's parents."""

import tomllib
from abc import ABC, abstractmethod
from functools import cache
from importlib.resources import files
from typing import Self

import polars as pl

from wikiquake.errors import InputError
from wikiquake.knowledge.protocol import ANCESTOR_LEVELS

_NO_CLASS = "none"


class Hierarchy(ABC):
    name: str

    @abstractmethod
    def _nodes(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """Every `node` that each of these distinct titles is about, beside its `title`."""

    @abstractmethod
    def _types(self, nodes: pl.Series) -> pl.DataFrame:
        """Each `node` with each class it belongs to, as `parent`."""

    @abstractmethod
    def _parents(self, classes: pl.Series) -> pl.DataFrame:
        """Each `node` with each class directly above it, as `parent`."""

    def _roots(self) -> pl.DataFrame:
        return _roots()

    def classes(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """Each of a page's types votes for the label of its nearest root."""
        pages, nodes = self._numbered(wiki, titles)
        types = nodes.join(self._types(nodes["node"].unique()), on="node").select("page", node="parent")
        roots = self._roots()
        edges = self._edges_above(types["node"].unique(), roots.filter(aspect="entity_class")["node"])
        for aspect in ("entity_class", "category"):
            votes = types.join(_nearest_roots(edges, roots.filter(aspect=aspect)), on="node")
            tally = votes.group_by("page", "rank").len().sort("len", "rank", descending=[True, False])
            labels = dict(roots.filter(aspect=aspect).select("rank", "label").iter_rows())
            label = pl.col("rank").replace_strict(labels, return_dtype=pl.String).alias(aspect)
            winners = tally.unique("page", keep="first").select("page", label)
            pages = pages.join(winners, on="page", how="left", maintain_order="left")
        return pages.select(
            "title",
            pl.when(pl.col("entity_class") != _NO_CLASS).then("entity_class"),
            # The ontologies make a country a political organisation, but its news can be of any kind.
            pl.when(pl.col("entity_class").ne_missing("location")).then("category"),
        )

    def ancestors(self, wiki: str, titles: pl.Series, levels: int = ANCESTOR_LEVELS) -> pl.DataFrame:
        if levels < 1:
            raise InputError(f"the levels of ancestors must be 1 or more, not {levels}.")
        pages, nodes = self._numbered(wiki, titles)
        own = nodes["node"].unique()
        first = nodes.join(pl.concat([self._types(own), self._parents(own)]), on="node").drop("node")
        # Pages share few types, so the climb is made once for each type rather than for each page.
        reached = frontier = first.select("parent", ancestor="parent").unique()
        for _ in range(levels - 1):
            edges = self._parents(frontier["ancestor"].unique()).select(ancestor="node", above="parent")
            frontier = frontier.join(edges, on="ancestor").select("parent", ancestor="above").unique()
            frontier = frontier.join(reached, on=["parent", "ancestor"], how="anti")
            if frontier.is_empty():
                break
            reached = pl.concat([reached, frontier])
        # Tens of millions of pairs are grouped and sorted as small numbers, and spelled out last.
        names = reached["ancestor"].unique().sort()
        above = reached.select("parent", pl.col("ancestor").cast(pl.Enum(names))).group_by("parent").agg("ancestor")
        merged = pl.col("ancestor").list.explode(keep_nulls=False, empty_as_null=False)
        bags = first.join(above, on="parent").group_by("page").agg(ancestors=merged)
        spelled = pl.col("ancestors").list.unique().list.sort().cast(pl.List(pl.String)).fill_null([])
        return pages.join(bags, on="page", how="left", maintain_order="left").select("title", spelled)

    def _numbered(self, wiki: str, titles: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The known titles in order, each with a number, `page`, which is quicker to group by; and their nodes."""
        nodes = self._nodes(wiki, distinct(titles)).sort("title").with_columns(page=pl.col("title").rle_id())
        return nodes.filter(pl.col("page").is_first_distinct()).drop("node"), nodes.drop("title")

    def _edges_above(self, classes: pl.Series, tops: pl.Series) -> pl.DataFrame:
        """Every subclass edge above `classes`, as far as `tops`. No class is visited twice, so cycles end."""
        seen, edges = tops, [self._parents(classes.clear())]
        while len(classes := classes.filter(~classes.is_in(seen.implode()))):
            seen = pl.concat([seen, classes])
            edges.append(self._parents(classes))
            classes = edges[-1]["parent"].unique()
        return pl.concat(edges)

    def __enter__(self) -> Self:
        return self


def distinct(titles: pl.Series) -> pl.Series:
    return titles.cast(pl.String).drop_nulls().unique().alias("title")


def _nearest_roots(edges: pl.DataFrame, roots: pl.DataFrame) -> pl.DataFrame:
    """Each `node` with the `rank` of the label of the root nearest above it."""
    labelled = frontier = roots.group_by("node").agg(pl.col("rank").min())
    while frontier.height:
        edges = edges.join(frontier, on="node", how="anti")
        frontier = edges.join(frontier, left_on="parent", right_on="node").group_by("node").agg(pl.col("rank").min())
        labelled = pl.concat([labelled, frontier])
    return labelled


@cache
def _roots() -> pl.DataFrame:
    aspects = tomllib.loads(files(__package__).joinpath("roots.toml").read_text(encoding="utf-8"))
    rows = [
        (aspect, label, rank, node)
        for aspect, labels in aspects.items()
        for rank, (label, nodes) in enumerate(labels.items())
        for node in nodes
    ]
    return pl.DataFrame(rows, schema=["aspect", "label", "rank", "node"], orient="row")
