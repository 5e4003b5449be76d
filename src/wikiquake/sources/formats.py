"""The file formats, each told by its content."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from wikiquake.errors import InputError
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.records.json_edits import read_json
from wikiquake.sources.records.json_values import is_json
from wikiquake.sources.tables.delimited import read_delimited
from wikiquake.sources.tables.frames import is_parquet, read_parquet
from wikiquake.sources.tables.mediawiki_history import history_batches, is_history
from wikiquake.sources.tables.store_log import is_store, read_store


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    """What marks such a file in a folder."""
    matches: Callable[[InputFile], bool]
    read: Callable[[InputFile, ReadOptions, InputProblems], Iterator[pl.DataFrame]]
    """Gives the edits in batches of bounded size."""


FORMATS = (
    Format("store", (), is_store, read_store),
    Format("parquet", (".parquet", ".pq"), is_parquet, read_parquet),
    Format("json", (".json", ".jsonl", ".ndjson", ".sse"), is_json, read_json),
    Format("mediawiki_history", (".tsv",), is_history, history_batches),
    Format("csv", (".csv", ".tsv"), lambda file: not file.head_text.lstrip().startswith("<"), read_delimited),
)


def format_of(file: InputFile) -> Format:
    if not file.head.strip(b"\xef\xbb\xbf \t\r\n"):
        raise InputError("the input is empty. Give a file with edits in it.")
    for candidate in FORMATS:
        if candidate.matches(file):
            return candidate
    raise InputError("XML is read only as UTF-8. Convert it.")
