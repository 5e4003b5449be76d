"""Lookups in an index: one Parquet file of facts, described in its own metadata."""

from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import msgspec
import polars as pl

from wikiquake.errors import InputError
from wikiquake.knowledge.facts import Relation
from wikiquake.knowledge.hierarchy import Hierarchy, distinct
from wikiquake.knowledge.places import default_index
from wikiquake.knowledge.protocol import Knowledge

FORMAT_VERSION = 1
METADATA_KEY = "wikiquake.knowledge"


class _Versioned(msgspec.Struct):
    version: int


class Contents(_Versioned):
    runs: int
    """How many builds went into the file. Each fact has the number of the last that stated it, as `run`."""
    sources: list[str]


def open_index(path: Path | None = None) -> Knowledge | None:
    """The index at `path` or in the default place. None if no path is given and there is none in that place."""
    if path is None and not default_index().exists():
        return None
    return Index(path or default_index())


class Index(Hierarchy):
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: there is no index here. Build one with `wikiquake index`.")
        self._path = path
        self.contents = _read_contents(path)
        self.name = f"index of {', '.join(self.contents.sources)}"
        # Held open, so that a build that replaces the file does not change the answers half way.
        self._file: BinaryIO = path.open("rb")

    def items(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        return self._pages(wiki, distinct(titles)).select("title", "item").unique().sort("title")

    def redirects(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        redirects = self._find("redirect", "subject", distinct(titles), wiki)
        targets = self._find("page", "object", redirects["object"].unique(), wiki)
        return (
            redirects.join(targets.select("object", target="subject"), on="object")
            .filter(pl.col("subject") != pl.col("target"))
            .sort("subject", "run", "target", descending=[False, True, False])
            .unique("subject", keep="first", maintain_order=True)
            .select(title="subject", target="target")
        )

    def scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self._file)

    def _pages(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """Each `title` with its `item`, and each `node` that a source gives the title."""
        pages = self._find("page", "subject", titles, wiki).select("run", title="subject", node="object")
        same = self._find("same", "subject", pages["node"].unique()).select(node="subject", item="object")
        pages = pages.join(same, on="node", how="left").with_columns(item=pl.coalesce("item", "node"))
        disputed = pages["title"].is_duplicated()
        # Wikidata's own word comes first, then a Wikidata id by way of YAGO, then the latest build.
        order = [pl.col("node").str.contains(":"), pl.col("item").str.contains(":"), -pl.col("run"), pl.col("item")]
        settled = pages.filter(disputed).sort(order).with_columns(best=pl.col("item").first().over("title"))
        agrees = (pl.col("item") == pl.col("best")) | pl.col("item").str.contains(":")
        settled = settled.filter(agrees).with_columns(item="best").drop("best")
        return pl.concat([pages.filter(~disputed), settled])

    def _nodes(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        pages = self._pages(wiki, titles).select("title", "node", "item")
        aliases = self._find("same", "object", pages["item"].unique()).select(item="object", node="subject")
        others = pl.concat(
            [
                pages.filter(pl.col("item") != pl.col("node")).select("title", node="item"),
                pages.select("title", "item").join(aliases, on="item").select("title", "node"),
            ]
        )
        return pl.concat([pages.drop("item"), others.unique().join(pages, on=["title", "node"], how="anti")])

    def _types(self, nodes: pl.Series) -> pl.DataFrame:
        return self._find("type", "subject", nodes).select(node="subject", parent="object")

    def _parents(self, classes: pl.Series) -> pl.DataFrame:
        return self._subclasses.join(classes.to_frame("node"), on="node", how="semi")

    def _roots(self) -> pl.DataFrame:
        """YAGO 4.5 renames Wikidata's classes, and says which each one was."""
        roots = super()._roots()
        aliases = self._find("same", "object", roots["node"].unique())
        renamed = roots.join(aliases, left_on="node", right_on="object").with_columns(node="subject")
        return pl.concat([roots, renamed.select(roots.columns)])

    @cached_property
    def _subclasses(self) -> pl.DataFrame:
        return self._collect(self.scan().filter(relation="subclass").select(node="subject", parent="object"))

    def _find(self, relation: Relation, column: str, values: pl.Series, wiki: str | None = None) -> pl.DataFrame:
        facts = self.scan().filter(relation=relation)
        if wiki is not None:
            facts = facts.filter(wiki=wiki)
        return self._collect(
            facts.select("subject", "object", "run").join(values.to_frame(column).lazy(), on=column, how="semi")
        )

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect(engine="streaming")
        except pl.exceptions.ComputeError as error:
            raise InputError(f"{self._path}: the index is damaged. Delete it and build it again.") from error

    def __exit__(self, *_: object) -> None:
        self._file.close()


def _read_contents(path: Path) -> Contents:
    try:
        with path.open("rb") as file:
            stored = pl.read_parquet_metadata(file)[METADATA_KEY]
        if msgspec.json.decode(stored, type=_Versioned).version > FORMAT_VERSION:
            raise InputError(f"{path}: a newer wikiquake wrote this index. Upgrade, or use another file.")
        return msgspec.json.decode(stored, type=Contents)
    except (KeyError, msgspec.DecodeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{path}: this is not an index, or it is damaged. Use another file, written by `wikiquake index`."
        ) from error
