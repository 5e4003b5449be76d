"""Reading a bzip2 file from the middle. Its blocks are independent, but begin at any bit."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import IO

from wikiquake.errors import InputError

_BLOCK_MARK, _END_MARK = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS = 48, 32
_SEARCHED_BYTES = _READ_BYTES = 256 << 10
# Setting up a decoder takes half as long as decoding a block.
_BLOCKS_A_DECODER = 16
# A block holds 900 kB, and no real one grows to twice that.
_MAX_BLOCK_BITS = 16 << 20
# After a stream's last block come its mark, checksum and padding, and the next stream's header.
_BITS_BETWEEN = (*range(80, 88), *range(112, 120))


def blocks(path: Path, offset: int) -> Iterator[tuple[int, bytes]]:
    """The blocks that begin from this byte on: the byte at which each does, and the block as a bzip2 stream."""
    with path.open("rb") as file:
        for start, stop in pairwise(_marks(file, offset)):
            yield start // 8, _as_stream(file, start, stop)


def decompressed(streams: Iterable[bytes]) -> Iterator[bytes]:
    """Compressed data may hold a mark by chance, so an InputError does not prove the file damaged."""
    import indexed_bzip2

    rest = iter(streams)
    while batch := b"".join(islice(rest, _BLOCKS_A_DECODER)):
        try:
            with indexed_bzip2.open(io.BytesIO(batch), parallelization=1) as stream:
                yield from iter(partial(stream.read, _READ_BYTES), b"")
        except (RuntimeError, ValueError, EOFError, OSError) as error:
            raise InputError("a bzip2 block cannot be read.") from error


def _marks(file: IO[bytes], offset: int) -> Iterator[int]:
    """The bit at which each block begins, and at last the file's end."""
    size = file.seek(0, io.SEEK_END)
    for base in range(offset, size, _SEARCHED_BYTES):
        file.seek(base)
        data, found = file.read(_SEARCHED_BYTES + 6), []
        for shift in range(8):
            whole_bytes, at = (_BLOCK_MARK << 8 - shift).to_bytes(7)[1:6], 0
            while (at := data.find(whole_bytes, at + 1)) > 0:
                if _last(int.from_bytes(data[at - 1 : at + 6]) >> 8 - shift, _MARK_BITS) == _BLOCK_MARK:
                    found.append((base + at - 1) * 8 + shift)
        yield from sorted(bit for bit in found if bit // 8 < base + _SEARCHED_BYTES)
    yield size * 8


def _as_stream(file: IO[bytes], start: int, stop: int) -> bytes:
    """A stream of just that block, which has the block's checksum for its own."""
    length = stop - start
    if not _MARK_BITS + _CHECKSUM_BITS <= length <= _MAX_BLOCK_BITS:
        raise InputError(f"there is no bzip2 block at byte {start // 8:,}.")
    file.seek(start // 8)
    bits = _last(int.from_bytes(file.read(-(-stop // 8) - start // 8)) >> -stop % 8, length)
    ending = _last(bits, max(_BITS_BETWEEN))
    extra = next((count for count in _BITS_BETWEEN if _last(ending, count) >> count - _MARK_BITS == _END_MARK), 0)
    checksum = _last(bits >> length - _MARK_BITS - _CHECKSUM_BITS, _CHECKSUM_BITS)
    length += _MARK_BITS + _CHECKSUM_BITS - extra
    bits = bits >> extra << _MARK_BITS + _CHECKSUM_BITS | _END_MARK << _CHECKSUM_BITS | checksum
    return b"BZh9" + (bits << -length % 8).to_bytes(-(-length // 8))


def _last(bits: int, count: int) -> int:
    return bits & (1 << count) - 1
