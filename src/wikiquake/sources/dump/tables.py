"""Rows of the three tables, gathered into batches."""

from collections.abc import Callable
from datetime import date
from typing import Any

import polars as pl

from wikiquake.edits import SCHEMA, conform
from wikiquake.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA, History
from wikiquake.sources.dump.records import Page, Revision
from wikiquake.wikitext import Change

_EDIT_COLUMNS = (
    "timestamp",
    "wiki",
    "namespace",
    "title",
    "user",
    "minor",
    "new",
    "delta",
    "size",
    "comment",
    "page_id",
    "rev_id",
    "parent_id",
    "sha1",
    "links",
    "links_touched",
    "words",
)
_EDIT_SCHEMA = pl.Schema({name: SCHEMA[name] for name in _EDIT_COLUMNS})
# A value takes up to about 100 bytes as a Python object, and again in a frame.
_VALUES_IN_A_BATCH = 800_000

_Row = tuple[Any, ...]


class Tables:
    """Hands the rows to `sink` in batches of bounded size. Call `flush` after the last."""

    def __init__(self, sink: Callable[[History], None]) -> None:
        self._sink = sink
        self._edits: list[_Row] = []
        self._page_days: list[_Row] = []
        self._redirects: list[_Row] = []
        self._values = 0

    def add_edit(
        self,
        wiki: str,
        page: Page,
        revision: Revision,
        *,
        new: bool | None,
        delta: int | None,
        size: int | None,
        change: Change | None,
    ) -> None:
        parent_id = 0 if new else revision.parent_id or None
        edit = (revision.timestamp, wiki, page.namespace, page.title, revision.user, revision.minor, new, delta, size)
        self._add(self._edits, (*edit, revision.comment, page.id, revision.id, parent_id, revision.sha1), change)

    def add_page_day(self, wiki: str, page: Page, day: date, change: Change | None) -> None:
        self._add(self._page_days, (wiki, page.title, page.id, day), change)

    def add_redirect(self, wiki: str, page: Page, target: str) -> None:
        self._redirects.append((wiki, page.title, target))
        self._count(len(REDIRECT_SCHEMA))

    def flush(self) -> None:
        batch = History(
            conform(_frame(self._edits, _EDIT_SCHEMA)),
            _frame(self._page_days, PAGE_DAY_SCHEMA),
            _frame(self._redirects, REDIRECT_SCHEMA),
        )
        self._edits, self._page_days, self._redirects, self._values = [], [], [], 0
        self._sink(batch)

    def _add(self, rows: list[_Row], row: _Row, change: Change | None) -> None:
        lists = (None, None, None) if change is None else (change.links, change.links_touched, change.words)
        rows.append(row + lists)
        self._count(len(row) + sum(map(len, filter(None, lists))))

    def _count(self, values: int) -> None:
        self._values += values
        if self._values >= _VALUES_IN_A_BATCH:
            self.flush()


def _frame(rows: list[_Row], schema: pl.Schema) -> pl.DataFrame:
    if not rows:
        return pl.DataFrame(schema=schema)
    columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
    return pl.DataFrame([_column(name, dtype, values) for (name, dtype), values in columns])


def _column(name: str, dtype: pl.DataType, values: _Row) -> pl.Series:
    if dtype != pl.List:
        return pl.Series(name, values, dtype)
    # Polars builds a series for each Python list; splitting text is many times faster. XML cannot hold a NUL.
    joined = pl.Series(name, [None if items is None else "\0".join(items) for items in values], pl.String)
    return joined.str.split("\0").list.filter(pl.element() != "")
