"""`extract`: plan the tasks, record each dump as it finishes, and settle the pages that span files."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from wikiquake.edits import ARTICLE_NAMESPACE
from wikiquake.errors import InputError
from wikiquake.extraction.folder import Folder, short_name
from wikiquake.extraction.task import Result, Task, write_tables
from wikiquake.extraction.workers import run_tasks
from wikiquake.history import History
from wikiquake.period import When, parse_period
from wikiquake.progress import Progress, silent
from wikiquake.sources.compression import is_compressed
from wikiquake.sources.dump import is_dump, is_dump_name
from wikiquake.sources.dump.reading import WHOLE
from wikiquake.sources.dump.seams import stitch
from wikiquake.sources.extracted import SEAMS, Dump, FinishedDump, Settings
from wikiquake.sources.files import InputFile
from wikiquake.sources.merge import concatenate
from wikiquake.sources.problems import blaming
from wikiquake.wikis import database_name

_Name = str | os.PathLike[str]
# About what this process reads while another one starts.
_HEAD_START_BYTES = 64 << 20
# Each share skims all that comes before it, so more shares gain little.
_MAX_SHARES = 4


@dataclass(frozen=True)
class Extraction:
    """What the folder holds. `skipped` of its `files` were finished by an earlier run."""

    files: int
    pages: int
    revisions: int
    skipped: int


def extract(
    dumps: _Name | Iterable[_Name],
    output: _Name,
    *,
    start: When | None = None,
    end: When | None = None,
    namespaces: Collection[int] | None = (ARTICLE_NAMESPACE,),
    words: bool = False,
    jobs: int | None = None,
    wiki: str | None = None,
    progress: Progress = silent,
) -> Extraction:
    """Write the edits, page-days and redirects of XML dumps to the folder `output`, as Parquet.

    `namespaces=None` keeps all. `jobs` is the number of processes, by default one a core. `wiki` names the wiki
    of a dump that does not. Run again with the same arguments to resume.
    """
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1.")
    period, jobs = parse_period(start, end), jobs or os.cpu_count() or 1
    wanted = None if namespaces is None else tuple(sorted(set(namespaces)))
    settings = Settings(period.start, period.end, wanted, words, database_name(wiki) if wiki else None)
    found = _find([dumps] if isinstance(dumps, str | os.PathLike) else dumps)
    folder = Folder(Path(output), found, settings)
    finished = {each.dump for each in folder.manifest.dumps}
    _extract_all([dump for dump in found if dump not in finished], folder, jobs, progress)

    batches: list[History] = []
    with blaming(str(output)):
        stitch(map(folder.seam, found), settings.read_options(), batches.append)
    write_tables(concatenate(batches), folder.path, SEAMS, even_empty=True)
    folder.manifest.finished = True
    folder.save()
    done = folder.manifest.dumps
    return Extraction(len(done), sum(d.pages for d in done), sum(d.revisions for d in done), len(finished))


def _find(names: Iterable[_Name]) -> list[Dump]:
    """Each dump once. A wrong file is refused now, not hours into the work."""
    dumps = []
    for given in map(Path, names):
        paths = sorted(filter(is_dump_name, given.rglob("*"))) if given.is_dir() else [given]
        if not paths:
            raise InputError(f"{given}: the folder has no .xml dumps. Name any other file itself.")
        for path in paths:
            with blaming(str(path)):
                if str(path) == "-" or (path.exists() and not path.is_file()):
                    raise InputError("a pipe cannot be resumed. Save the dump as a file, or give it to `detect`.")
                if not is_dump(InputFile(str(path), path, "utf-8", silent)):
                    raise InputError("this is not an XML dump in UTF-8. `detect` reads other formats directly.")
                dumps.append(Dump(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns))
    if not dumps:
        raise InputError("No dump was given. Name a file or a folder.")
    return list(dict.fromkeys(dumps))


def _extract_all(dumps: list[Dump], folder: Folder, jobs: int, progress: Progress) -> None:
    cores_each = max(1, jobs // max(1, len(dumps)))
    # The largest first, so that no worker is left alone with one at the end.
    plan = {
        Task(Path(dump.path), folder.path, f"{short_name(dump)}-{n}", folder.manifest.settings, share, cores_each): dump
        for dump in sorted(dumps, key=lambda dump: -dump.bytes)
        for n, share in enumerate(_shares(dump, cores_each))
    }
    results: dict[Task, Result] = {}

    def finish(task: Task, result: Result) -> None:
        results[task] = result
        parts = [results.get(other) for other, dump in plan.items() if dump is plan[task]]
        if len(done := [part for part in parts if part]) == len(parts):
            pages, revisions = sum(p.reading.pages for p in done), sum(p.reading.revisions for p in done)
            (seam,) = (part.reading.seam for part in done if part.reading.seam)
            folder.record(FinishedDump(plan[task], pages, revisions, sorted(f for p in done for f in p.files)), seam)
            for part in done:
                part.reading.seam = None

    def report(task: Task, offset: int) -> None:
        stage = f"Extracting {task.dump.name}, at {offset / 1e9:,.1f} GB of XML"
        progress(stage, len(results), len(plan) if len(dumps) > 1 else None)

    run_tasks(list(plan), jobs, finish, report)


def _shares(dump: Dump, cores: int) -> list[range]:
    """An uncompressed file's ranges. The last, which has the most to skim, comes first and so starts first."""
    count = min(cores, _MAX_SHARES, dump.bytes // (2 * _HEAD_START_BYTES) + 1)
    if count == 1 or is_compressed(Path(dump.path)):
        return [WHOLE]
    each = (dump.bytes - _HEAD_START_BYTES) // count
    return [range(*ends) for ends in pairwise([*range(0, count * each, each), WHOLE.stop])][::-1]
