"""Edits in JSON: stream events, API replies and a table's rows, in any mix."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import polars as pl

from wikiquake.errors import InputError
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.records.api_replies import ApiReply, api_edit, reply_changes
from wikiquake.sources.records.json_rows import FlatLines, Record, records_to_frame
from wikiquake.sources.records.json_values import Shortcuts, first_values, json_values
from wikiquake.sources.records.page_change import PageChange, page_change_edit
from wikiquake.sources.records.recentchange import RecentChange, recentchange_edit
from wikiquake.sources.records.rows import EditRow, rows_to_frame
from wikiquake.sources.tables.columns import recognise
from wikiquake.sources.tables.conversion import NOT_EDITS, UNKNOWN_TYPE, must_be_read_whole, to_edit_table

_BATCH_ROWS = 50_000
_MOST_FLAT_KEYS = 64
_KEYS_OF_NO_TABLE = ("$schema", "page_change_kind", "rcid", "batchcomplete")


class _DeclaredRecentChange(RecentChange, kw_only=True):
    schema: Annotated[str, msgspec.Meta(pattern="recentchange")] = msgspec.field(name="$schema")


def read_json(file: InputFile, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    events, records = _Batch(ReadOptions(wiki=options.wiki), problems), _Batch(options, problems)
    for position, value in json_values(file, problems, _shortcuts(first_values(file))):
        if isinstance(value, pl.DataFrame):
            if records.add_lines(position, value):
                yield records.take()
            continue
        for row in _rows(value, position, problems):
            batch = events if isinstance(row, EditRow) else records
            if batch.add(position, row):
                yield batch.take()
    yield from (batch.take() for batch in (events, records) if batch.positions)


def _shortcuts(first: list[Any]) -> Shortcuts:
    """Quicker ways to decode the kind of value that a file starts with. What they refuse is decoded the usual way."""
    if not first or not all(isinstance(value, dict) for value in first):
        return Shortcuts()
    if all("page_change_kind" in value for value in first):
        return Shortcuts(value=msgspec.json.Decoder(PageChange, strict=False).decode)
    if all("$schema" in value and _is_recentchange(value) for value in first):
        return Shortcuts(value=msgspec.json.Decoder(_DeclaredRecentChange, strict=False).decode)
    keys = dict.fromkeys(key for value in first for key in value)
    if len(keys) <= _MOST_FLAT_KEYS and keys.keys().isdisjoint(_KEYS_OF_NO_TABLE) and _names_a_page(tuple(keys)):
        # msgspec cannot name a field with a quote or a control character.
        with suppress(ValueError):
            return Shortcuts(lines=FlatLines(keys).read)
    return Shortcuts()


def _rows(value: Any, position: int, problems: InputProblems) -> Iterator[EditRow | Record]:
    """The edits and table rows in one value."""
    try:
        if isinstance(value, dict):
            value = _as_event(value["event"] if isinstance(value.get("event"), dict) else value)
        if isinstance(value, PageChange):
            yield from filter(None, [page_change_edit(value)])
        elif isinstance(value, RecentChange):
            yield from filter(None, [recentchange_edit(value)])
        elif not isinstance(value, dict):
            raise msgspec.ValidationError("expected an object with an edit's fields")
        elif isinstance(value.get("query"), dict) or "batchcomplete" in value:
            for change in reply_changes(msgspec.convert(value, ApiReply)):
                yield from _api_rows(change, position, problems)
        elif "rcid" in value:
            yield from _api_rows(value, position, problems)
        elif isinstance(value.get("error"), dict):
            raise msgspec.ValidationError(f"the API answered with the error {value['error'].get('code')!r}")
        elif position == 1 and value and _is_keyed(value):
            raise InputError(
                f"the JSON at {problems.unit} {position} is keyed by {next(iter(value))[:40]!r} and the like. "
                "Write a list of objects instead, each with an edit's timestamp, title and user."
            )
        elif not _names_a_page(tuple(value)) and (items := _wrapped_items(value)):
            for item in items:
                yield from _rows(item, position, problems)
        else:
            yield value
    except msgspec.ValidationError as error:
        problems.add(position, str(error))


def _api_rows(change: Record, position: int, problems: InputProblems) -> Iterator[EditRow]:
    if change.get("type", "edit") not in ("edit", "new", *NOT_EDITS):
        problems.leave_out(UNKNOWN_TYPE, 1, position, change["type"])
    try:
        yield from filter(None, [api_edit(change)])
    except msgspec.ValidationError as error:
        problems.add(position, str(error))


def _as_event(value: Record) -> PageChange | RecentChange | Record:
    if "page_change_kind" in value:
        return msgspec.convert(value, PageChange, strict=False)
    return msgspec.convert(value, RecentChange, strict=False) if _is_recentchange(value) else value


def _is_recentchange(value: Record) -> bool:
    if "$schema" in value:
        return "recentchange" in str(value["$schema"])
    return "type" in value and isinstance(value.get("meta"), dict)


@lru_cache(maxsize=256)
def _names_a_page(keys: tuple[str, ...]) -> bool:
    return {"title", "user"} <= recognise(keys, {}).keys()


def _is_keyed(value: Record) -> bool:
    """Whether it is a table with a key for each row or each column, which no edit's own fields resemble."""
    items = list(value.values())
    if not all(isinstance(item, dict) and item for item in items):
        return False
    return all(key[:1].isdigit() for key in value) or (len(items) > 2 and len({tuple(item) for item in items}) == 1)


def _wrapped_items(value: Record) -> list[Any] | None:
    """The rows of a document such as {"edits": [...]}, or of Quarry's and pandas' with their names apart."""
    names, rows = value.get("headers", value.get("columns")), value.get("rows", value.get("data"))
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=True)) if len(row) == len(names) else row for row in rows]
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return lists[0] if len(lists) == 1 else None


class _Batch:
    """Rows of one kind, moved into frames as they come so that few Python objects are alive."""

    def __init__(self, options: ReadOptions, problems: InputProblems) -> None:
        self._options, self._problems = options, problems
        self.positions: list[int] = []
        self._rows: list[Any] = []
        self._frames: list[pl.DataFrame] = []
        self._prefixed: bool | None = None
        self._needs_rest = False

    def add(self, position: int, row: EditRow | Record) -> bool:
        """Returns whether it is time to `take` the rows."""
        self.positions.append(position)
        self._rows.append(row)
        if len(self._rows) < _BATCH_ROWS:
            return False
        self._flush()
        return self._may_be_taken()

    def add_lines(self, first: int, rows: pl.DataFrame) -> bool:
        self._flush()
        self.positions += range(first, first + rows.height)
        self._keep(rows)
        return self._may_be_taken()

    def take(self) -> pl.DataFrame:
        self._flush()
        raw, positions = pl.concat(self._frames, how="diagonal_relaxed"), self.positions
        self._frames, self.positions = [raw.clear()], []
        return to_edit_table(raw, self._options, self._problems, positions.__getitem__, prefixed=self._prefixed)

    def _may_be_taken(self) -> bool:
        self._needs_rest = self._needs_rest or must_be_read_whole(self._frames[-1], self._options)
        return not self._needs_rest

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        if rows and isinstance(rows[0], EditRow):
            self._frames.append(rows_to_frame(rows))
            self._prefixed = True
        elif rows:
            self._keep(records_to_frame(rows, self._frames[-1].columns if self._frames else [], self._options.columns))

    def _keep(self, rows: pl.DataFrame) -> None:
        # A field that all these rows lack is still a column.
        self._frames.append(pl.concat([*(frame.clear() for frame in self._frames[-1:]), rows], how="diagonal"))
