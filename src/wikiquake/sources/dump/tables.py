"""Rows of the three tables, gathered into batches."""

from collections.abc import Callable
from datetime import date
from typing import Any

import polars as pl

from wikiquake.model.edits import SCHEMA, conform
from wikiquake.model.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA, History
from wikiquake.sources.dump.records import DumpPage, Revision
from wikiquake.sources.tables.values import assertion_lists
from wikiquake.wikitext import Change
from wikiquake.wikitext.claims import Said
from wikiquake.wikitext.page_facts import TextFacts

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
    "claims",
    "withdrawn",
    "page_description",
    "page_categories",
    "page_links",
    "page_languages",
    "links",
    "links_touched",
    "words",
)
_EDIT_SCHEMA = pl.Schema({name: SCHEMA[name] for name in _EDIT_COLUMNS})
# A value takes up to about 100 bytes as a Python object, and again in a frame.
_VALUES_IN_A_BATCH = 800_000
_CHARACTERS_IN_A_VALUE = 25

_Row = tuple[Any, ...]
_NO_FACTS: _Row = (None,) * len(TextFacts._fields)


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
        page: DumpPage,
        revision: Revision,
        *,
        new: bool | None,
        delta: int | None,
        size: int | None,
        change: Change | None,
        said: Said | None,
        facts: TextFacts | None,
    ) -> None:
        parent_id = 0 if new else revision.parent_id or None
        edit = (revision.timestamp, wiki, page.namespace, page.title, revision.user, revision.minor, new, delta, size)
        characters = len(revision.comment or "") + len(revision.user or "") + len(revision.sha1 or "")
        claims, withdrawn = (said.claims, "\0".join(said.withdrawn)) if said else (None, None)
        if claims:
            characters += sum(len(claim.sentence or "") + sum(map(len, claim.sources)) for claim in claims)
        row = (*edit, revision.comment, page.id, revision.id, parent_id, revision.sha1, claims, withdrawn)
        stated = _NO_FACTS
        if facts:
            stated = (facts.description, *map("\0".join, (facts.categories, facts.links, facts.languages)))
            characters += sum(len(each or "") for each in stated)
        self._add(self._edits, row + stated, change, characters)

    def add_page_day(self, wiki: str, page: DumpPage, day: date, change: Change | None) -> None:
        self._add(self._page_days, (wiki, page.title, page.id, day), change)

    def add_redirect(self, wiki: str, page: DumpPage, target: str) -> None:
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

    def _add(self, rows: list[_Row], row: _Row, change: Change | None, characters: int = 0) -> None:
        # Polars builds a series for each Python list; splitting text is many times faster. XML cannot hold a NUL.
        lists: list[str | None] = []
        values = len(row)
        for items in change or (None, None, None):
            if items:
                lists.append(joined := "\0".join(items))
                values, characters = values + len(items), characters + len(joined)
            else:
                lists.append(None if items is None else "")
        rows.append((*row, *lists))
        self._count(values + characters // _CHARACTERS_IN_A_VALUE)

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
    if name == "claims":
        return assertion_lists(values)
    if dtype != pl.List:
        return pl.Series(name, values, dtype)
    return pl.Series(name, values, pl.String).str.split("\0").list.filter(pl.element() != "")
