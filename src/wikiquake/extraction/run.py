"""`extract`, which starts its workers before it imports anything heavy."""

import os
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wikiquake._support.locations import Location, locate
from wikiquake._support.progress import Progress, silent
from wikiquake.errors import InputError
from wikiquake.extraction.workers import Workers, share_count

if TYPE_CHECKING:
    from wikiquake.wikitext.cues.own import CuePaths

_Name = str | os.PathLike[str]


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
    start: str | date | None = None,
    end: str | date | None = None,
    namespaces: Collection[int] | None = (0,),
    words: bool = False,
    claims: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    wiki: str | None = None,
    cues: "CuePaths" = None,
    progress: Progress = silent,
) -> Extraction:
    """Write the edits, page-days and redirects of dumps to the folder `output`, as Parquet. Both may be URLs.

    `claims=False` saves the time of reading what each edit claims.
    `namespaces=None` keeps all. `jobs` is the number of processes, by default one a core. With `scheduler`, the
    address of a Dask scheduler, its workers do the work, at most `jobs` tasks at a time. `wiki` names the wiki of a
    dump that does not. Run again with the same arguments to resume.
    """
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be at least 1.")
    names = [
        locate(name) for name in (dumps if isinstance(dumps, Iterable) and not isinstance(dumps, str) else [dumps])
    ]
    with ExitStack() as stack:
        local = stack.enter_context(closing(Workers(jobs or os.cpu_count() or 1)))
        # Start-up is a fifth of the time for one uncompressed gigabyte, and nothing beside any other large job.
        if scheduler is None and len(names) == 1 and _is_plain_xml(names[0]):
            local.start(share_count(names[0].stat().st_size, local.jobs))

        from wikiquake.extraction import layout
        from wikiquake.extraction.folder import Folder
        from wikiquake.extraction.inputs import find_dumps
        from wikiquake.extraction.plan import extract_dumps
        from wikiquake.model.period import parse_period
        from wikiquake.sources.tables.folder_manifest import Settings
        from wikiquake.wikitext.cues.own import using_cues

        stack.enter_context(using_cues(cues))
        settings = Settings.of(parse_period(start, end), namespaces, words, wiki, claims)
        cluster = None
        if scheduler is not None:
            from wikiquake._support.cluster import connect
            from wikiquake.extraction.cluster_workers import ClusterWorkers

            cluster = ClusterWorkers(stack.enter_context(connect(scheduler)), jobs)
        found = find_dumps(names)
        # Workers have working directories of their own.
        opened = partial(Folder, locate(output).absolute(), found.dumps, found.absent, settings)
        if not (folder := opened()).manifest.finished:
            stack.enter_context(layout.writing(folder.path, "extract"))
            # Another run may have changed it before the lock was ours.
            folder = opened()
        skipped = len(folder.finished_dumps)
        if not folder.manifest.finished:
            if cluster:
                cluster.check([found.dumps[dump] for dump in found.dumps.keys() - folder.finished_dumps], folder.path)
            skipped = folder.begin()
            extract_dumps(found, folder, cluster or local, progress)
            folder.finish(cluster or local, progress)
    done = folder.manifest.dumps
    return Extraction(len(done), folder.manifest.pages, sum(each.revisions for each in done), skipped)


def _is_plain_xml(name: Location) -> bool:
    return isinstance(name, Path) and name.suffix == ".xml" and os.path.isfile(name)  # noqa: PTH113
