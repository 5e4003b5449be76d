"""What a Dask worker does for `clustered`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import polars as pl

from wikiquake._support.progress import silent
from wikiquake.batch.survey import Preparation, Survey
from wikiquake.knowledge import open_index
from wikiquake.methods import causal
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import CausalMethod
from wikiquake.model.detection import InputSummary
from wikiquake.model.edits import no_edits
from wikiquake.model.events import moment
from wikiquake.model.period import Period, within
from wikiquake.signals.marks import MARKS_LOOKBACK
from wikiquake.sources import ReadOptions
from wikiquake.sources.merge import merge_redirects
from wikiquake.sources.parents import sizes_of
from wikiquake.sources.reader import Reader
from wikiquake.sources.selection import Scope, Tally
from wikiquake.sources.slices import OVERLAP, SlicedEdits, daily_revisions

Observed = tuple[list[causal.Observation], Tally]


@dataclass(frozen=True)
class Part:
    """An input, by its number. An extracted folder is read only within the period."""

    number: int
    source: str
    period: Period


@dataclass(frozen=True)
class Stretch:
    """The seconds from `start` up to `stop`, or to the input's end."""

    start: int
    stop: int | None


@dataclass(frozen=True)
class Job:
    """All that a worker is told. The public methods are the tasks."""

    method: CausalMethod
    options: ReadOptions
    selection: Scope
    folders: Sequence[str]
    index: Path | None

    @property
    def warm_up(self) -> int:
        """The seconds before a stretch that its task observes, only to forget the result."""
        return self.method.tracker().memory + MARKS_LOOKBACK

    def read_for(self, stretch: Stretch) -> Period:
        known = _known(stretch.start - self.warm_up, stretch.stop)
        # From midnight, because the revisions that came before are known by the day.
        start = known.start and (known.start - OVERLAP).replace(hour=0, minute=0, second=0, microsecond=0)
        return Period(start, known.end and known.end + OVERLAP)

    def survey(self, part: Part) -> tuple[Survey, InputSummary, pl.DataFrame]:
        reader = self._reader([part.source], part.period)
        revisions = [daily_revisions(no_edits())]

        def batches() -> Iterator[pl.DataFrame]:
            for batch in reader.batches(silent):
                revisions.append(daily_revisions(batch))
                yield batch

        with self._preparation() as preparation:
            return preparation.survey(batches()), reader.summaries[0], pl.concat(revisions)

    def sizes(self, part: Part, ids: pl.Series) -> pl.DataFrame:
        return sizes_of(ids, self._reader([part.source], part.period).batches(silent))

    def observe(
        self, stretch: Stretch, sources: Sequence[str], survey: Survey, parents: pl.DataFrame, repeated: pl.DataFrame
    ) -> Observed:
        """What one pass over the whole input observes in this stretch."""
        before, own = _known(stretch.start - self.warm_up, stretch.start), _known(stretch.start, stretch.stop)

        def work(slices: Iterator[pl.DataFrame]) -> Observed:
            tallies: list[Tally] = []

            def chunks() -> Iterator[tuple[pl.DataFrame, int | None]]:
                for edits in slices:
                    rest = within(edits, own)
                    yield from ((chunk, None) for chunk in preparation.chunks(within(edits, before), survey, []))
                    if rest.height:
                        yield no_edits(), stretch.start - 1
                        yield from ((chunk, None) for chunk in preparation.chunks(rest, survey, tallies))
                yield no_edits(), stretch.start - 1
                yield no_edits(), stretch.stop and stretch.stop - 1

            observations = causal.observe(self.method.tracker(), chunks())
            return [
                each
                for each in observations
                if each.now >= stretch.start and (stretch.stop is None or each.now < stretch.stop)
            ], sum(tallies, Tally.of_nothing())

        read = self.read_for(stretch)
        earlier = repeated.filter(pl.col("day") < read.start)
        with self._preparation() as preparation:
            return SlicedEdits(self._reader(sources, read), silent, read, parents, earlier).consume(work)

    def _reader(self, sources: Sequence[str], period: Period) -> Reader:
        return Reader(sources, replace(self.options, period=period & self.options.period))

    @contextmanager
    def _preparation(self) -> Iterator[Preparation]:
        redirects = Reader(self.folders, self.options).folder_redirects() if self.folders else ()
        with (self.index and open_index(self.index)) or nullcontext() as knowledge:
            yield Preparation(
                self.selection, merge_redirects(list(redirects)), knowledge, death_dates=isinstance(self.method, Fused)
            )


def _known(start: int, stop: int | None) -> Period:
    """The times that count at these seconds. They are rounded up."""
    first, end = (None if second is None else moment(second - 1) + timedelta.resolution for second in (start, stop))
    return Period(first, end)
