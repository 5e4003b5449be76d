"""Any mix of inputs as batches of edits, in the order of the inputs."""

import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

import polars as pl

from wikiquake._support.locations import Location, accessing, local_copy, locate, shown
from wikiquake._support.progress import Progress, silent
from wikiquake.errors import InputError
from wikiquake.model.detection import InputSummary
from wikiquake.model.history import History
from wikiquake.model.period import Period
from wikiquake.sources.dump import is_dump, is_dump_name
from wikiquake.sources.files import compression
from wikiquake.sources.files.input_file import MAX_LINE_BYTES, InputFile, line_too_long
from wikiquake.sources.formats import format_of
from wikiquake.sources.inputs import STDIN, Source, expand
from wikiquake.sources.merge import DUMPS, placed, placed_table
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems, naming_input
from wikiquake.sources.tables.extracted import (
    covered_period,
    edit_batches,
    extracted_files,
    read_extracted,
    read_redirects,
)
from wikiquake.sources.tables.folder_manifest import is_extracted, read_manifest
from wikiquake.sources.tables.frames import read_frame

if TYPE_CHECKING:
    from wikiquake.sources.dump.seams import Seam

Sink = Callable[[History], None]


class Reader:
    """The inputs by kind, each under its number. Every batch of edits has its `place`; see `merge`."""

    def __init__(self, sources: Source | Iterable[Source], options: ReadOptions) -> None:
        self.options = options
        self.tables: dict[int, InputFile | Source] = {}
        self.dumps: dict[int, InputFile] = {}
        self.folders: dict[int, Location] = {}
        self.names: dict[int, str] = {}
        self.has_pipe = False
        self._summaries: dict[int, InputSummary] = {}
        inputs = list(expand(sources))
        if not inputs:
            raise InputError("No input was given. Name a file, a folder, or - for standard input.")
        for number, source in enumerate(inputs):
            if isinstance(source, str | Path):
                name = self.names[number] = "standard input" if source == STDIN else shown(source)
                with naming_input(name, options.encoding):
                    self._add_file(number, name, source)
            else:
                self.tables[number] = source

    def _add_file(self, number: int, name: str, source: str | Path) -> None:
        content: Location | bytes = self._keep(sys.stdin.buffer) if source == STDIN else locate(source)
        if not isinstance(content, bytes) and is_extracted(content):
            self.folders[number] = content
            return
        if not isinstance(content, Path | bytes) and content.protocol not in ("http", "https"):
            with accessing(content):
                if content.is_dir():
                    raise InputError("this prefix was not written by `extract`. Extract it first, or name its files.")
        if isinstance(content, Path) and not content.is_file():
            with content.open("rb") as pipe:
                content = self._keep(pipe)
        file = InputFile(name, content, self.options.encoding, silent)
        # A copy is asked, because a file keeps its head, which would add up over many.
        is_xml = is_dump(replace(file)) if isinstance(content, Path | bytes) else is_dump_name(content)
        (self.dumps if is_xml else self.tables)[number] = file

    def _keep(self, pipe: IO[bytes]) -> Path | bytes:
        """A pipe can be read only once. A long one is saved for as long as this reader lives."""
        self.has_pipe = True
        start = pipe.read(MAX_LINE_BYTES)
        if len(start) < MAX_LINE_BYTES:
            return start
        if b"\n" not in start and b"\r" not in start:
            raise line_too_long()
        copy = Path(tempfile.mkdtemp(prefix="wikiquake-"), "pipe")
        weakref.finalize(self, shutil.rmtree, copy.parent, ignore_errors=True)
        with copy.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(pipe, file)
        return copy

    @property
    def summaries(self) -> tuple[InputSummary, ...]:
        """Of the inputs that have been read to their end."""
        return tuple(summary for _, summary in sorted(self._summaries.items()))

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """Of all the inputs but the dumps, which can only be read through."""
        yield from self.table_batches(progress)
        yield from self._folder_batches(progress)

    def table_batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for done, (number, table) in enumerate(self.tables.items()):
            progress("Reading inputs", done, len(self.tables))
            yield from self._read_table(number, table, progress)

    def _folder_batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for number, folder in self.folders.items():
            rows = 0
            with naming_input(shown(folder)):
                for edits in edit_batches(folder, self.options):
                    if edits.height:
                        progress(f"Reading {shown(folder)}, at {edits['timestamp'][0]:%Y-%m-%d}", rows, None)
                    rows += edits.height
                    yield placed(edits, DUMPS + number, rows - edits.height)
                self._note_folder(number, rows)

    def folder_redirects(self) -> Iterator[pl.DataFrame]:
        for folder in self.folders.values() if self.options.links else ():
            with naming_input(shown(folder)):
                yield read_redirects(folder)

    def read_folders(self, sink: Sink) -> None:
        """All three tables of each folder, at once."""
        for number, folder in self.folders.items():
            with naming_input(shown(folder)):
                history = read_extracted(folder, self.options)
                self._note_folder(number, history.edits.height)
            sink(replace(history, edits=placed(history.edits, DUMPS + number)))

    def read_dumps(self, sink: Sink, retract: Callable[[int], None], progress: Progress) -> None:
        """A page may span several dumps, so its rows at their ends come last.

        A dump that turns out to need sorting is read again, after `retract` is told how many batches are void.
        """
        if not self.dumps:
            return
        from wikiquake.sources.dump.order import DisorderError
        from wikiquake.sources.dump.seams import stitch

        rows = batches = 0

        def place(batch: History) -> None:
            nonlocal rows, batches
            sink(replace(batch, edits=placed(batch.edits, 2 * DUMPS - 1, rows)))
            rows, batches = rows + batch.edits.height, batches + 1

        seams = []
        for number, file in self.dumps.items():
            batches = 0
            try:
                seams.append(self._read_dump(number, file, place, progress, sort=False))
            except DisorderError:
                retract(batches)
                seams.append(self._read_dump(number, file, place, progress, sort=True))
        stitch(filter(None, seams), self.options, place)

    def _read_table(self, number: int, table: InputFile | Source, progress: Progress) -> Iterator[pl.DataFrame]:
        problems, rows = InputProblems(), 0
        name = table.name if isinstance(table, InputFile) else "data frame"
        with naming_input(name, self.options.encoding), ExitStack() as stack:
            if isinstance(table, InputFile):
                file = stack.enter_context(_at_hand(table, progress))
                file_format = format_of(file)
                batches, kind, size = file_format.read(file, self.options, problems), file_format.name, file.size
            else:
                batches, kind, size = read_frame(table, self.options, problems), "frame", None
            for edits in placed_table(batches, number):
                yield edits
                rows += edits.height
            problems.refuse_if_many(rows)
        self._summaries[number] = problems.summary(name, kind, size, rows)

    def _note_folder(self, number: int, edits: int) -> None:
        folder = self.folders[number]
        with accessing(folder):
            size = sum(file.stat().st_size for file in extracted_files(folder))
        covered, fetched = covered_period(folder), read_manifest(folder).fetched
        self._summaries[number] = InputSummary(
            name=shown(folder),
            format="extract",
            bytes=size,
            edits=edits,
            start=covered.start,
            end=covered.end,
            api=fetched.api if fetched else None,
            over_edits=fetched.over_edits if fetched else 0,
        )

    def _read_dump(self, number: int, file: InputFile, sink: Sink, progress: Progress, *, sort: bool) -> "Seam | None":
        from wikiquake.sources.dump.reading import read_dump

        with naming_input(file.name, self.options.encoding), _at_hand(file, progress) as file:
            size = file.size
            total = None if isinstance(file.content, bytes) or compression.is_compressed(file.content) else size
            reading = read_dump(
                file.content,
                self.options,
                sink,
                lambda offset: progress(f"Reading {file.name}", offset, total),
                sort=sort,
            )
        self._summaries[number] = InputProblems(left_out=reading.left_out).summary(
            file.name, "xml", size, reading.revisions
        )
        return reading.seam


def require_edits(inputs: tuple[InputSummary, ...]) -> None:
    """An empty data frame may be meant, but files without one edit are a mistake."""
    if inputs[0].bytes is None or any(summary.edits for summary in inputs):
        return
    others = " and the other inputs" if len(inputs) > 1 else ""
    cause = ", only a header or other kinds of event."
    if any(summary.format in ("xml", "extract") for summary in inputs):
        cause = " in the period and namespaces asked for. Check --from and --to."
    raise InputError(f"{inputs[0].name}{others}: no edits{cause}")


def warn_of_missing_periods(inputs: Sequence[InputSummary], asked: Period) -> None:
    """Only extracted folders state their periods, so any other input may fill a gap."""
    covered = sorted((each.start, each.end) for each in inputs if each.start and each.end)
    if len(covered) < len(inputs) or not covered:
        return
    reached, stop = asked.start or covered[0][0], asked.end or max(end for _, end in covered)
    for start, end in (*covered, (stop, stop)):
        if reached < (gap_end := min(start, stop)):
            names = inputs[0].name + (" and the other folders" if len(inputs) > 1 else "")
            warnings.warn(
                f"{names}: nothing from {reached:%Y-%m-%d %H:%M} to {gap_end:%Y-%m-%d %H:%M} UTC is in the tables, "
                "so its events are missing. Extract or fetch that period too, or change --from and --to.",
                stacklevel=3,
            )
        reached = max(reached, end)


@contextmanager
def _at_hand(file: InputFile, progress: Progress) -> Iterator[InputFile]:
    with nullcontext(file.content) if isinstance(file.content, bytes) else local_copy(file.content) as content:
        yield replace(file, content=content, progress=progress)
