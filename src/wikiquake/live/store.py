"""The SQLite file that holds a watch's edits, events, position and pending alerts. schema.sql has its tables."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from wikiquake._support.files import alone, check_writable, sqlite_address
from wikiquake.errors import InputError
from wikiquake.model.filters.search import stored_search_text
from wikiquake.sources.tables.store_log import (
    ADDED_IN_FORMAT_2,
    STORE_APPLICATION_ID,
    STORE_FORMAT_VERSION,
    check_store,
    format_of,
)

_BUSY_SECONDS = 30
_WAL_BYTES_KEPT = 32 << 20
_TO_FORMAT_2 = (
    "ALTER TABLE threads RENAME TO threads_1",
    "ALTER TABLE alerts ADD COLUMN route TEXT NOT NULL DEFAULT ''",
    "DROP TRIGGER count_new_event",
    "DROP TRIGGER count_merge",
    *(f"DROP INDEX events_by_{order}" for order in ("rise", "score", "detected_at")),
    "UPDATE events SET titles = search_text(body)",
)
_REMADE_IN_FORMAT_2 = r"CREATE TRIGGER.*?END;|CREATE (?:INDEX events_by_(?:rise|score|detected_at)|TABLE threads) .*?;"
_THREADS_TO_DEFAULT_ROUTE = (
    """INSERT INTO threads (event, route, thread, told_until, turns, silent, editors)
    SELECT event, '', thread, told_until, turns, silent, editors FROM threads_1""",
    "UPDATE threads SET level = 'breaking' WHERE event IN (SELECT id FROM events WHERE level = 'breaking')",
    "DROP TABLE threads_1",
)


def _schema() -> str:
    return files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_store_failure(error: BaseException) -> bool:
    """Of the file or the disk, as opposed to a value that SQLite refuses."""
    return isinstance(error, sqlite3.OperationalError) or is_damage(error)


def damaged(path: Path, error: BaseException) -> InputError:
    return InputError(
        f"{path}: this file is damaged, or is not a store ({error}). Move it away, with any -wal and -shm files "
        "beside it. Then put a backup in its place, or let `wikiquake watch --rewind 7d` make a new store."
    )


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, *, write: bool = False, any_thread: bool = False) -> None:
        self.path = path
        if not write and not path.is_file():
            raise InputError(f"{path}: there is no such store. `wikiquake watch --store FILE` makes one.")
        address = sqlite_address(path, "rwc" if write else "ro")
        self.sql = sqlite3.connect(
            address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True, check_same_thread=not any_thread
        )
        self.sql.create_function("search_text", 1, stored_search_text, deterministic=True)
        try:
            if write and not self.sql.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                self._create()
            check_store(self.sql)
            if write and format_of(self.sql) == 1:
                self._migrate()
        except (InputError, sqlite3.DatabaseError) as error:
            self.close()
            if isinstance(error, sqlite3.OperationalError):
                raise
            raise (damaged(path, error) if is_damage(error) else InputError(f"{path}: {error}")) from error
        if write:
            # What a wiki suppresses must not linger in free pages.
            for setting in ("secure_delete = ON", "synchronous = NORMAL", f"journal_size_limit = {_WAL_BYTES_KEPT}"):
                self.sql.execute(f"PRAGMA {setting}")

    def _create(self) -> None:
        self.sql.execute("PRAGMA journal_mode = WAL")
        self.sql.executescript(
            f"""BEGIN;
            {_schema()}
            INSERT INTO meta VALUES ('secret', '"{os.urandom(16).hex()}"');
            PRAGMA application_id = {STORE_APPLICATION_ID};
            PRAGMA user_version = {STORE_FORMAT_VERSION};
            COMMIT;"""
        )

    def _migrate(self) -> None:
        with self.transaction():
            for name, sql_type in ADDED_IN_FORMAT_2.items():
                self.sql.execute(f"ALTER TABLE edits ADD COLUMN {name} {sql_type}")
            for statement in (
                *_TO_FORMAT_2,
                *re.findall(_REMADE_IN_FORMAT_2, _schema(), re.DOTALL),
                *_THREADS_TO_DEFAULT_ROUTE,
            ):
                self.sql.execute(statement)
            self.sql.execute(f"PRAGMA user_version = {STORE_FORMAT_VERSION}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of a transaction that can fail alone."""
        self.sql.execute("SAVEPOINT part")
        try:
            yield
        except BaseException:
            if self.sql.in_transaction:
                self.sql.execute("ROLLBACK TO part")
            raise
        finally:
            if self.sql.in_transaction:
                self.sql.execute("RELEASE part")

    def get(self, name: str, default: Any = None) -> Any:
        row = self.sql.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
        return default if row is None else json.loads(row[0])

    def set(self, **values: object) -> None:
        rows = [(name, json.dumps(value)) for name, value in values.items()]
        self.sql.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)

    def close(self) -> None:
        self.sql.close()


def sole_writer(path: Path) -> AbstractContextManager[object]:
    """Hold the store against a second watch."""
    check_writable(path)
    busy = f"{path}: another `wikiquake watch` is writing to this store. Stop it, or give another --store."
    return alone(Path(f"{path.resolve()}.lock"), busy)


@contextmanager
def reading(path: Path) -> Iterator[Store]:
    """One consistent view of a store, even while a watch writes to it."""
    try:
        with closing(Store(path)) as store:
            store.sql.execute("BEGIN")
            yield store
    except sqlite3.Error as error:
        if is_damage(error):
            raise OSError(str(damaged(path, error))) from error
        raise OSError(f"{path}: the store cannot be read ({error})") from error
