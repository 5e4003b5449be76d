"""What an input can be, and the files that a folder stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

import polars as pl

from wikiquake._support.locations import Location, locate
from wikiquake.errors import InputError
from wikiquake.sources.dump import is_dump_name
from wikiquake.sources.files import compression
from wikiquake.sources.files.folders import entries_under
from wikiquake.sources.formats import FORMATS
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.extracted import extracted_files
from wikiquake.sources.tables.folder_manifest import MANIFEST, is_extracted

STDIN = "-"
_SUFFIXES = tuple(dict.fromkeys(suffix for known in FORMATS for suffix in known.suffixes))
_COMPANION_FILES = ("manifest.json", "labels.tsv", "types.tsv")


class PandasFrame(Protocol):
    """A pandas DataFrame, described so that pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


def input_paths(sources: Source | Iterable[Source]) -> list[Path]:
    """The local files that `load_edits` reads."""
    paths: list[Location] = []
    for path in expand(sources):
        if isinstance(path, Path):
            with naming_input(str(path)):
                paths += [path / MANIFEST, *extracted_files(path)] if path.is_dir() else [path]
    return cast(list[Path], paths)


def expand(sources: Source | Iterable[Source]) -> Iterator[Source]:
    """Each frame, each local file or extracted folder as a Path, and standard input and each URL as text."""
    if isinstance(sources, pl.DataFrame | pl.LazyFrame) or hasattr(sources, "iloc"):
        yield sources  # type: ignore[misc]
    elif isinstance(sources, str) and (sources == STDIN or not isinstance(locate(sources), Path)):
        yield sources
    elif isinstance(sources, str | os.PathLike):
        path = cast(Path, locate(sources))
        with naming_input(str(path)):
            files = _files_in(path) if path.is_dir() else [path]
        yield from files
    elif isinstance(sources, Iterable) and not isinstance(sources, dict | bytes):
        for source in sources:
            yield from expand(source)
    else:
        raise InputError(f"Edits cannot be read from a {type(sources).__name__}. Give a path or a data frame.")


def _files_in(folder: Path) -> list[Path]:
    """A folder written by `extract` counts as one file."""
    if is_extracted(folder):
        return [folder]
    entries = entries_under(folder)
    extracted = {path.parent for path in entries if path.name == MANIFEST and is_extracted(path.parent)}

    def holds_edits(path: Path) -> bool:
        if extracted.intersection(path.parents):
            return False
        name = (path.stem if path.suffix.lower() in compression.SUFFIXES else path.name).lower()
        is_table = name.endswith(_SUFFIXES) and not name.endswith(_COMPANION_FILES) and path.is_file()
        return is_table or is_dump_name(path) or path in extracted

    if files := list(filter(holds_edits, entries)):
        return files
    raise InputError(f"the folder has no {', '.join(_SUFFIXES)} or .xml files. Name any other file itself.")
