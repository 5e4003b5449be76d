"""Reading any mix of inputs into one edit table."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import polars as pl

from wikiquake.detection import InputSummary
from wikiquake.errors import InputError
from wikiquake.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA, History
from wikiquake.progress import Progress, silent
from wikiquake.sources import compression
from wikiquake.sources.dump import is_dump, is_dump_name
from wikiquake.sources.extracted import MANIFEST, extracted_files, is_extracted, read_extracted
from wikiquake.sources.files import InputFile
from wikiquake.sources.formats import FORMATS, format_of
from wikiquake.sources.frames import read_frame
from wikiquake.sources.merge import merge, merge_dumps
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import Problems, blaming

if TYPE_CHECKING:
    from wikiquake.sources.dump.seams import Seam

STDIN = "-"
_SUFFIXES = tuple(dict.fromkeys(suffix for known in FORMATS for suffix in known.suffixes))
_COMPANION_FILES = ("manifest.json", "labels.tsv", "types.tsv")
_DEFAULT_OPTIONS = ReadOptions()


class PandasFrame(Protocol):
    """A pandas DataFrame, described so that pandas need not be installed."""

    @property
    def iloc(self) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


@dataclass(frozen=True)
class LoadedEdits:
    """`page_days` and `redirects` are as in History, and empty unless an input is or comes from an XML dump."""

    edits: pl.DataFrame
    inputs: tuple[InputSummary, ...]
    page_days: pl.DataFrame = field(default_factory=PAGE_DAY_SCHEMA.to_frame)
    redirects: pl.DataFrame = field(default_factory=REDIRECT_SCHEMA.to_frame)


def load_edits(
    sources: Source | Iterable[Source], options: ReadOptions = _DEFAULT_OPTIONS, progress: Progress = silent
) -> LoadedEdits:
    """Every edit in the sources once, in order of KNOWN_AT, and a summary of each file or frame."""
    inputs = list(_expand(sources))
    if not inputs:
        raise InputError("No input was given. Name a file, a folder, or - for standard input.")
    reader = _Reader(options, progress)
    summaries = []
    for done, source in enumerate(inputs):
        progress("Reading inputs", done, len(inputs))
        summaries.append(reader.read(source))
    history = reader.finish()
    progress("Reading inputs", len(inputs), len(inputs))
    if history.edits.is_empty() and summaries[0].bytes is not None:
        others = " and the other inputs" if len(inputs) > 1 else ""
        cause = ", only a header or other kinds of event."
        if reader.from_dumps:
            cause = " in the period and namespaces asked for. Check --from and --to."
        raise InputError(f"{summaries[0].name}{others}: no edits{cause}")
    return LoadedEdits(history.edits, tuple(summaries), history.page_days, history.redirects)


def input_paths(sources: Source | Iterable[Source]) -> list[Path]:
    """The files that `load_edits` reads."""
    paths = []
    for path in _expand(sources):
        if isinstance(path, Path):
            with blaming(str(path)):
                paths += [path / MANIFEST, *extracted_files(path)] if path.is_dir() else [path]
    return paths


def _expand(sources: Source | Iterable[Source]) -> Iterator[Source]:
    if isinstance(sources, pl.DataFrame | pl.LazyFrame) or hasattr(sources, "iloc"):
        yield sources  # type: ignore[misc]
    elif isinstance(sources, str) and sources == STDIN:
        yield STDIN
    elif isinstance(sources, str | os.PathLike):
        path = Path(sources)
        with blaming(str(path)):
            files = _files_in(path) if path.is_dir() else [path]
        yield from files
    elif isinstance(sources, Iterable) and not isinstance(sources, dict | bytes):
        for source in sources:
            yield from _expand(source)
    else:
        raise InputError(f"Edits cannot be read from a {type(sources).__name__}. Give a path or a data frame.")


def _files_in(folder: Path) -> list[Path]:
    """A folder written by `extract` counts as one file."""
    extracted = {path.parent for path in folder.rglob(MANIFEST) if is_extracted(path.parent)}
    if folder in extracted:
        return [folder]

    def holds_edits(path: Path) -> bool:
        if any(part.startswith(".") for part in path.relative_to(folder).parts) or extracted.intersection(path.parents):
            return False
        name = (path.stem if path.suffix.lower() in compression.SUFFIXES else path.name).lower()
        is_table = name.endswith(_SUFFIXES) and not name.endswith(_COMPANION_FILES) and path.is_file()
        return is_table or is_dump_name(path) or path in extracted

    if files := sorted(filter(holds_edits, folder.rglob("*"))):
        return files
    raise InputError(f"the folder has no {', '.join(_SUFFIXES)} or .xml files. Name any other file itself.")


class _Reader:
    """Dumps are kept apart from the other inputs until all are read, because a page may span several."""

    def __init__(self, options: ReadOptions, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._tables: list[pl.DataFrame] = []
        self._seams: list[Seam] = []
        self.from_dumps: list[History] = []

    def read(self, source: Source) -> InputSummary:
        problems, options = Problems(), self._options
        name = (
            str(source) if isinstance(source, Path) else "standard input" if isinstance(source, str) else "data frame"
        )
        with blaming(name, options.encoding):
            if isinstance(source, Path) and source.is_dir():
                return self._read_extracted(source)
            if isinstance(source, str | Path):
                file = InputFile(name, _content(source), options.encoding, self._progress)
                if is_dump(file):
                    return self._read_dump(file)
                file_format = format_of(file)
                edits, kind, size = file_format.read(file, options, problems), file_format.name, file.size
            else:
                edits, kind, size = read_frame(source, options, problems), "frame", None
            problems.refuse_if_many(edits.height)
        self._tables.append(edits)
        return InputSummary(
            name=name,
            format=kind,
            bytes=size,
            edits=edits.height,
            malformed=problems.count,
            first_problem=problems.first,
        )

    def finish(self) -> History:
        if not self.from_dumps:
            return History(merge(self._tables))
        if self._seams:
            from wikiquake.sources.dump.seams import stitch

            stitch(self._seams, self._options, self.from_dumps.append)
        return merge_dumps(self.from_dumps, self._tables)

    def _read_extracted(self, folder: Path) -> InputSummary:
        self.from_dumps.append(read_extracted(folder, self._options))
        size = sum(file.stat().st_size for file in extracted_files(folder))
        return InputSummary(name=str(folder), format="extract", bytes=size, edits=self.from_dumps[-1].edits.height)

    def _read_dump(self, file: InputFile) -> InputSummary:
        from wikiquake.sources.dump.reading import read_dump

        total = None if isinstance(file.content, bytes) or compression.is_compressed(file.content) else file.size
        reading = read_dump(
            file.content,
            self._options,
            self.from_dumps.append,
            lambda offset: self._progress(f"Reading {file.name}", offset, total),
        )
        self._seams += [reading.seam] if reading.seam else []
        return InputSummary(name=file.name, format="xml", bytes=file.size, edits=reading.revisions)


def _content(source: str | Path) -> Path | bytes:
    if isinstance(source, str):
        return sys.stdin.buffer.read()
    return source if source.is_file() else source.read_bytes()
