"""MediaWiki writes each page once, oldest revision first. Archives made through its API do not, and are sorted."""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec

from wikiquake.sources.dump.records import DumpPage, Revision

Record = DumpPage | Revision
_IDS_IN_A_MASK = 1024


class DisorderError(Exception):
    """The rows given so far are void. The file must be read again, by one reader, and sorted."""


def checked(records: Iterable[Record], *, is_shared: bool) -> Iterator[Record]:
    """The records, until a page comes again or a revision follows one that was to be compared with it.

    A reader that skips pages can rule out a repeat only while their ids rise.
    """
    pages_seen: dict[int, int] = defaultdict(int)
    last_page_id = 0
    previous: Revision | None = None
    distant_parents: set[int] = set()
    for record in records:
        if isinstance(record, Revision):
            parent = record.parent_id
            if previous and _is_older(record, previous) and (not parent or record.id in distant_parents):
                raise DisorderError
            if parent and not (previous and previous.id == parent):
                distant_parents.add(parent)
            previous = record
        else:
            block, bit = divmod(record.id or hash(record.title), _IDS_IN_A_MASK)
            if pages_seen[block] >> bit & 1 or (is_shared and (record.id or 0) <= last_page_id):
                raise DisorderError
            pages_seen[block] |= 1 << bit
            last_page_id, previous = record.id or 0, None
            distant_parents.clear()
        yield record


def in_order(records: Iterable[Record]) -> Iterator[Record]:
    """Each page once, with each of its revisions once and in order of time. The text waits on disk."""
    numbers: dict[tuple[int | None, str], int] = {}
    pages: list[DumpPage] = []
    try:
        # An empty name gives a temporary file that outlives nothing.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE revisions (page, time, id, record)")
            database.execute("CREATE UNIQUE INDEX by_time ON revisions (page, time, id)")
            number = 0
            for record in records:
                if isinstance(record, Revision):
                    packed = zlib.compress(msgspec.msgpack.encode(record), 1)
                    row = number, record.timestamp.timestamp(), record.id, packed
                    database.execute("INSERT OR IGNORE INTO revisions VALUES (?, ?, ?, ?)", row)
                elif (number := numbers.setdefault((record.id, record.title), len(pages))) == len(pages):
                    pages.append(record)
            for number, page in enumerate(pages):
                yield page
                rows = database.execute("SELECT record FROM revisions WHERE page = ? ORDER BY time, id", (number,))
                yield from (msgspec.msgpack.decode(zlib.decompress(packed), type=Revision) for (packed,) in rows)
    except sqlite3.OperationalError as error:
        raise OSError(f"sorting its revisions: {error}. Set TMPDIR to a place with more room") from error


def _is_older(revision: Revision, other: Revision) -> bool:
    """MediaWiki orders by id or by time, and imports make the two differ. So only both together tell."""
    if revision.id is None or other.id is None:
        return revision.timestamp < other.timestamp
    return revision.id < other.id and revision.timestamp <= other.timestamp
