"""A table's rows in JSON as columns of text, like a CSV's cells."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from wikiquake.sources.files.input_file import count_byte
from wikiquake.sources.tables.columns import recognise

Record = dict[str, Any]
# More than the message about a missing column lists.
_ALWAYS_KEPT = 16
# So many bytes' rows stay in the processor's cache while their columns are taken out.
_CACHED_BYTES = 1 << 19
_FLAT: Any = str | int | float | bool | list[str] | None


def records_to_frame(records: list[Record], earlier: list[str], mapping: Mapping[str, str]) -> pl.DataFrame:
    """The fields that are of use. If each row has its own, all would not fit in memory."""
    fields = _fields(records)
    names = list(dict.fromkeys([*earlier, *fields]))
    kept = {*earlier, *names[:_ALWAYS_KEPT], *recognise(names, mapping).values()}
    columns = {name: _column(_cells(records, *path)) for name, path in fields.items() if name in kept}
    if len(columns) < len(fields):
        # A row with other fields only is malformed, not empty.
        columns["…"] = pl.Series(["…" if any(record.values()) else None for record in records], dtype=pl.String)
    return pl.DataFrame(columns)


class FlatLines:
    """Reads a block of lines in one call, where each is a row with no other keys than these and no inner object."""

    def __init__(self, keys: Collection[str]) -> None:
        self._keys = {f"field_{number}": key for number, key in enumerate(keys)}
        fields = [(field, _FLAT, None) for field in self._keys]
        row = msgspec.defstruct("Row", fields, rename=self._keys, forbid_unknown_fields=True, gc=False)
        self._decode = msgspec.json.Decoder(row).decode_lines

    def read(self, block: bytes) -> pl.DataFrame | None:
        frames, start = [], 0
        while start < len(block):
            end = block.find(b"\n", start + _CACHED_BYTES) + 1 or len(block)
            try:
                rows = self._decode(block[start:end])
            except msgspec.DecodeError:
                return None
            columns = {key: _column(list(map(attrgetter(field), rows))) for field, key in self._keys.items()}
            frames.append(pl.DataFrame(columns))
            start = end
        whole = pl.concat(frames, rechunk=True)
        # Else a malformed row's line would be misreported.
        return whole if whole.height == count_byte(block, b"\n") + (not block.endswith(b"\n")) else None


def _fields(records: list[Record]) -> dict[str, tuple[str, ...]]:
    """Each field's keys by its name, which is `outer.inner` for that of an inner object."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for keys, types in dict.fromkeys((tuple(record), tuple(map(type, record.values()))) for record in records):
        for key, kind in zip(keys, types, strict=True):
            kinds[key].add(kind)
    inner: dict[str, Record] = {key: {} for key in kinds if dict in kinds[key]}
    for record in records if inner else ():
        for key in inner.keys() & record.keys():
            if isinstance(record[key], dict):
                inner[key] |= record[key]
    fields: dict[str, tuple[str, ...]] = {}
    for key in kinds:
        fields |= {f"{key}.{name}": (key, name) for name in inner.get(key, ())}
        if kinds[key] - {type(None)} != {dict}:
            fields[key] = (key,)
    return fields


def _cells(records: list[Record], key: str, inner: str | None = None) -> list[Any]:
    cells = [record.get(key) for record in records]
    return cells if inner is None else [cell.get(inner) if isinstance(cell, dict) else None for cell in cells]


def _column(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({int}, {bool}):
        with suppress(OverflowError, TypeError):
            return pl.Series(cells, dtype=pl.Int64 if int in kinds else pl.Boolean).cast(pl.String)
    if kinds - {str}:
        cells = [cell if cell is None or isinstance(cell, str) else _as_text(cell) for cell in cells]
    return pl.Series(cells, dtype=pl.String)


def _as_text(cell: object) -> str | None:
    """An object's fields are columns of their own."""
    text = "null" if isinstance(cell, dict) else msgspec.json.encode(cell).decode()
    return None if text == "null" else text
