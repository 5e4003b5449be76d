"""The trackers' state as bytes, laid out by the type annotations of their classes.

Each class has a table with a row for each object, and objects refer to each other by row number, so that no chain of
them is too long. The bytes name no class and msgspec checks them against the annotations, so loading runs no code.

A state class annotates every attribute in its body. It may use what msgspec encodes (numbers, text, literals, times,
structs), frames, other state classes, and lists, sets, tuples, dictionaries and `X | None` of these. Only objects of
state classes keep their identity: a list that two of them share comes back as two lists.
"""

import hashlib
import io
import zlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from types import GenericAlias, NoneType, UnionType
from typing import Any, ClassVar, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
import polars as pl

_SCALARS = (None, NoneType, bool, int, float, str, bytes, datetime, date)


class _Form(NamedTuple):
    """How one annotation is stored: the type that msgspec checks, and the conversions to and from it."""

    stored: Any
    pack: Callable[[Any], Any]
    unpack: Callable[[Any], Any]


@dataclass
class _Table:
    cls: type
    columns: dict[str, _Form] = field(default_factory=dict)
    # These two are filled only during a dump or a load.
    objects: list[object] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)

    def number(self, value: object) -> int:
        number = self.numbers.setdefault(id(value), len(self.objects))
        if number == len(self.objects):
            self.objects.append(value)
        return number

    def row(self, value: object) -> list[object]:
        if type(value) is not self.cls:
            raise TypeError(f"a {type(value).__name__} is annotated as {self.cls.__name__}")
        if unknown := getattr(value, "__dict__", {}).keys() - self.columns.keys():
            raise TypeError(f"annotate {', '.join(sorted(unknown))} in the body of the class {self.cls.__name__}")
        return [form.pack(getattr(value, name)) for name, form in self.columns.items()]


class Codec:
    def __init__(self, root: Any) -> None:
        self._tables: dict[type, _Table] = {}
        self._layout: list[str] = [repr(root)]
        self._root = self._form(root)
        rows = [_tuple_of(table.columns.values()) for table in self._tables.values()]
        stored = GenericAlias(tuple, (self._root.stored, *(GenericAlias(list, row) for row in rows)))
        self._decode = msgspec.msgpack.Decoder(stored).decode
        # Changes with the name, order or annotation of any field that the root can reach.
        self.version = hashlib.blake2b("\n".join(self._layout).encode(), digest_size=8).hexdigest()

    def dump(self, value: object) -> bytes:
        tables = list(self._tables.values())
        try:
            root, rows = self._root.pack(value), [list[object]() for _ in tables]
            # Writing a row can add objects to any table.
            while any(len(written) < len(table.objects) for table, written in zip(tables, rows, strict=True)):
                for table, written in zip(tables, rows, strict=True):
                    written.extend(map(table.row, table.objects[len(written) :]))
        finally:
            self._release()
        return zlib.compress(msgspec.msgpack.encode((root, *rows), enc_hook=_python_number), level=1)

    def load(self, data: bytes) -> Any:
        root, *rows = self._decode(zlib.decompress(data))
        tables = list(zip(self._tables.values(), rows, strict=True))
        try:
            for table, stored in tables:
                table.objects.extend(object.__new__(table.cls) for _ in stored)
            for table, stored in tables:
                for value, row in zip(table.objects, stored, strict=True):
                    for (name, form), cell in zip(table.columns.items(), row, strict=True):
                        object.__setattr__(value, name, form.unpack(cell))
            return self._root.unpack(root)
        finally:
            self._release()

    def _release(self) -> None:
        for table in self._tables.values():
            table.objects.clear()
            table.numbers.clear()

    def _form(self, hint: Any) -> _Form:
        origin = get_origin(hint)
        if hint in _SCALARS or origin is Literal:
            return _Form(hint, _same, _same)
        if hint is pl.DataFrame:
            return _Form(bytes, _to_arrow, pl.read_ipc_stream)
        if origin:
            return self._container(hint, origin, get_args(hint))
        if not isinstance(hint, type) or not (hints := self._hints(hint)):
            raise TypeError(f"a checkpoint cannot hold {hint!r}")
        if issubclass(hint, tuple | msgspec.Struct):
            if not _are_plain([self._form(part) for part in hints.values()]):
                raise TypeError(f"{hint.__name__} holds frames or state classes, so make it a dataclass")
            return _Form(hint, _same, _same)
        if hint not in self._tables:
            self._tables[hint] = _Table(hint)
            self._tables[hint].columns.update((name, self._form(part)) for name, part in hints.items())
        table = self._tables[hint]
        return _Form(int, table.number, table.objects.__getitem__)

    def _hints(self, cls: type) -> dict[str, Any]:
        hints = get_type_hints(cls)
        hints = {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar and name[:2] != "__"}
        self._layout.append(f"{cls.__name__} {hints}")
        return hints

    def _container(self, hint: Any, origin: Any, arguments: tuple[Any, ...]) -> _Form:
        forms = [self._form(argument) for argument in arguments if argument is not Ellipsis]
        first = forms[0]
        if _are_plain(forms) and origin in (list, set, frozenset, tuple, dict, Union, UnionType):
            return _Form(hint, _same, _same)
        if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
            return _Form(
                first.stored | None,
                lambda value: None if value is None else first.pack(value),
                lambda cell: None if cell is None else first.unpack(cell),
            )
        if origin in (list, set, frozenset) or Ellipsis in arguments:
            return _Form(
                GenericAlias(tuple, (first.stored, ...)),
                lambda values: tuple(map(first.pack, values)),
                lambda cells: origin(map(first.unpack, cells)),
            )
        if origin is tuple:
            return _Form(
                _tuple_of(forms),
                lambda values: tuple(form.pack(value) for form, value in zip(forms, values, strict=True)),
                lambda cells: tuple(form.unpack(cell) for form, cell in zip(forms, cells, strict=True)),
            )
        if origin in (dict, OrderedDict, Counter):
            second = self._form(int) if origin is Counter else forms[1]
            return _Form(
                GenericAlias(dict, (first.stored, second.stored)),
                lambda values: {first.pack(key): second.pack(value) for key, value in values.items()},
                lambda cells: origin({first.unpack(key): second.unpack(cell) for key, cell in cells.items()}),
            )
        raise TypeError(f"a checkpoint cannot hold {hint!r}")


def _same(value: object) -> object:
    return value


def _are_plain(forms: Iterable[_Form]) -> bool:
    return all(form.pack is _same for form in forms)


def _tuple_of(forms: Iterable[_Form]) -> GenericAlias:
    return GenericAlias(tuple, tuple(form.stored for form in forms))


def _to_arrow(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    # The newer layout of text would also write the rows that a slice has left behind.
    frame.write_ipc_stream(buffer, compression="zstd", compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def _python_number(value: object) -> object:
    if not isinstance(value, np.generic):
        raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")
    return value.item()
