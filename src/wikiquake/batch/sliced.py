"""A causal method on any length of time, a slice at a time, on this machine."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from wikiquake._support.ahead import ahead
from wikiquake._support.progress import Progress
from wikiquake.batch import Found, descriptions
from wikiquake.batch.survey import Preparation, Survey
from wikiquake.knowledge import Knowledge
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import CausalMethod
from wikiquake.model.edits import with_own_text
from wikiquake.model.events import Event
from wikiquake.model.story_details import StoryDetails
from wikiquake.signals.story_details import on_pages_of, stories_from_edits
from wikiquake.sources.reader import Reader, require_edits
from wikiquake.sources.selection import Scope, Tally
from wikiquake.sources.slices import SlicedEdits


def find_in_slices(
    method: CausalMethod, reader: Reader, selection: Scope, knowledge: Knowledge | None, progress: Progress
) -> Found:
    edits = SlicedEdits(reader, progress)
    preparation = Preparation(
        selection, edits.redirects, knowledge if reader.options.links else None, death_dates=isinstance(method, Fused)
    )
    survey = preparation.survey(edits.batches(progress)) if preparation.needs_survey else Survey()

    def detect(slices: Iterator[pl.DataFrame]) -> tuple[list[Event], pl.DataFrame, Tally]:
        tallies: list[Tally] = []
        with ahead(chunk for each in slices for chunk in preparation.chunks(each, survey, tallies)) as chunks:
            return *descriptions.run(method.tracker(), chunks), sum(tallies, Tally.of_nothing())

    events, facts, tally = edits.consume(detect, progress)
    require_edits(reader.summaries)
    selection.check(tally, reader.summaries)
    return Found(events, reader.summaries, tally, partial(stories_from_slices, edits, selection), facts)


def stories_from_slices(edits: SlicedEdits, selection: Scope, events: Sequence[Event]) -> list[StoryDetails]:
    """Only a report asks for this, so the input is read again rather than kept."""
    wanted = on_pages_of(events)
    rows = edits.consume(lambda slices: pl.concat(with_own_text(each.filter(wanted)) for each in slices))
    return stories_from_edits(events, selection.split(rows)[0])
