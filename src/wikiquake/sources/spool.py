"""Sorting more edits than memory holds, through one temporary file that has no name and so outlives nothing."""

import io
import weakref
from collections.abc import Iterator
from datetime import datetime
from tempfile import SpooledTemporaryFile, gettempdir
from typing import NamedTuple

import polars as pl

from wikiquake._support.progress import Progress
from wikiquake.model.edits import KNOWN_AT, known_at

_RUN_ROWS = 1_000_000
# Reading back holds one piece of each run.
_PIECE_ROWS = 10_000
_BYTES_IN_MEMORY = 200 << 20


class _Piece(NamedTuple):
    first: datetime
    offset: int
    length: int


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._run: list[pl.DataFrame] = []
        self._rows = 0
        self._pieces: list[_Piece] = []

    def add(self, edits: pl.DataFrame) -> None:
        self._run.append(edits)
        self._rows += edits.height
        if self._rows >= _RUN_ROWS:
            self._write_run()

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """The edits, in batches in order of their earliest edit."""
        if not self._pieces and self._run:
            yield pl.concat(self._run)
            return
        self._write_run()
        for done, piece in enumerate(sorted(self._pieces)):
            progress("Reading the sorted edits", done, len(self._pieces))
            self._file.seek(piece.offset)
            yield pl.read_ipc(self._file.read(piece.length))

    def _write_run(self) -> None:
        run, self._run, self._rows = self._run, [], 0
        for edits in pl.concat(run).sort(KNOWN_AT).iter_slices(_PIECE_ROWS) if run else ():
            edits.write_ipc(buffer := io.BytesIO(), compression="lz4")
            try:
                offset = self._file.seek(0, io.SEEK_END)
                self._pieces.append(_Piece(known_at(edits)[0], offset, self._file.write(buffer.getbuffer())))
            except OSError as error:
                raise OSError(f"sorting the edits in {gettempdir()}: {error}. Set TMPDIR to another place.") from error
