"""The dumps' tasks, and recording each dump as it finishes."""

from collections import defaultdict
from functools import partial
from itertools import pairwise
from pathlib import Path

from wikiquake._support.progress import Progress
from wikiquake.extraction.folder import Folder, short_name
from wikiquake.extraction.inputs import Inputs
from wikiquake.extraction.pieces import digest
from wikiquake.extraction.task import Result, Task, run_task
from wikiquake.extraction.workers import Runner, share_count
from wikiquake.sources.dump.cuts import find_cuts
from wikiquake.sources.dump.reading import WHOLE, Share
from wikiquake.sources.files.compression import is_bzip2
from wikiquake.sources.tables.folder_manifest import Dump

# Compressed. A worker takes about as long to start as this takes to read.
_MIN_PART_BYTES = 2 << 20
# Work is uneven along a file, and whoever is free takes the next part.
_PARTS_A_CORE = 4


def extract_dumps(found: Inputs, folder: Folder, workers: Runner, progress: Progress) -> None:
    _extract_unfinished(found, found.divisible, folder, workers, progress)
    if found.dumps.keys() - folder.finished_dumps:
        _extract_unfinished(found, {}, folder, workers, progress)


def _shares(path: Path, size: int, cores: int) -> list[Share]:
    if not is_bzip2(path):
        count = share_count(size, cores)
        return [Share(turn, count) for turn in range(count)]
    cuts = find_cuts(path, min(cores * _PARTS_A_CORE, size // _MIN_PART_BYTES))
    return [Share(turn, len(cuts) + 1, *ends) for turn, ends in enumerate(pairwise([None, *cuts, None]))]


def _extract_unfinished(
    found: Inputs, shared: dict[Dump, Path], folder: Folder, workers: Runner, progress: Progress
) -> None:
    """A `shared` dump that turns out to need one reader stays unfinished."""
    # The largest first, so that no worker is left alone with one at the end.
    dumps = sorted(found.dumps.keys() - folder.finished_dumps, key=lambda dump: (-dump.bytes, dump.path))
    cores_each, settings = max(1, workers.jobs // max(1, len(dumps))), folder.manifest.settings
    plan: dict[Task, Dump] = {}
    for dump in dumps:
        division = _shares(shared[dump], dump.bytes, cores_each) if dump in shared and cores_each > 1 else [WHOLE]
        # A cluster may still be running a task of an interrupted run, which must not overwrite other rows.
        name = f"{short_name(dump)}-{digest(dump, settings, division)}"
        for share in division:
            task = Task(found.dumps[dump], folder.path, f"{name}-{share.turn}", settings, share, cores_each)
            plan[task] = dump
    shares: dict[Dump, dict[int, Result]] = defaultdict(dict)
    done, total = 0, len(plan) if len(dumps) > 1 or any(task.share.is_cut for task in plan) else None

    def finish(task: Task, result: Result) -> None:
        nonlocal done
        if not result.needs_one_reader:
            shares[plan[task]][task.share.turn] = result
        if len(shares[plan[task]]) == task.share.readers:
            folder.record(plan[task], [share for _, share in sorted(shares.pop(plan[task]).items())])
        done += 1
        progress("Extracting", done, total)

    def report(task: Task, offset: int) -> None:
        place = "" if task.share.is_cut else f", at {offset / 1e9:,.1f} GB of XML"
        progress(f"Extracting {plan[task].name}{place}", done, total)

    workers.run(run_task, list(plan), finish, here=lambda task: run_task(task, partial(report, task)))
