"""`fused`: score each page from all the evidence present, then group pages into stories. See docs/fused.md."""

import math
from dataclasses import dataclass

import polars as pl

from wikiquake.errors import InputError
from wikiquake.events import Event
from wikiquake.methods.fused.context import WINDOW
from wikiquake.methods.fused.features import IS_CROWDED, Evidence
from wikiquake.methods.fused.model import Model, fitted_model
from wikiquake.methods.fused.observer import Observer
from wikiquake.methods.fused.pages import Sighting
from wikiquake.methods.fused.stories import Stories

# Below this a page can neither found a story nor join one.
FOLLOWING_CONFIDENCE = 0.3
# The labelled captures have hardly a topic with over 8 editors in other languages, so this slope is set by hand.
_WORLDWIDE = 2 * (pl.col("elsewhere") / 8).clip(1).log()


@dataclass(frozen=True, kw_only=True)
class Fused:
    """`min_confidence` is how sure one of a story's pages must make us before the story is reported."""

    min_confidence: float = 0.8

    def __post_init__(self) -> None:
        if not isinstance(self.min_confidence, int | float) or not FOLLOWING_CONFIDENCE <= self.min_confidence < 1:
            raise InputError(
                f"min_confidence is {self.min_confidence!r}; give a number from {FOLLOWING_CONFIDENCE} to under 1"
            )

    def tracker(self, model: Model | None = None) -> "FusedTracker":
        return FusedTracker(model or fitted_model(), self.min_confidence)


class FusedTracker:
    lookback = WINDOW

    def __init__(self, model: Model, min_confidence: float) -> None:
        self._model = model
        self._min_confidence = min_confidence
        self._observer = Observer()
        self.stories: Stories | None = None

    def advance(self, recent: pl.DataFrame, first_new: int, now: int) -> list[Event]:
        if self.stories is None:
            if recent.is_empty():
                return []
            self.stories = Stories(self._model.pair, self._min_confidence, recent["at"][0])
        evidence = self._observer.observe(recent, first_new, self.stories.pages.keys())
        if evidence is not None:
            sightings, arrivals = self._sightings(evidence, list(self.stories.pages))
            for position in arrivals:
                self.stories.see(sightings, position)
        self.stories.pass_time(now)
        return self.stories.changes()

    def finish(self, recent: pl.DataFrame, now: int) -> list[Event]:
        return []

    def _sightings(self, evidence: Evidence, followed: list[int]) -> tuple[list[Sighting], list[int]]:
        """The edits of pages that are or will be followed, and the new ones' positions in order of arrival."""
        floor = math.log(FOLLOWING_CONFIDENCE / (1 - FOLLOWING_CONFIDENCE))
        edits = evidence.edits.with_columns(
            log_odds=pl.Series(self._model.page.log_odds(evidence.features)) + _WORLDWIDE
        ).with_columns(
            warm=pl.all_horizontal(
                pl.col("row").is_not_null(),
                IS_CROWDED,
                ~pl.col("revert"),
                pl.col("devoted") > 0,
                pl.col("log_odds") >= floor,
            )
        )
        pages = pl.concat([edits.filter("warm")["page"], pl.Series(followed, dtype=pl.UInt64)])
        edits = edits.filter(pl.col("page").is_in(pages.implode())).with_columns(
            made_at=pl.col("timestamp").dt.epoch("s"), window_start=pl.int_range(pl.len()) + 1 - pl.col("window_edits")
        )
        arrivals = edits["row"].arg_sort(nulls_last=True).head(edits["row"].count())
        columns = (edits[name].to_list() for name in Sighting._fields)
        return list(map(Sighting._make, zip(*columns, strict=True))), arrivals.to_list()
