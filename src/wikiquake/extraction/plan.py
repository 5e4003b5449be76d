"""The dumps' tasks, and recording each dump as it finishes."""

from collections import defaultdict
from functools import partial

from wikiquake._support.progress import Progress
from wikiquake.extraction.folder import Folder, short_name
from wikiquake.extraction.inputs import Inputs
from wikiquake.extraction.pieces import digest
from wikiquake.extraction.task import Result, Task, run_task
from wikiquake.extraction.workers import Runner, share_count
from wikiquake.sources.dump.reading import Share
from wikiquake.sources.tables.folder_manifest import Dump


def extract_dumps(found: Inputs, folder: Folder, workers: Runner, progress: Progress) -> None:
    _extract_unfinished(found, found.plain_xml, folder, workers, progress)
    if found.dumps.keys() - folder.finished_dumps:
        _extract_unfinished(found, set(), folder, workers, progress)


def _extract_unfinished(found: Inputs, shared: set[Dump], folder: Folder, workers: Runner, progress: Progress) -> None:
    """A `shared` dump that turns out to need one reader stays unfinished."""
    # The largest first, so that no worker is left alone with one at the end.
    dumps = sorted(found.dumps.keys() - folder.finished_dumps, key=lambda dump: (-dump.bytes, dump.path))
    cores_each, settings = max(1, workers.jobs // max(1, len(dumps))), folder.manifest.settings
    plan: dict[Task, Dump] = {}
    for dump in dumps:
        count = share_count(dump.bytes, cores_each) if dump in shared else 1
        # A cluster may still be running a task of an interrupted run, which must not overwrite other rows.
        name = f"{short_name(dump)}-{digest(dump, settings, count)}"
        for turn in range(count):
            task = Task(found.dumps[dump], folder.path, f"{name}-{turn}", settings, Share(turn, count), cores_each)
            plan[task] = dump
    shares: dict[Dump, dict[int, Result]] = defaultdict(dict)
    done, total = 0, len(plan) if len(dumps) > 1 else None

    def finish(task: Task, result: Result) -> None:
        nonlocal done
        if not result.needs_one_reader:
            shares[plan[task]][task.share.turn] = result
        if len(shares[plan[task]]) == task.share.readers:
            folder.record(plan[task], [share for _, share in sorted(shares.pop(plan[task]).items())])
        done += 1
        progress("Extracting", done, total)

    def report(task: Task, offset: int) -> None:
        progress(f"Extracting {plan[task].name}, at {offset / 1e9:,.1f} GB of XML", done, total)

    workers.run(run_task, list(plan), finish, here=lambda task: run_task(task, partial(report, task)))
