"""Streaming decompression, chosen by a file's first bytes rather than its name."""

import gzip
import io
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Any

from wikiquake._support.locations import Location, first_bytes, local_copy
from wikiquake.errors import InputError

SUFFIXES = (".gz", ".bz2", ".xz", ".lzma", ".zst", ".zip", ".7z")
_DAMAGED = (
    "the compressed data is truncated or damaged; reading stopped at byte {:,} of {:,}. Download or copy it again."
)
# The 48 bits that end a bzip2 stream, before a 32-bit checksum and up to 7 bits of padding.
_BZIP2_END = f"{0x177245385090:048b}"

_Opener = Callable[[IO[bytes]], AbstractContextManager[Any]]


@contextmanager
def open_decompressed(source: "Location | bytes", threads: int | None = None) -> Iterator[IO[bytes]]:
    """The content of a file, compressed or not, as a stream. Damage raises InputError when it is reached.

    Each call downloads a URL whole: see `local_copy`.
    """
    with io.BytesIO(source) if isinstance(source, bytes) else _open_file(source) as raw:
        opener = _opener(raw.read(8))
        raw.seek(0)
        if opener is None:
            yield raw
            return
        try:
            with _open_bzip2(raw, threads) if opener is _open_bzip2 else opener(raw) as stream:
                yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            # The system's errors, such as a full disk in the caller's block, have a number; a decoder's have none.
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(_DAMAGED.format(min(raw.tell(), size := raw.seek(0, io.SEEK_END)), size)) from error


def is_compressed(file: Location) -> bool:
    return _opener(first_bytes(file, 8)) is not None


def is_bzip2(file: Location) -> bool:
    return _opener(first_bytes(file, 8)) is _open_bzip2


@contextmanager
def _open_file(file: Location) -> Iterator[IO[bytes]]:
    with local_copy(file) as path, path.open("rb") as raw:
        yield raw


def _opener(start: bytes) -> _Opener | None:
    return next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)


@contextmanager
def _open_bzip2(raw: IO[bytes], threads: int | None = None) -> Iterator[IO[bytes]]:
    import indexed_bzip2

    # Checking the end first refuses an unfinished download at once, not after minutes of reading.
    raw.seek(max(0, raw.seek(0, io.SEEK_END) - 11))
    if _BZIP2_END not in f"{int.from_bytes(raw.read()):088b}":
        raise EOFError
    raw.seek(0)
    try:
        with indexed_bzip2.open(raw, parallelization=threads or os.cpu_count() or 1) as stream:
            yield stream
    except (RuntimeError, ValueError) as error:
        if type(error) not in (RuntimeError, ValueError):
            raise
        raise EOFError from error


@contextmanager
def _open_zstd(raw: IO[bytes]) -> Iterator[Any]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.open(raw) as stream:
            yield stream
    except zstd.ZstdError as error:
        raise EOFError from error


@contextmanager
def _open_zip(raw: IO[bytes]) -> Iterator[IO[bytes]]:
    import zipfile

    try:
        with zipfile.ZipFile(raw) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "/." not in f"/{name}"]
            if "[Content_Types].xml" in names or "mimetype" in names:
                raise InputError("this is a spreadsheet or a document. Save it as CSV.")
            if len(names) != 1:
                raise InputError(f"the archive holds {len(names)} files, not one. Unpack it and give the folder.")
            with archive.open(names[0]) as stream:
                yield stream
    except zipfile.BadZipFile as error:
        raise EOFError from error
    except RuntimeError as error:
        raise InputError(f"the archive cannot be opened ({error}). Unpack it first.") from error


def _open_7z(raw: IO[bytes]) -> AbstractContextManager[Any]:
    from wikiquake.sources.files.sevenzip import open_7z

    return open_7z(raw)


_OPENERS: dict[bytes, _Opener] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": _open_bzip2,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x5d\x00\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    b"PK\x03\x04": _open_zip,
    b"7z\xbc\xaf": _open_7z,
}
