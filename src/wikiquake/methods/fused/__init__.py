"""`fused`: score each page from all the evidence present, then group pages into stories. See docs/how-it-works.md."""

from dataclasses import dataclass

import polars as pl

from wikiquake.errors import InputError
from wikiquake.methods.fused.grouping.membership import Membership
from wikiquake.methods.fused.grouping.stories import Stories
from wikiquake.methods.fused.model import Model, fitted_model
from wikiquake.methods.fused.scoring.context import WINDOW
from wikiquake.methods.fused.scoring.scorer import MEMORY, PageScorer, ScoredEdits
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event

_LEAST_CONFIDENCE = 0.3


@dataclass(frozen=True, kw_only=True)
class Fused:
    """`min_confidence` is how sure one of a story's pages must make us before the story is reported."""

    min_confidence: float = 0.8

    def __post_init__(self) -> None:
        if not isinstance(self.min_confidence, int | float) or not _LEAST_CONFIDENCE <= self.min_confidence < 1:
            raise InputError(
                f"min_confidence is {self.min_confidence!r}; give a number from {_LEAST_CONFIDENCE} to under 1"
            )

    def tracker(self, model: Model | None = None) -> "FusedTracker":
        return FusedTracker(model or fitted_model(), self.min_confidence)


class FusedTracker:
    lookback = WINDOW
    memory = MEMORY
    # Whether `advance` also returns the versions of an event that a later one in the same call replaces.
    keeps_turns = True

    _model: Model
    _min_confidence: float
    _scorer: PageScorer
    stories: Stories | None

    def __init__(self, model: Model, min_confidence: float) -> None:
        self._model = model
        self._min_confidence = min_confidence
        self._scorer = PageScorer(model.page)
        self.stories = None

    def observe(self, recent: pl.DataFrame, first_new: int, now: int) -> ScoredEdits:
        return self._scorer.score(recent, first_new, now)

    def advance(self, observed: ScoredEdits, now: int) -> list[Event]:
        if self.stories is None:
            if observed.since is None:
                return []
            members = Membership(self._model, observed.since, keeps_turns=self.keeps_turns)
            self.stories = Stories(members, self._min_confidence)
        scored, arrivals = observed.of_interest(self.stories.pages.keys())
        for position in arrivals:
            self.stories.see(scored, position, observed.notices)
        self.stories.pass_time(now)
        return self.stories.members.changes()

    def finish(self, observed: ScoredEdits, now: int) -> list[Event]:
        return []

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        if self.stories:
            self.stories.forget(page)
