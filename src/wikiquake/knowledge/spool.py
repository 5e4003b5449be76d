"""Removing repeats from more facts than fit in memory."""

import math
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from wikiquake._support.progress import Progress
from wikiquake.knowledge.facts import FACT_SCHEMA

ROWS_IN_MEMORY = 1_000_000
_BUCKETS = 1 << 16
# Small, so that reading one range of buckets passes over nearly all of each file.
_ROW_GROUP = 4096


class Spool:
    """Facts on disk, in files that are each in order of a hash, so that all copies of a fact can be read together."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: list[pl.DataFrame] = []
        self._files: list[Path] = []
        self._rows = self._held_rows = 0

    def add(self, facts: pl.DataFrame) -> None:
        self._held.append(facts)
        self._held_rows += facts.height
        if self._held_rows >= ROWS_IN_MEMORY:
            self._spill()

    def distinct(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """Each fact once, with its last `run`, in portions that keep a relation's and a wiki's facts together."""
        self._spill()
        portions = math.ceil(self._rows / ROWS_IN_MEMORY)
        for portion in range(portions):
            progress("Merging facts", portion, portions)
            low, high = (_BUCKETS * edge // portions for edge in (portion, portion + 1))
            yield (
                pl.scan_parquet(self._files, glob=False)
                .filter(pl.col("bucket") >= low, pl.col("bucket") < high)
                .group_by(FACT_SCHEMA.names())
                .agg(pl.col("run").max())
                .sort("relation", "wiki", "subject")
                .collect()
            )

    def _spill(self) -> None:
        if self._held_rows:
            self._files.append(self._folder / f"spool-{len(self._files)}.parquet")
            facts = pl.concat(self._held).with_columns(bucket=(pl.col("subject").hash() % _BUCKETS).cast(pl.Int32))
            facts.sort("bucket").write_parquet(self._files[-1], compression="lz4", row_group_size=_ROW_GROUP)
        self._rows += self._held_rows
        self._held, self._held_rows = [], 0
