"""The JSON values in a file of JSON Lines, whole documents or server-sent events."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, starmap
from typing import IO, Any, NamedTuple

import msgspec

from wikiquake.errors import InputError
from wikiquake.sources.files.input_file import MAX_LINE_BYTES, InputFile
from wikiquake.sources.problems import InputProblems, truncated

MAX_DOCUMENT_BYTES = 512 << 20
_BLOCK_CHARACTERS = 1 << 20
_EVENT_STREAM = re.compile(r"\s*(:|(event|id|data|retry):)")
_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*([{\[\]]|$))')
_NOT_SPACE = re.compile(r"\S")
_LINE_OBJECT = re.compile(r"^\{.*\}[ \t]*\r?\n\s*^\{", re.MULTILINE)


class Shortcuts(NamedTuple):
    value: Callable[[bytes], Any] = msgspec.json.Decoder().decode
    """Tried first on each line or event. It raises `msgspec.DecodeError` to refuse one."""
    lines: Callable[[bytes], Any] = lambda block: None
    """Tried first on each block of JSON Lines. Unless it gives None, that stands for all the block's values."""


def is_json(file: InputFile) -> bool:
    text = file.head_text
    if _EVENT_STREAM.match(text):
        return re.search(r"^data:", text, re.MULTILINE) is not None
    # A capture cut by size starts in the middle of a line.
    return bool(_JSON.match(text) or text.partition("\n")[2].startswith('{"'))


def first_values(file: InputFile) -> list[Any]:
    """Those at the file's start that have a line to themselves."""
    values = []
    for line in file.head_text.split("\n"):
        with suppress(msgspec.DecodeError, RecursionError):
            values.append(msgspec.json.decode(line.removeprefix("data:")))
    return values


def json_values(file: InputFile, problems: InputProblems, shortcuts: Shortcuts) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line; or, of a file that is an array, each item with its number."""
    text = file.head_text.lstrip()
    try:
        if _EVENT_STREAM.match(text):
            yield from _decode_each(_event_data(file), problems, shortcuts.value)
        elif not text.startswith("[") and (_LINE_OBJECT.search(text) or "\n" not in text):
            for first_line, block in file.line_blocks():
                if (whole := shortcuts.lines(block)) is None:
                    yield from _decode_each(_lines(first_line, block), problems, shortcuts.value)
                else:
                    yield first_line, whole
        else:
            yield from _documents(file, problems)
    except RecursionError:
        raise InputError("the JSON is nested too deeply to hold edits.") from None


def _lines(first_line: int, block: bytes) -> Iterator[tuple[int, bytes]]:
    # Unlike text, bytes do not split at U+2028, which JSON strings may hold.
    return enumerate(block.splitlines(keepends=True), first_line)


def _event_data(file: InputFile) -> Iterator[tuple[int, bytes]]:
    """The data of each server-sent event."""
    start, data = 0, b""
    for number, line in chain.from_iterable(starmap(_lines, file.line_blocks())):
        is_data = line.startswith(b"data:")
        # Filtering a capture through grep drops the empty lines between events.
        if data and (not is_data or line.startswith((b"data: {", b"data:{"))):
            yield start, data
            data = b""
        if is_data:
            start = start if data else number
            data += line[len(b"data:") :]
    if data:
        yield start, data


def _decode_each(
    texts: Iterator[tuple[int, bytes]], problems: InputProblems, decode: Callable[[bytes], Any]
) -> Iterator[tuple[int, Any]]:
    for line, text in texts:
        try:
            yield line, decode(text)
        except msgspec.DecodeError:
            if text.isspace():
                continue
            try:
                # Python's own writer spells a missing number NaN, which only its own reader accepts.
                yield line, json.loads(text.decode())
            except ValueError as error:
                if isinstance(error, UnicodeError):
                    raise
                if not text.endswith((b"\n", b"\r")):
                    raise truncated(line) from error
                problems.add(line, f"not valid JSON ({getattr(error, 'msg', error)})")


def _documents(file: InputFile, problems: InputProblems) -> Iterator[tuple[int, Any]]:
    """Values that span lines, one after another."""
    with file.open_text() as stream:
        window = _Window(stream)
        if window.peek() == "[":
            problems.unit = "item"
            yield from enumerate(_items(window), start=1)
        while window.peek():
            yield window.line, window.value(MAX_DOCUMENT_BYTES)


def _items(window: "_Window") -> Iterator[Any]:
    """Those of one array, or of several that were concatenated."""
    while window.peek() == "[":
        window.take("[")
        while window.peek() != "]":
            yield from window.whole_items() or [window.value(MAX_LINE_BYTES)]
            if window.peek() != "]":
                window.take(",")
        window.take("]")


class _Window:
    """Moves over a text, holding only a block of it or the value at hand.

    ijson splits an array in a fifth less time, but refuses the NaN that Python writes, names no line in its errors,
    and has no limit on a value's size.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._read, self._decode = codecs.getreader("utf-8")(stream).read, json.JSONDecoder().raw_decode
        self._text, self._at, self.line = "", 0, 1
        self._tried_to = 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move(len(self._text))
            if not self._extend(_BLOCK_CHARACTERS):
                return ""
        self._move(found.start())
        return found[0]

    def take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._refusal(f"Expecting {mark!r} delimiter", self._at)
        self._at += 1

    def whole_items(self) -> list[Any]:
        """A block's items in one call, which is twice as fast. Empty if its last `},` does not end an item."""
        if self._at < self._tried_to:
            return []
        self._tried_to = self._at + _BLOCK_CHARACTERS
        end = max(self._at, self._text.rfind("},", self._at, self._tried_to) + 1)
        try:
            items: list[Any] = json.loads(f"[{self._text[self._at : end]}]")
        except ValueError:
            return []
        self._move(end)
        return items

    def value(self, limit: int) -> Any:
        """Follows a `peek`."""
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                end = len(self._text) if error.msg.startswith("Unterminated") else error.pos
                if not self._read_on(end, limit):
                    raise self._refusal(error.msg, end) from error
            except ValueError as error:
                raise InputError(f"the value at line {self.line} is not valid JSON ({error}). Correct it.") from error
            else:
                if not self._read_on(end, limit):
                    self._move(end)
                    return value

    def _read_on(self, end: int, limit: int) -> bool:
        """Whether there is more to a value whose decoding stopped at `end`, as in the middle of `-Infinity`."""
        if end + len("-Infinity") < len(self._text):
            return False
        held = len(self._text) - self._at
        if held >= limit:
            raise InputError(f"the value at line {self.line} is over {limit >> 20} MiB. Write one record a line.")
        return self._extend(_BLOCK_CHARACTERS if held < _BLOCK_CHARACTERS else limit - held)

    def _extend(self, characters: int) -> bool:
        if more := self._read(characters):
            self._text, self._at, self._tried_to = self._text[self._at :] + more, 0, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _refusal(self, cause: str, position: int) -> InputError:
        line = self.line
        self._move(position)
        if not self.peek():
            return truncated(line)
        return InputError(f"line {self.line} is not valid JSON ({cause}). Correct it.")
