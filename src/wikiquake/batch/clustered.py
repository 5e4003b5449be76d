"""A causal method on a Dask cluster. Workers read and observe stretches of time; the stories are followed here."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import polars as pl

from wikiquake._support.cluster import connect, require_visible
from wikiquake._support.dispatch import dispatch
from wikiquake._support.locations import Location, shown
from wikiquake._support.progress import Progress, silent
from wikiquake.batch import Found, descriptions
from wikiquake.batch.sliced import stories_from_slices
from wikiquake.batch.survey import Survey
from wikiquake.batch.tasks import Job, Part, Stretch
from wikiquake.errors import InputError
from wikiquake.methods import causal
from wikiquake.methods.registry import CausalMethod
from wikiquake.model.detection import InputSummary
from wikiquake.model.events import Event
from wikiquake.model.period import Period
from wikiquake.model.story_details import StoryDetails
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.parents import sizes_of
from wikiquake.sources.problems import naming_input
from wikiquake.sources.reader import Reader, require_edits
from wikiquake.sources.selection import Scope, Tally
from wikiquake.sources.slices import SlicedEdits, repeated_revisions
from wikiquake.sources.tables.extracted import extracted_span
from wikiquake.wikitext.cues.files import with_these_cues

STRETCH_ROWS = 2_000_000
# A warm-up is work done twice, so a stretch is at least this many times as long.
WARM_UPS_A_STRETCH = 3
_SURVEYED_AT_ONCE = timedelta(days=180)

Result = TypeVar("Result")


def find_on_cluster(
    address: str, method: CausalMethod, reader: Reader, selection: Scope, index: Path | None, progress: Progress
) -> Found:
    locations = _locations(reader)
    sources = {number: str(location) for number, location in locations.items()}
    index = index if reader.options.links else None
    job = Job(method, reader.options, selection, [sources[number] for number in reader.folders], index)
    parts = [Part(number, source, period) for number, source in sources.items() for period in _periods(reader, number)]
    with connect(address) as client:
        require_visible(client, [*locations.values(), *([index] if index else [])])

        def each(stage: str, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]]) -> Iterator[Result]:
            return _in_order(client, task, arguments, lambda done: progress(stage, done, len(arguments)))

        surveys, summaries, revisions = zip(*each("Surveying", job.survey, [(part,) for part in parts]), strict=True)
        survey, inputs = sum(surveys, Survey()), _summaries(reader, parts, summaries)
        repeated = repeated_revisions(pl.concat(revisions))
        del revisions
        require_edits(inputs)
        selection.check(survey.tally, inputs)

        ids = survey.missing_parents.unique()
        sizes = each("Finding parents", job.sizes, [(part, ids) for part in parts] if len(ids) else [])
        parents, survey = sizes_of(ids, sizes), replace(survey, missing_parents=ids.clear())

        def needed(stretch: Stretch) -> list[str]:
            read = job.read_for(stretch)
            meeting = (part.source for part, its in zip(parts, surveys, strict=True) if its.tally.meets(read))
            return list(dict.fromkeys(meeting))

        tallies: list[Tally] = []

        def observations() -> Iterator[causal.Observation]:
            plan = [
                (stretch, needed(stretch), survey, parents, repeated)
                for stretch in _stretches(survey.tally, job.warm_up)
            ]
            for observed, tally in each("Detecting", job.observe, plan):
                tallies.append(tally)
                yield from observed

        events, facts = descriptions.follow(method.tracker(), observations())

    return Found(events, inputs, sum(tallies, Tally.of_nothing()), partial(_stories, reader, parents, selection), facts)


def _stories(reader: Reader, parents: pl.DataFrame, selection: Scope, events: Sequence[Event]) -> list[StoryDetails]:
    return stories_from_slices(SlicedEdits(reader, silent, parents=parents), selection, events)


def _locations(reader: Reader) -> dict[int, Location]:
    """Each input by its number, as another machine would name it."""
    if dump := next(iter(reader.dumps.values()), None):
        raise InputError(f"{dump.name}: a dump is not divided by time. Run `extract` first, and give its folder.")
    locations = dict(reader.folders)
    for number, table in reader.tables.items():
        if reader.has_pipe or not isinstance(table, InputFile) or isinstance(table.content, bytes):
            raise InputError("--scheduler: workers cannot read a pipe or a data frame. Save it where they see it.")
        locations[number] = table.content
    return {number: at.resolve() if isinstance(at, Path) else at for number, at in sorted(locations.items())}


def _periods(reader: Reader, number: int) -> Iterator[Period]:
    """The periods in which an input is surveyed."""
    start = None
    if folder := reader.folders.get(number):
        with naming_input(shown(folder)):
            span = extracted_span(folder) & reader.options.period
        while span.start and span.end and (end := (start or span.start) + _SURVEYED_AT_ONCE) < span.end:
            yield Period(start, end)
            start = end
    yield Period(start)


def _summaries(reader: Reader, parts: Sequence[Part], of_parts: Sequence[InputSummary]) -> tuple[InputSummary, ...]:
    summaries: dict[int, InputSummary] = {}
    for part, summary in zip(parts, of_parts, strict=True):
        edits = summary.edits + (summaries[part.number].edits if part.number in summaries else 0)
        summaries[part.number] = msgspec.structs.replace(summary, name=reader.names[part.number], edits=edits)
    return tuple(summaries.values())


def _stretches(tally: Tally, warm_up: int) -> Iterator[Stretch]:
    days = tally.selected.group_by(pl.col("day").dt.epoch("s")).agg(pl.sum("read")).sort("day")
    # By a clock that is behind, an edit is known before its own day.
    start, rows = min(days["day"][0], tally.selected["first"].sort().dt.epoch("s")[0]), 0
    for day, edits in days.iter_rows():
        if rows >= STRETCH_ROWS and day - start >= WARM_UPS_A_STRETCH * warm_up:
            yield Stretch(start, day)
            start, rows = day, 0
        rows += edits
    yield Stretch(start, None)


def _in_order(
    client: Any, task: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], report: Callable[[int], None]
) -> Iterator[Result]:
    """Results wait in the workers' memory until they are used, so only a few are asked for ahead."""
    futures = dispatch(
        deque(arguments),
        lambda values: client.submit(with_these_cues(task), *values, pure=False),
        lambda: sum(client.nthreads().values()) + 1,
        in_order=True,
    )
    for done, (_, future) in enumerate(futures):
        report(done)
        yield future.result()
