"""The work on one dump, or a share of one, which needs nothing but its own description."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from wikiquake._support.locations import Location, local_copy, shown
from wikiquake._support.progress import silent
from wikiquake.errors import InputError
from wikiquake.extraction.page_sets import PageSet
from wikiquake.extraction.pieces import Piece, stage
from wikiquake.model.history import History
from wikiquake.sources.dump import is_dump
from wikiquake.sources.dump.order import DisorderError
from wikiquake.sources.dump.reading import WHOLE, Share, read_dump
from wikiquake.sources.dump.seams import Seam
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.tables.extracted import wanted_edits
from wikiquake.sources.tables.folder_manifest import Settings
from wikiquake.sources.tables.mediawiki_history import history_batches, is_history


@dataclass(frozen=True, eq=False)
class Task:
    # Dask logs a failed task's repr, and a URL may hold a secret.
    dump: Location = field(repr=False)
    folder: Location = field(repr=False)
    name: str
    """What the names of its Parquet files start with."""
    settings: Settings
    share: Share = WHOLE
    threads: int = 1


@dataclass
class Result:
    pages: int = 0
    revisions: int = 0
    pieces: list[Piece] = field(default_factory=list)
    held_back: Seam | dict[str, bytes] | None = None
    """What is settled once all dumps are read: XML's seam, or the packed PageSet of a mediawiki_history file."""
    problems: InputProblems = field(default_factory=InputProblems)
    needs_one_reader: bool = False
    """The results of all the dump's shares are void."""


def run_task(task: Task, report: Callable[[int], None] = lambda offset: None) -> Result:
    result, options = Result(), task.settings.read_options()

    def write(batch: History) -> None:
        result.pieces += stage(batch, task.folder, f"{task.name}-{len(result.pieces):05}")

    try:
        with local_copy(task.dump) as path:
            file = InputFile(shown(task.dump), path, "utf-8", silent)
            if is_xml(file):
                threads = min(task.threads, os.cpu_count() or 1)
                read = partial(read_dump, path, options, write, report, share=task.share, threads=threads)
                try:
                    reading = read()
                except (DisorderError, InputError) as error:
                    # What a share takes for damage may come of skipping to a page within a comment.
                    if task.share != WHOLE:
                        return Result(needs_one_reader=True)
                    if isinstance(error, InputError):
                        raise
                    result.pieces.clear()
                    reading = read(sort=True)
                result.pages, result.revisions, result.held_back = reading.pages, reading.revisions, reading.seam
                result.problems.left_out = reading.left_out
            else:
                _read_history(file, task.settings, write, result)
    except InputError as error:
        raise InputError(f"{shown(task.dump)}: {error}") from error
    except UnicodeError as error:
        raise InputError(f"{shown(task.dump)}: this is not UTF-8 text. Download or copy it again.") from error
    return result


def is_xml(file: InputFile) -> bool:
    """Otherwise it is a mediawiki_history file. Anything else is refused."""
    if is_dump(file):
        return True
    try:
        if is_history(file):
            return False
    except UnicodeError:
        pass
    raise InputError("this is not an XML dump or a mediawiki_history file in UTF-8. `detect` reads other formats.")


def _read_history(file: InputFile, settings: Settings, write: Callable[[History], None], result: Result) -> None:
    options, problems, pages, rows = settings.read_options(), result.problems, PageSet(), 0
    for batch in history_batches(file, options, problems):
        edits = wanted_edits(batch.lazy(), options).collect()
        write(History(edits))
        pages.add(edits)
        rows, result.revisions = rows + batch.height, result.revisions + edits.height
    problems.refuse_if_many(rows)
    result.pages, result.held_back = len(pages), pages.packed()
