"""Which dumps there are, their tasks, and recording each dump as it finishes."""

from collections.abc import Iterable
from pathlib import Path

from wikiquake.errors import InputError
from wikiquake.extraction.folder import Folder, short_name
from wikiquake.extraction.task import Result, Task
from wikiquake.extraction.workers import Workers, share_count
from wikiquake.progress import Progress, silent
from wikiquake.sources.compression import is_compressed
from wikiquake.sources.dump import is_dump, is_dump_name
from wikiquake.sources.dump.reading import Share
from wikiquake.sources.extracted import Dump, FinishedDump
from wikiquake.sources.files import InputFile
from wikiquake.sources.problems import blaming


def find_dumps(names: Iterable[Path]) -> list[Dump]:
    """Each dump once. A wrong file is refused now, not hours into the work."""
    dumps = []
    for given in names:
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


def extract_dumps(dumps: list[Dump], folder: Folder, workers: Workers, progress: Progress) -> None:
    cores_each = max(1, workers.jobs // max(1, len(dumps)))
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
            # Its texts are on disk now, and there may be thousands of dumps.
            for part in done:
                part.reading.seam = None

    def report(task: Task, offset: int) -> None:
        stage = f"Extracting {task.dump.name}, at {offset / 1e9:,.1f} GB of XML"
        progress(stage, len(results), len(plan) if len(dumps) > 1 else None)

    workers.run(list(plan), finish, report)


def _shares(dump: Dump, cores: int) -> list[Share]:
    count = 1 if is_compressed(Path(dump.path)) else share_count(dump.bytes, cores)
    return [Share(turn, count) for turn in range(count)]
