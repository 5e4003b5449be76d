"""Parquet files of a table's rows, each described well enough to plan a sort without opening it."""

import hashlib
import zlib
from collections.abc import Sequence

import polars as pl
from msgspec import Struct

from wikiquake._support.locations import Location, shown
from wikiquake.errors import InputError
from wikiquake.extraction import storage
from wikiquake.model.history import History
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.extracted import scan_files
from wikiquake.sources.tables.folder_manifest import FORMAT, FORMAT_VERSION, TABLES

STAGED = ".staged"
TIME = {
    "edits": pl.col("timestamp").dt.epoch("us"),
    "page_days": pl.col("day").dt.epoch("us"),
    "redirects": pl.repeat(0, pl.len(), dtype=pl.Int64),
}
MARK_BYTES = 512 << 10
# About three hours of English Wikipedia, which is the least that a reader of a period has to decode.
_ROW_GROUP_ROWS = 16_384
_ROW_BYTES, _LIST_ITEM_BYTES = 200, 40


class Piece(Struct, frozen=True, array_like=True, gc=False):
    name: str
    """Its path from the output folder."""
    weight: int
    """About how many bytes its rows take in memory."""
    first: int
    last: int
    marks: tuple[int, ...]
    """The time of one row in every MARK_BYTES. Times are microseconds since 1970."""

    @property
    def table(self) -> str:
        return self.name.split("/")[-2]


def digest(*parts: object) -> str:
    """For naming files after what went into them, so that work done twice writes the same files."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def stage(batch: History, folder: Location, name: str, *, even_empty: bool = False) -> list[Piece]:
    pieces = []
    for table in TABLES:
        rows = getattr(batch, table)
        if rows.height or even_empty:
            pieces.append(write_piece(rows, folder, f"{STAGED}/{table}/{name}.parquet"))
    return pieces


def write_piece(rows: pl.DataFrame, folder: Location, name: str) -> Piece:
    metadata = {FORMAT: str(FORMAT_VERSION)}
    storage.write(folder / name, lambda to: rows.write_parquet(to, row_group_size=_ROW_GROUP_ROWS, metadata=metadata))
    return _describe(rows, name)


def existing_piece(folder: Location, name: str) -> Piece:
    return _describe(read_pieces(folder, [name]), name)


def read_pieces(folder: Location, names: Sequence[str]) -> pl.DataFrame:
    with naming_input(shown(folder / STAGED)):
        try:
            return scan_files([folder / name for name in names], names[0].split("/")[-2]).collect()
        except pl.exceptions.PolarsError as error:
            raise InputError("a file here is damaged. Delete this folder and run again.") from error


def _describe(rows: pl.DataFrame, name: str) -> Piece:
    if rows.is_empty():
        return Piece(name, 0, 0, 0, ())
    texts, lists = pl.col(pl.String).str.len_bytes(), pl.selectors.list().list.len() * _LIST_ITEM_BYTES
    weight = pl.sum_horizontal(texts, lists).cast(pl.Int64) + _ROW_BYTES
    times, weights = rows.select(time=TIME[name.split("/")[-2]], weight=weight).sort("time")
    running = weights.cum_sum()
    # Pieces start at different offsets, or else all would mark the same quantiles and small ones none.
    offset = zlib.crc32(name.encode()) % MARK_BYTES
    places = running.search_sorted(pl.Series(range(offset, running[-1], MARK_BYTES), dtype=pl.Int64))
    return Piece(name, running[-1], times[0], times[-1], tuple(times.gather(places)))
