"""The one file in a 7z archive as a stream. py7zr itself only pushes data, in blocks of 128 MB."""

import io
import struct
from typing import IO, Any

import py7zr
from py7zr.exceptions import ArchiveError, PasswordRequired, UnsupportedCompressionMethodError

from wikiquake.errors import InputError

_BLOCK_BYTES = 1 << 20


def open_7z(raw: IO[bytes]) -> IO[bytes]:
    """Damage raises EOFError."""
    try:
        return io.BufferedReader(_Member(raw))
    except (PasswordRequired, UnsupportedCompressionMethodError) as error:
        raise InputError("the archive is encrypted or uses an unusual method. Unpack it first.") from error
    except (ArchiveError, struct.error) as error:
        raise EOFError from error


class _Member(io.RawIOBase):
    def __init__(self, raw: IO[bytes]) -> None:
        archive = py7zr.SevenZipFile(raw)
        files = [file for file in archive.files if not file.emptystream]
        if len(files) != 1:
            raise InputError(f"the archive holds {len(files)} files, not one. Unpack it and give the folder.")
        packing = archive.header.main_streams.packinfo
        self._raw, self._left, self._checksum = raw, files[0].uncompressed, files[0].crc32
        self._decoder = files[0].folder.get_decompressor(sum(packing.packsizes))
        raw.seek(archive.afterheader + packing.packpos)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._left, _BLOCK_BYTES)
        if not wanted:
            return 0
        # The decoder takes input at every call, needed or not, so it gets some only once it has run dry.
        data = self._decoder.decompress(io.BytesIO(), wanted)
        while not data:
            position = self._raw.tell()
            data = self._decoder.decompress(self._raw, wanted)
            if not data and self._raw.tell() == position:
                raise EOFError
        self._left -= len(data)
        if not self._left and self._checksum not in (None, self._decoder.digest):
            raise EOFError
        buffer[: len(data)] = data
        return len(data)
