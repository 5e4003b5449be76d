"""Facts from a Wikidata JSON dump, which has one entity a line, or from a saved wbgetentities reply."""

import io
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec
import polars as pl

from wikiquake.errors import InputError
from wikiquake.knowledge.entities import Entity, Reply
from wikiquake.knowledge.facts import FACT_SCHEMA, Note
from wikiquake.model.wikis import is_encyclopedia
from wikiquake.sources.files.input_file import MAX_LINE_BYTES, InputFile

_START = re.compile(r'\s*\[?\s*\{.*?"id"\s*:\s*"[QPL]\d', re.DOTALL)
_REPLY_START = re.compile(r'\s*\{\s*"entities"')
_decode = msgspec.json.Decoder(Entity).decode
_is_encyclopedia = lru_cache(maxsize=4096)(is_encyclopedia)


def is_wikidata(head: str) -> bool:
    return bool(_START.match(head))


def read_wikidata(file: InputFile, note: Note) -> Iterator[pl.DataFrame]:
    if _REPLY_START.match(file.head_text):
        yield _facts(_reply(file))
        return
    last = b""
    for first, block in file.line_blocks():
        yield _facts(_entities(block, first))
        last = block[-100:].rstrip() or last
    if file.head_text.lstrip().startswith("[") and not last.endswith(b"]"):
        note("the closing ] is missing, so this is only the start of a dump")


def _reply(file: InputFile) -> Iterable[Entity]:
    with file.open_text() as stream:
        try:
            return msgspec.json.decode(stream.read(MAX_LINE_BYTES), type=Reply).entities.values()
        except msgspec.DecodeError as error:
            raise InputError(f"this is not one whole wbgetentities reply ({error}). Save it again.") from error


def _entities(block: bytes, first: int) -> Iterator[Entity]:
    for number, line in enumerate(io.BytesIO(block), first):
        if entity := line.strip(b"[], \t\r\n"):
            try:
                yield _decode(entity)
            except msgspec.DecodeError as error:
                raise InputError(
                    f"line {number:,} is not a whole Wikidata entity ({error}). "
                    "A dump has one entity a line; if this one was cut short, download it again."
                ) from error


def _facts(entities: Iterable[Entity]) -> pl.DataFrame:
    rows: list[tuple[str, str | None, str, str]] = []
    for entity in entities:
        item = entity.id
        pages = [("page", wiki, title, item) for wiki, title in entity.titles().items() if _is_encyclopedia(wiki)]
        # Most entities have no page, and nothing asks for their types.
        if pages:
            rows += pages
            rows += [("type", None, item, parent) for parent in entity.types()]
        rows += [("subclass", None, item, parent) for parent in entity.parents()]
    return pl.DataFrame(rows, schema=FACT_SCHEMA, orient="row")
