"""One input file, and what a reader makes of it."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from wikiquake._support.ahead import ahead
from wikiquake._support.locations import Location
from wikiquake._support.progress import Progress
from wikiquake.errors import InputError
from wikiquake.sources.files.compression import is_compressed, open_decompressed

HEAD_BYTES = 1 << 16
# Above the Action API's 12 MiB cap on a reply, with room for escapes.
MAX_LINE_BYTES = 64 << 20
_BLOCK_BYTES = 16 << 20
_CACHED_BYTES = 1 << 20


@dataclass
class InputFile:
    name: str
    content: "Location | bytes"
    """A pipe can be read only once, so a short one's bytes are held."""
    encoding: str
    progress: Progress

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @cached_property
    def head(self) -> bytes:
        """The first decompressed bytes, which tell the format."""
        with open_decompressed(self.content) as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        text = self._decoded_head.removeprefix("\ufeff")
        if "\0" in text[:100]:
            raise UnicodeError
        return re.sub(r"\r\n?", "\n", text)

    @contextmanager
    def open_text(self) -> Iterator[IO[bytes]]:
        """The decompressed text as UTF-8 without a byte-order mark. Lines that end in a bare CR get line feeds."""
        with open_decompressed(self.content) as stream:
            newline = None if re.match(r"[^\r\n]*\r+[^\r\n]", self._decoded_head) else ""
            if newline is None or codecs.lookup(self.encoding).name != "utf-8":
                stream = io.BufferedReader(_AsUtf8(io.TextIOWrapper(stream, self.encoding, newline=newline)))
            stream.read(len(codecs.BOM_UTF8) * self._decoded_head.startswith("\ufeff"))
            yield stream

    def seekable(self) -> Path | bytes:
        """All of the content for Polars: the path itself where it can map the file."""
        if isinstance(self.content, Path) and not is_compressed(self.content):
            return self.content
        with open_decompressed(self.content) as stream:
            return stream.read()

    def line_blocks(self) -> Generator[tuple[int, bytes], None, None]:
        """The text in blocks of whole lines, each with the number of its first line."""
        line, done = 1, 0
        total = None if isinstance(self.content, bytes) or is_compressed(self.content) else self.size
        with ahead(self._counted_blocks()) as blocks:
            for block, breaks in blocks:
                yield line, block
                line, done = line + breaks, done + len(block)
                self.progress(f"Reading {self.name}, at line {line - 1:,}", done, total)

    def _counted_blocks(self) -> Iterator[tuple[bytes, int]]:
        with self.open_text() as stream:
            while block := stream.read(_BLOCK_BYTES):
                rest = stream.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise line_too_long()
                block = b"".join((block, rest))  # Unlike +, it lets other threads run.
                yield block, count_byte(block, b"\n")

    @property
    def _decoded_head(self) -> str:
        return codecs.getincrementaldecoder(self.encoding)().decode(self.head)


class _AsUtf8(io.RawIOBase):
    def __init__(self, text: IO[str]) -> None:
        self._text, self._left = text, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        text = self._left or self._text.read(HEAD_BYTES).encode()
        data, self._left = text[: len(buffer)], text[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def line_too_long() -> InputError:
    return InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB. Write one record a line.")


def count_byte(text: bytes, byte: bytes) -> int:
    """Several times faster than `bytes.count`, and other threads can run meanwhile."""
    import numpy as np  # Reading a dump needs it nowhere else.

    values = np.frombuffer(text, np.uint8)
    pieces = (values[start : start + _CACHED_BYTES] for start in range(0, len(values), _CACHED_BYTES))
    return sum(int(np.count_nonzero(piece == byte[0])) for piece in pieces)
