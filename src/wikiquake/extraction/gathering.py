"""Sorting the staged pieces into files that each hold one stretch of time.

A dump holds some pages for all time, so every piece has rows for every file. Rows are therefore dealt out by time in
rounds, each task reading one load of pieces, until a stretch is small enough to be one load itself.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise

import polars as pl

from wikiquake._support.locations import Location
from wikiquake._support.progress import Progress
from wikiquake.extraction import storage
from wikiquake.extraction.pieces import STAGED, TIME, Piece, digest, read_pieces, write_piece
from wikiquake.extraction.workers import Runner, Workers
from wikiquake.model.events import EPOCH
from wikiquake.sources.tables.folder_manifest import EDIT_ORDER, SCHEMAS, TABLES, TableFile

LOAD_BYTES = 64 << 20
# More would save rounds, but make the temporary files tiny.
MAX_STRETCHES = 32
# Cuts come from a sample, so stretches are aimed below a load.
_FILL = 0.8
_ORDERS = {
    "edits": EDIT_ORDER,
    "page_days": ("day", "wiki", "title", "page_id"),
    "redirects": ("wiki", "title", "target"),
}


@dataclass(frozen=True, eq=False)
class Sorting:
    folder: Location = field(repr=False)
    table: str
    names: tuple[str, ...]
    cuts: tuple[int, ...]
    """The times at which it divides its rows. With none, it writes a file of the finished table."""


def gather(pieces: Sequence[Piece], folder: Location, workers: Runner, progress: Progress) -> list[TableFile]:
    """Write the three tables. The given pieces are left as they are."""
    if sum(piece.weight for piece in pieces) <= LOAD_BYTES:
        workers = Workers(1)
    stretches = [[piece for piece in pieces if piece.table == table and piece.weight] for table in TABLES]
    files = []
    for table, stretch in zip(TABLES, stretches, strict=True):
        if not stretch:
            # Other tools find the columns in it.
            files.append(TableFile(write_piece(SCHEMAS[table].to_frame(), folder, f"{table}/empty.parquet").name))
    number = 0
    while stretches:
        number += 1
        stretches, finished = _run_round(number, stretches, folder, workers, progress)
        files += map(_table_file, finished)
    return sorted(files, key=lambda file: (file.name.split("/")[0], file.first or EPOCH, file.name))


def run_sorting(task: Sorting) -> dict[int, Piece]:
    """The pieces written, by the number of their stretch."""
    rows, order = read_pieces(task.folder, task.names), _ORDERS[task.table]
    places = rows.select(pl.arg_sort_by(order, maintain_order=True)).to_series()
    times, name = rows.select(TIME[task.table]).to_series().gather(places), digest(task.names, task.cuts)
    if not task.cuts:
        start = "all" if task.table == "redirects" else f"{_time(times[0]):%Y-%m-%dT%H%M%S}"
        return {0: write_piece(rows[places], task.folder, f"{task.table}/{start}-{name}.parquet")}
    ends = pairwise([0, *times.search_sorted(pl.Series(task.cuts), side="left"), rows.height])
    return {
        n: write_piece(rows[places[start:stop]], task.folder, f"{STAGED}/{task.table}/dealt-{name}-{n}.parquet")
        for n, (start, stop) in enumerate(ends)
        if stop > start
    }


def _run_round(
    number: int, stretches: list[list[Piece]], folder: Location, workers: Runner, progress: Progress
) -> tuple[list[list[Piece]], list[Piece]]:
    """The stretches that are left, and the finished files."""
    tasks: dict[Sorting, int] = {}
    for n, stretch in enumerate(stretches):
        cuts = _cuts(stretch)
        tasks |= {Sorting(folder, stretch[0].table, names, cuts): n for names in _loads(stretch)}
    results: dict[Sorting, dict[int, Piece]] = {}

    def finish(task: Sorting, written: dict[int, Piece]) -> None:
        results[task] = written
        if number > 1:
            storage.remove(folder, task.names)
        progress(f"Sorting by time, round {number}", len(results), len(tasks))

    workers.run(run_sorting, list(tasks), finish)
    left: dict[tuple[int, int], list[Piece]] = defaultdict(list)
    finished: list[Piece] = []
    for task, n in tasks.items():
        for part, piece in results[task].items():
            (left[n, part] if task.cuts else finished).append(piece)
    return list(left.values()), finished


def _cuts(stretch: Sequence[Piece]) -> tuple[int, ...]:
    """Times that divide it about evenly, if it needs dividing and is more than one moment."""
    weight = sum(piece.weight for piece in stretch)
    if weight <= LOAD_BYTES:
        return ()
    first, last = min(piece.first for piece in stretch), max(piece.last for piece in stretch)
    if first == last:
        return ()
    files = weight / (LOAD_BYTES * _FILL)
    rounds = math.ceil(math.log(files, MAX_STRETCHES))
    count = math.ceil(files ** (1 / rounds))
    marks = sorted([first, *(mark for piece in stretch for mark in piece.marks)])
    return tuple(sorted({max(first + 1, marks[n * len(marks) // count]) for n in range(1, count)}))


def _loads(stretch: Sequence[Piece]) -> Iterator[tuple[str, ...]]:
    names: list[str] = []
    weight = 0
    for piece in stretch:
        if names and weight + piece.weight > LOAD_BYTES:
            yield tuple(names)
            names, weight = [], 0
        names.append(piece.name)
        weight += piece.weight
    if names:
        yield tuple(names)


def _table_file(piece: Piece) -> TableFile:
    if piece.table == "redirects":
        return TableFile(piece.name)
    return TableFile(piece.name, _time(piece.first), _time(piece.last))


def _time(microseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=microseconds)
