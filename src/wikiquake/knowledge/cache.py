"""Answers kept on disk until they expire. Threads and processes may share the file."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from wikiquake.errors import InputError

FORMAT_VERSION = 1
_DAY = 86_400
LIFETIME_SECONDS = 30 * _DAY
# A breaking story's page gets its item and its types within hours.
EMPTY_LIFETIME_SECONDS = 3600
_LOCK_WAIT_SECONDS = 30


class Cache:
    """Lists of strings, each the answer to a `question` about a key. An empty list says that there is nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(f"{path}: a newer wikiquake wrote this cache. Upgrade, or delete the file.")
            database.execute(
                "CREATE TABLE IF NOT EXISTS answers"
                " (question TEXT, key TEXT, answer BLOB, expires REAL, PRIMARY KEY (question, key)) WITHOUT ROWID"
            )
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            database.execute("DELETE FROM answers WHERE expires <= ?", [time.time()])

    def get(self, question: str, keys: Sequence[str]) -> dict[str, list[str]]:
        with self._transaction() as database:
            rows = database.execute(
                "SELECT key, answer FROM answers"
                " WHERE question = ? AND expires > ? AND key IN (SELECT value FROM json_each(?))",
                [question, time.time(), msgspec.json.encode(keys).decode()],
            )
            return {key: msgspec.json.decode(answer, type=list[str]) for key, answer in rows}

    def put(self, question: str, answers: Mapping[str, list[str]]) -> None:
        now = time.time()
        rows = [
            (question, key, msgspec.json.encode(answer), now + (LIFETIME_SECONDS if answer else EMPTY_LIFETIME_SECONDS))
            for key, answer in answers.items()
        ]
        with self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=_LOCK_WAIT_SECONDS)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise OSError(f"{self._path}: the cache cannot be used ({error}). It is safe to delete.") from error
