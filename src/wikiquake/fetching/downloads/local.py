"""One file's place on disk: its bytes so far, and a receipt that spares checking it twice."""

import bz2
import hashlib
import os
import re
from http import HTTPStatus
from pathlib import Path

import httpx
import msgspec

from wikiquake._support.files import atomic_write
from wikiquake.errors import InputError
from wikiquake.fetching.downloads.catalogue import Published
from wikiquake.fetching.downloads.server import DownloadError, RetryableError, Server
from wikiquake.sources.files.folders import DOWNLOAD_FOLDER
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.mediawiki_history import check_layout

FORMAT = 1
_HASHED_AT_ONCE = 1 << 22
# Enough to hold the first block of bzip2, and the longest first line that is looked at.
_START_BYTES = 1 << 20


class _Versioned(msgspec.Struct):
    format: int


class _Receipt(_Versioned):
    """Which content the bytes on disk are of, and once they have been verified, the file's size and time."""

    sha256: str | None
    server_stamp: str = ""
    verified: tuple[int, int] | None = None


class LocalCopy:
    """A file gets its own name only when it is whole and verified."""

    def __init__(self, published: Published, folder: Path) -> None:
        self.published, self.path = published, folder / published.name
        self._part = folder / DOWNLOAD_FOLDER / f"{published.name}.part"
        self._receipt_file = self._part.with_suffix(".json")
        self._exact_size = published.size.bytes if published.size.is_exact else None
        earlier = self._earlier_receipt()
        is_outdated = earlier is not None and earlier.sha256 != published.sha256
        self._receipt = earlier if earlier and not is_outdated else _Receipt(FORMAT, published.sha256)
        self._held = self._part.stat().st_size if self._receipt is earlier and self._part.is_file() else 0
        fits = self.path.is_file() and self._exact_size in (None, self.path.stat().st_size)
        self.is_verified = fits and self._receipt.verified == _fingerprint(self.path)
        # A file that was copied here, or touched since, is checked rather than downloaded.
        can_be_checked = published.sha256 is not None or published.size.is_exact
        self._may_be_whole = fits and can_be_checked and not is_outdated and not self._held

    @property
    def bytes_left(self) -> int:
        return 0 if self.is_verified or self._may_be_whole else max(self.published.size.bytes - self._held, 0)

    def complete(self, server: Server) -> None:
        if not (self._may_be_whole and self._fault(self.path, server) is None):
            self._may_be_whole = False
            self._download(server)
        self._receipt.verified = _fingerprint(self.path)
        self._save_receipt()
        self.is_verified = True

    def check_start(self, path: Path) -> None:
        """Refuse a mediawiki_history file whose first line shows that it could not be read. Damage is found later."""
        if not self.published.name.endswith(".tsv.bz2"):
            return
        try:
            with bz2.open(path) as rows:
                line = rows.readline(_START_BYTES)
        except (OSError, EOFError):
            return
        if line.endswith(b"\n") and b"\t" in line:
            with naming_input(self.published.name):
                check_layout(line.count(b"\t") + 1)

    def _download(self, server: Server) -> None:
        """Twice if need be, since the fault may lie in bytes from an earlier run."""
        for _ in range(2):
            server.persist(self.published.path, lambda: self._receive(server), lambda: self._held)
            if (fault := self._fault(self._part, server)) is None:
                self._part.replace(self.path)
                return
            self._part.unlink()
            self._held = 0
        raise DownloadError(
            f"{server.url}/{self.published.path} {fault}, even when downloaded afresh. "
            "Run again later, or try another --dumps-url."
        )

    def _receive(self, server: Server) -> None:
        # Asking for the last byte again keeps the range valid when nothing is missing.
        offset, too_far = max(self._held - 1, 0), HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        with server.request("GET", self.published.path, offset, also=too_far) as response:
            start, total = _extent(response)
            stamp = f"{response.headers.get('Last-Modified') or response.headers.get('ETag')}, {total} bytes"
            # With a checksum to judge by, another mirror's bytes will do.
            is_same_file = self.published.sha256 or stamp == self._receipt.server_stamp
            if start != 0 and not (start == offset and is_same_file):
                self._held = 0
                raise RetryableError("did not continue the same file")
            with self._part.open("ab") as file:
                self._held = file.truncate(start)
                self._receipt.server_stamp, self._receipt.verified = stamp, None
                self._save_receipt()
                is_checked = False
                for chunk in response.iter_raw():
                    server.check_running()
                    self._held += file.write(chunk)
                    file.flush()
                    if not is_checked and self._held >= min(_START_BYTES, total or _START_BYTES):
                        self.check_start(self._part)
                        is_checked = True
                    if self._exact_size is not None and self._held > self._exact_size:
                        return
                os.fsync(file.fileno())
        if self._held < (total or self._exact_size or 0):
            raise RetryableError("sent only part of the file")

    def _fault(self, path: Path, server: Server) -> str | None:
        if self.published.sha256 is None:
            return None if self._exact_size in (None, path.stat().st_size) else "does not have its listed size"
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(_HASHED_AT_ONCE):
                digest.update(block)
                server.check_running()
        return None if digest.hexdigest() == self.published.sha256 else "does not match its published SHA-256"

    def _earlier_receipt(self) -> _Receipt | None:
        try:
            stored = self._receipt_file.read_bytes()
            if msgspec.json.decode(stored, type=_Versioned).format > FORMAT:
                raise InputError("a newer wikiquake wrote this. Upgrade, or give another --downloads.")
            return msgspec.json.decode(stored, type=_Receipt)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def _save_receipt(self) -> None:
        with atomic_write(self._receipt_file) as file:
            file.write(msgspec.json.encode(self._receipt))


def _fingerprint(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _extent(response: httpx.Response) -> tuple[int | None, int | None]:
    """Where in the file the body starts, and the size of the whole file, as far as the server says."""
    if response.status_code == HTTPStatus.OK:
        length = response.headers.get("Content-Length")
        return 0, int(length) if length else None
    found = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", response.headers.get("Content-Range", ""))
    return (int(found[1]), int(found[2])) if found else (None, None)
