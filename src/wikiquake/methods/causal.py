"""The one shape of the causal methods: `step(state, edits) → (state, changes)`.

A file, a year in slices and a live stream all go through `step`, and any chunking gives the same events.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from wikiquake.edits import no_edits
from wikiquake.errors import InputError
from wikiquake.events import Event, ranked
from wikiquake.signals.marks import AT, MARKS_LOOKBACK, mark


class Tracker(Protocol):
    """One method's running memory. Times are seconds since 1970."""

    @property
    def lookback(self) -> int:
        """How many seconds of edits before the previous `now` the next `advance` needs."""

    def advance(self, recent: pl.DataFrame, first_new: int, now: int) -> list[Event]:
        """Consume the rows of `recent` from `first_new` on, and return the events that changed.

        `recent` holds marked edits in order of `at`. Every edit up to and including the second `now` has
        arrived. Rows older than `lookback` may or may not be there, so they must make no difference.
        """

    def finish(self, recent: pl.DataFrame, now: int) -> list[Event]:
        """The input ended at `now`: return what was waiting for more time to pass."""


@dataclass
class State:
    """All that a causal method remembers. Its size depends on the edit rate, not on how long it has run."""

    tracker: Tracker
    recent: pl.DataFrame = field(default_factory=lambda: mark(None, no_edits()))
    # The latest second's edits wait here, because the next chunk may hold more of that second.
    held: pl.DataFrame = field(default_factory=no_edits)
    now: int | None = None


def step(state: State, edits: pl.DataFrame, *, until: int | None = None) -> tuple[State, list[Event]]:
    """Consume the next rows of an edit table; return the state and the new version of each changed event.

    `until` promises that no later chunk holds an edit known at or before that second. The state passed in is
    used up.
    """
    edits = pl.concat([state.held, edits]) if state.held.height else edits
    at = edits.select(AT).to_series()
    if not at.is_sorted() or (len(at) and state.now is not None and at[0] <= state.now):
        raise InputError("edits must reach step() in order of time; give a late edit its arrival time as known_at")
    bounds = [time for time in (at[-1] - 1 if len(at) else None, until) if time is not None]
    if not bounds or (state.now is not None and max(bounds) <= state.now):
        state.held = edits
        return state, []
    now = max(bounds)
    ready = at.search_sorted(now, side="right")
    recent = mark(state.recent, edits.head(ready))
    changes = state.tracker.advance(recent, state.recent.height, now)
    expired = recent["at"].search_sorted(now - max(state.tracker.lookback, MARKS_LOOKBACK), side="left")
    return State(state.tracker, recent.slice(expired), edits.slice(ready), now), changes


def finish(state: State) -> list[Event]:
    """The changes that the end of the input brings."""
    state, changes = step(state, no_edits(), until=state.held.select(AT.max()).item())
    return changes if state.now is None else changes + state.tracker.finish(state.recent, state.now)


def run(tracker: Tracker, chunks: Iterable[pl.DataFrame]) -> list[Event]:
    """The last version of every event in a whole input, biggest first."""
    state = State(tracker)
    latest: dict[str, Event] = {}
    for chunk in chunks:
        state, changes = step(state, chunk)
        latest.update((event.id, event) for event in changes)
    latest.update((event.id, event) for event in finish(state))
    return ranked(latest.values())
