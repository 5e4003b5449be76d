"""Reading any mix of inputs into one edit table."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from wikiquake.detection import InputSummary
from wikiquake.errors import InputError
from wikiquake.progress import Progress, silent
from wikiquake.sources import compression
from wikiquake.sources.files import InputFile
from wikiquake.sources.formats import FORMATS, format_of
from wikiquake.sources.frames import read_frame
from wikiquake.sources.merge import merge
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import Problems

STDIN = "-"
_SUFFIXES = tuple(dict.fromkeys(suffix for known in FORMATS for suffix in known.suffixes))
_COMPANION_FILES = ("manifest.json", "labels.tsv")
_DEFAULT_OPTIONS = ReadOptions()


class PandasFrame(Protocol):
    """A pandas DataFrame, described so that pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


@dataclass(frozen=True)
class LoadedEdits:
    edits: pl.DataFrame
    inputs: tuple[InputSummary, ...]


def load_edits(
    sources: Source | Iterable[Source], options: ReadOptions = _DEFAULT_OPTIONS, progress: Progress = silent
) -> LoadedEdits:
    """Every edit in the sources once, in order of KNOWN_AT, and a summary of each file or frame."""
    inputs = list(_expand(sources))
    if not inputs:
        raise InputError("No input was given. Name a file, a folder, or - for standard input.")
    tables, summaries = [], []
    for done, source in enumerate(inputs):
        progress("Reading inputs", done, len(inputs))
        table, summary = _read(source, options, progress)
        tables.append(table)
        summaries.append(summary)
    edits = merge(tables)
    progress("Reading inputs", len(inputs), len(inputs))
    if edits.is_empty() and summaries[0].bytes is not None:
        others = " and the other inputs" if len(inputs) > 1 else ""
        raise InputError(f"{summaries[0].name}{others}: no edits, only a header or other kinds of event.")
    return LoadedEdits(edits, tuple(summaries))


def input_paths(sources: Source | Iterable[Source]) -> list[Path]:
    """The files that `load_edits` reads."""
    return [source for source in _expand(sources) if isinstance(source, Path)]


def _expand(sources: Source | Iterable[Source]) -> Iterator[Source]:
    if isinstance(sources, pl.DataFrame | pl.LazyFrame) or hasattr(sources, "iloc"):
        yield sources  # type: ignore[misc]
    elif isinstance(sources, str) and sources == STDIN:
        yield STDIN
    elif isinstance(sources, str | os.PathLike):
        path = Path(sources)
        with _blaming(str(path)):
            files = _files_in(path) if path.is_dir() else [path]
        yield from files
    elif isinstance(sources, Iterable) and not isinstance(sources, dict | bytes):
        for source in sources:
            yield from _expand(source)
    else:
        raise InputError(f"Edits cannot be read from a {type(sources).__name__}. Give a path or a data frame.")


def _files_in(folder: Path) -> list[Path]:
    def holds_edits(path: Path) -> bool:
        name = (path.stem if path.suffix.lower() in compression.SUFFIXES else path.name).lower()
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        return name.endswith(_SUFFIXES) and not name.endswith(_COMPANION_FILES) and not is_hidden and path.is_file()

    if files := sorted(filter(holds_edits, folder.rglob("*"))):
        return files
    raise InputError(f"the folder has no {', '.join(_SUFFIXES)} files. Name any other file itself.")


def _read(source: Source, options: ReadOptions, progress: Progress) -> tuple[pl.DataFrame, InputSummary]:
    problems = Problems()
    name = str(source) if isinstance(source, Path) else "standard input" if isinstance(source, str) else "data frame"
    with _blaming(name, options.encoding):
        if isinstance(source, str | Path):
            file = InputFile(name, _content(source), options.encoding, progress)
            file_format = format_of(file)
            edits, kind, size = file_format.read(file, options, problems), file_format.name, file.size
        else:
            edits, kind, size = read_frame(source, options, problems), "frame", None
        problems.refuse_if_many(edits.height)
    return edits, InputSummary(
        name=name, format=kind, bytes=size, edits=edits.height, malformed=problems.count, first_problem=problems.first
    )


def _content(source: str | Path) -> Path | bytes:
    if isinstance(source, str):
        return sys.stdin.buffer.read()
    return source if source.is_file() else source.read_bytes()


@contextmanager
def _blaming(name: str, encoding: str = "") -> Iterator[None]:
    """Put the input's name in front of whatever goes wrong with it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{name}: this is not {encoding} text. Give its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except OSError as error:
        raise InputError(f"{name}: {(error.strerror or str(error)).lower()}. Check the path.") from error
