"""The edits in the store that `wikiquake watch` keeps."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
import polars as pl

from wikiquake._support.files import sqlite_address
from wikiquake.errors import InputError
from wikiquake.model.edits import FACT_COLUMNS, SCHEMA, TIME, conform, no_edits
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems

SQLITE_HEADER = b"SQLite format 3\0"
STORE_FORMAT_VERSION = 2
STORE_APPLICATION_ID = int.from_bytes(b"wkqk")
LOG_COLUMNS = tuple(name for name in SCHEMA if name not in ("links_touched", "words"))
# With their types in SQL.
ADDED_IN_FORMAT_2 = {"newcomer": "INTEGER", "claims": "TEXT", "withdrawn": "TEXT", "claims_at": "INTEGER"}
ADDED_IN_FORMAT_2 |= dict.fromkeys(FACT_COLUMNS, "TEXT")
# No title or tag can hold it.
LIST_SEPARATOR = "|"
_CHUNK_ROWS = 50_000
_LISTS = ("tags", "links", "page_categories", "page_links", "page_languages")
_JSON = ("claims", "withdrawn")
_STORED = {name: pl.String if SCHEMA[name] in (pl.String, pl.List) else pl.Int64 for name in LOG_COLUMNS}


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def readable_columns(connection: sqlite3.Connection) -> list[str]:
    """What to select for `from_log`. A store that is only read keeps its format."""
    lacking = ADDED_IN_FORMAT_2 if format_of(connection) == 1 else ()
    return ["NULL" if name in lacking else name for name in LOG_COLUMNS]


def as_json(items: object) -> str | None:
    return None if items is None else msgspec.json.encode(items).decode()


def check_store(connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != STORE_APPLICATION_ID:
        raise InputError("this is not a store of `wikiquake watch`. Check the path.")
    if (version := format_of(connection)) > STORE_FORMAT_VERSION:
        raise InputError(f"the store has format {version}, which is newer than this program. Upgrade wikiquake.")


def to_log(edits: pl.DataFrame) -> pl.DataFrame:
    """The edit table's columns as the store holds them: times in microseconds, and lists as text."""
    return edits.select(LOG_COLUMNS).with_columns(
        *(pl.Series(name, map(as_json, edits[name].to_list()), pl.String) for name in _JSON),
        pl.col(TIME).dt.epoch("us"),
        pl.col(pl.Boolean).cast(pl.Int8),
        pl.col(_LISTS).list.join(LIST_SEPARATOR),
    )


def from_log(rows: list[tuple[object, ...]]) -> pl.DataFrame:
    if not rows:
        return no_edits()
    columns = zip(_STORED.items(), zip(*rows, strict=True), strict=True)
    stored = pl.DataFrame(pl.Series(name, values, dtype) for (name, dtype), values in columns)
    decoded = (pl.col(name).str.json_decode(SCHEMA[name]) for name in _JSON)
    return conform(stored.with_columns(pl.col(_LISTS).str.extract_all(f"[^{LIST_SEPARATOR}]+"), *decoded))


def log_chunks(connection: sqlite3.Connection, after: int = 0, through: int = 2**62) -> Iterator[pl.DataFrame]:
    """The edits between two sequence numbers, in the order in which they were consumed."""
    columns = ", ".join(readable_columns(connection))
    cursor = connection.execute(
        f"SELECT {columns} FROM edits WHERE seq > ? AND seq <= ? ORDER BY seq", (after, through)
    )
    while rows := cursor.fetchmany(_CHUNK_ROWS):
        yield from_log(rows)


def is_store(file: InputFile) -> bool:
    return file.head.startswith(SQLITE_HEADER)


def read_store(file: InputFile, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    if not isinstance(file.content, Path):
        raise InputError("a store cannot be read from a pipe. Give its path.")
    try:
        # One thread reads ahead, and another may give up.
        address = sqlite_address(file.content, "ro")
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as connection:
            check_store(connection)
            yield from log_chunks(connection)
    except sqlite3.Error as error:
        raise InputError(f"the store cannot be read ({error}). Copy it again, with its -wal file.") from error
