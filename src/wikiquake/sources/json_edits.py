"""Edits in JSON: stream events, API replies and a table's rows, in any mix."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec
import polars as pl

from wikiquake.edits import no_edits
from wikiquake.sources.api_replies import ApiReply, api_edit, reply_changes
from wikiquake.sources.columns import recognise
from wikiquake.sources.files import InputFile
from wikiquake.sources.json_values import json_values
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.page_change import PageChange, page_change_edit
from wikiquake.sources.problems import Problems
from wikiquake.sources.recentchange import RecentChange, recentchange_edit
from wikiquake.sources.rows import EditRow, rows_to_frame
from wikiquake.sources.table import to_edit_table

_BATCH_ROWS = 50_000
_Object = dict[str, Any]


def read_json(file: InputFile, options: ReadOptions, problems: Problems) -> pl.DataFrame:
    events, records = _Batches(), _Batches()
    for position, value in json_values(file, problems):
        for row in _rows(value, position, problems):
            (events if isinstance(row, EditRow) else records).add(position, row)
    parts = [no_edits()]
    if events.positions:
        known_names = ReadOptions(wiki=options.wiki)
        parts.append(to_edit_table(events.frame(), known_names, problems, events.positions.__getitem__, prefixed=True))
    if records.positions:
        parts.append(to_edit_table(records.frame(), options, problems, records.positions.__getitem__))
    return pl.concat(parts)


def _rows(value: Any, position: int, problems: Problems) -> Iterator[EditRow | _Object]:
    """The edits and table rows in one value."""
    try:
        if not isinstance(value, dict):
            raise msgspec.ValidationError("expected an object with an edit's fields")
        if isinstance(value.get("event"), dict):
            value = value["event"]
        if "page_change_kind" in value:
            yield from filter(None, [page_change_edit(msgspec.convert(value, PageChange, strict=False))])
        elif _is_recentchange(value):
            yield from filter(None, [recentchange_edit(msgspec.convert(value, RecentChange, strict=False))])
        elif isinstance(value.get("query"), dict) or "batchcomplete" in value:
            for change in reply_changes(msgspec.convert(value, ApiReply)):
                try:
                    yield from filter(None, [api_edit(change)])
                except msgspec.ValidationError as error:
                    problems.add(position, str(error))
        elif "rcid" in value:
            yield from filter(None, [api_edit(value)])
        elif isinstance(value.get("error"), dict):
            raise msgspec.ValidationError(f"the API answered with the error {value['error'].get('code')!r}")
        elif not _names_a_page(tuple(value)) and (items := _wrapped_items(value)):
            for item in items:
                yield from _rows(item, position, problems)
        else:
            yield value
    except msgspec.ValidationError as error:
        problems.add(position, str(error))


def _is_recentchange(value: _Object) -> bool:
    if "$schema" in value:
        return "recentchange" in str(value["$schema"])
    return "type" in value and isinstance(value.get("meta"), dict)


@lru_cache(maxsize=256)
def _names_a_page(keys: tuple[str, ...]) -> bool:
    return {"title", "user"} <= recognise(keys, {}).keys()


def _wrapped_items(value: _Object) -> list[Any] | None:
    """The rows of a document such as {"edits": [...]}."""
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return lists[0] if len(lists) == 1 else None


class _Batches:
    """Rows of one kind, moved into frames as they come so that few Python objects are alive."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self._rows: list[Any] = []
        self._frames: list[pl.DataFrame] = []

    def add(self, position: int, row: EditRow | _Object) -> None:
        if len(self._rows) == _BATCH_ROWS:
            self._flush()
        self.positions.append(position)
        self._rows.append(row)

    def frame(self) -> pl.DataFrame:
        self._flush()
        return pl.concat(self._frames, how="diagonal_relaxed")

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        self._frames.append(rows_to_frame(rows) if isinstance(rows[0], EditRow) else pl.DataFrame(_columns(rows)))


def _columns(records: list[_Object], prefix: str = "") -> dict[str, pl.Series]:
    """Every field as text, like a CSV's cells; the fields of an inner object are named `outer.inner`."""
    columns: dict[str, pl.Series] = {}
    for name in dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys):
        cells = [record.get(name) for record in records]
        kinds = set(map(type, cells)) - {type(None)}
        if dict in kinds and not prefix:
            columns |= _columns([cell if isinstance(cell, dict) else {} for cell in cells], f"{name}.")
            if kinds == {dict}:
                continue
        if kinds - {str}:
            cells = [cell if cell is None or isinstance(cell, str) else _as_text(cell) for cell in cells]
        columns[prefix + name] = pl.Series(cells, dtype=pl.String)
    return columns


def _as_text(cell: object) -> str | None:
    text = msgspec.json.encode(cell).decode()
    return None if text == "null" else text
