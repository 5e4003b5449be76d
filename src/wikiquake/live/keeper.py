"""Noticing that a store's file was deleted or replaced under a watch, and saving what it held."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from wikiquake.live.store import Store


class StoreGoneError(OSError):
    pass


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_dev, found.st_ino


class Keeper:
    """Holds the store open for as long as the watch runs, because an open file can be read after it is deleted."""

    def __init__(self, path: Path) -> None:
        self.store, self._path = Store(path, write=True), path.resolve()
        self._sidecars = [Path(f"{self._path}-{suffix}") for suffix in ("wal", "shm")]
        self._held = {file: found for file in (self._path, *self._sidecars) if (found := _identity(file))}

    @property
    def is_intact(self) -> bool:
        return all(_identity(file) == held for file, held in self._held.items())

    def check(self) -> None:
        if not self.is_intact:
            raise StoreGoneError(f"{self._path} was deleted or replaced")

    def rescue(self) -> Path | None:
        """Write the store back. If another file has its place, return the name that it got instead."""
        path = self._path
        copy = path.with_name(f"{path.stem}-rescued-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}{path.suffix}")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(copy)) as target:
                self.store.sql.backup(target)
        except sqlite3.Error:
            copy.unlink(missing_ok=True)
            raise
        is_replaced = _identity(path) not in (None, self._held[path])
        for file in self._sidecars:
            # SQLite would apply our write-ahead log to whatever file has the name.
            if not is_replaced or _identity(file) == self._held.get(file):
                file.unlink(missing_ok=True)
        self.close()
        if is_replaced:
            return copy
        copy.replace(path)
        return None

    def close(self) -> None:
        self.store.close()
