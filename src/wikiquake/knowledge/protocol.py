"""What every source of knowledge answers."""

from typing import Literal, Protocol, Self

import polars as pl

EntityClass = Literal["person", "location", "group", "artifact"]
"""The classes of Dataset A in Tran et al., section 6.1."""

ANCESTOR_LEVELS = 3
"""Tran et al., section 6.2: higher classes are too abstract to tell entities apart."""


class Knowledge(Protocol):
    """Bulk lookups of normalised titles. Each gives one row for each distinct title it knows, sorted by title."""

    name: str

    def items(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """`title` and `item`: the Wikidata id or, failing that, a YAGO name that the languages share."""

    def classes(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """`title`, `entity_class` and `category`. Either of the last two may be null."""

    def ancestors(self, wiki: str, titles: pl.Series, levels: int = ANCESTOR_LEVELS) -> pl.DataFrame:
        """`title` and `ancestors`: a sorted list, perhaps empty, of the classes at most `levels` edges above it."""

    def redirects(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """`title` and `target`, for the titles that are known to be redirects."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...
