"""`detect` on files, which runs a method `at_once`, `sliced` by time, and `clustered`. All find the same."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from wikiquake.model.detection import InputSummary
from wikiquake.model.events import Event
from wikiquake.model.story_details import StoryDetails
from wikiquake.sources.selection import Tally


@dataclass(frozen=True)
class Found:
    events: list[Event]
    inputs: tuple[InputSummary, ...]
    tally: Tally
    stories: Callable[[Sequence[Event]], list[StoryDetails]]
    # The page facts that came with the edits.
    facts: pl.DataFrame
