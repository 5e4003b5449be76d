"""Cutting a bzip2 dump between pages, so that no process decompresses or skims what another reads."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from wikiquake.errors import InputError
from wikiquake.sources.dump.scanner import first_page
from wikiquake.sources.files.bzip2_blocks import blocks, decompressed

_SEARCHED_BLOCKS = 4


class Cut(NamedTuple):
    """Where a page seems to begin. If it does not, the part before is not well-formed."""

    block: int
    offset: int
    page_id: int


def find_cuts(path: Path, parts: int) -> list[Cut]:
    """For that many parts of about equal size, or fewer where the pages are long."""
    cuts, size = set(), path.stat().st_size
    with suppress(InputError):
        for part in range(1, parts):
            for block, stream in islice(blocks(path, size * part // parts), _SEARCHED_BLOCKS):
                if page := first_page(_content(stream)):
                    cuts.add(Cut(block, *page))
                    break
    return sorted(cuts)


@contextmanager
def open_part(path: Path, start: Cut | None, stop: Cut | None) -> Iterator[io.BufferedReader]:
    """The pages between two cuts, as a dump of their own."""
    with closing(_part(path, start, stop)) as pieces:
        yield io.BufferedReader(_Joined(pieces))


def _part(path: Path, start: Cut | None, stop: Cut | None) -> Generator[bytes, None, None]:
    streams = takewhile(lambda block: not stop or block[0] < stop.block, blocks(path, start.block if start else 0))
    if start:
        header, page, _ = _block_at(path, 0).partition(b"<page>")
        if not page:
            raise InputError("the first page is not in the first block.")
        yield header + _content(next(streams)[1])[start.offset :]
    yield from decompressed(stream for _, stream in streams)
    if stop:
        yield _block_at(path, stop.block)[: stop.offset] + b"</mediawiki>"


def _block_at(path: Path, offset: int) -> bytes:
    return b"".join(_content(stream) for _, stream in islice(blocks(path, offset), 1))


def _content(stream: bytes) -> bytes:
    return b"".join(decompressed([stream]))


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._left = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._left or memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(piece))
        buffer[:count], self._left = piece[:count], piece[count:]
        return count
