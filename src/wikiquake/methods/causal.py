"""The one shape of the causal methods: `step(state, edits) → (state, changes)`.

A file, a year in slices and a live stream all go through `step`, and any chunking gives the same events.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Protocol

import polars as pl

from wikiquake.edits import no_edits
from wikiquake.errors import InputError
from wikiquake.events import Event, ranked
from wikiquake.methods.chunks import tidied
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


@dataclass(frozen=True)
class Window:
    """The marked edits that are still needed. All edits up to `now` are in; those from `first_new` on are new."""

    recent: pl.DataFrame = field(default_factory=lambda: mark(None, no_edits()))
    first_new: int = 0
    now: int | None = None
    # The latest second's edits wait here, because the next chunk may hold more of that second.
    held: pl.DataFrame = field(default_factory=no_edits)


@dataclass(frozen=True)
class State:
    """All that a causal method remembers. Its size depends on the edit rate, not on how long it has run."""

    tracker: Tracker
    window: Window = field(default_factory=Window)


def step(state: State, edits: pl.DataFrame, *, until: int | None = None) -> tuple[State, list[Event]]:
    """Consume the next rows of an edit table; return the state and the new version of each changed event.

    `until` promises that no later chunk holds an edit known at or before that second. The state passed in is
    used up.
    """
    return _advance(state, _slide(state.window, edits, state.tracker.lookback, until))


def finish(state: State) -> list[Event]:
    """The changes that the end of the input brings."""
    state, changes = step(state, no_edits(), until=state.window.held.select(AT.max()).item())
    window = state.window
    return changes if window.now is None else changes + state.tracker.finish(window.recent, window.now)


def run(tracker: Tracker, chunks: Iterable[pl.DataFrame]) -> list[Event]:
    """The last version of every event in a whole input, biggest first."""
    state = State(tracker)
    latest: dict[str, Event] = {}
    # The two halves of `step`, overlapped: the next chunk is marked while the tracker works on this one.
    with ThreadPoolExecutor(1) as pool:
        window = state.window
        for chunk in chain(chunks, [no_edits()]):
            following = pool.submit(_slide, window, chunk, tracker.lookback, None)
            state, changes = _advance(state, window)
            latest.update((event.id, event) for event in changes)
            window = following.result()
    latest.update((event.id, event) for event in finish(State(tracker, window)))
    return ranked(latest.values())


def _slide(window: Window, edits: pl.DataFrame, lookback: int, until: int | None) -> Window:
    edits = pl.concat([window.held, edits]) if window.held.height else edits
    at = edits.select(AT).to_series()
    if not at.is_sorted() or (len(at) and window.now is not None and at[0] <= window.now):
        raise InputError("edits must reach step() in order of time; give a late edit its arrival time as known_at")
    now = max((time for time in (at[-1] - 1 if len(at) else None, until, window.now) if time is not None), default=None)
    if now is None or now == window.now:
        return replace(window, held=edits)
    kept = window.recent
    if window.now is not None:
        kept = kept.slice(kept["at"].search_sorted(window.now - max(lookback, MARKS_LOOKBACK), side="left"))
    ready = at.search_sorted(now, side="right")
    return Window(mark(tidied(kept), edits.head(ready)), kept.height, now, edits.slice(ready))


def _advance(state: State, window: Window) -> tuple[State, list[Event]]:
    if window.now is None or window.now == state.window.now:
        return State(state.tracker, window), []
    return State(state.tracker, window), state.tracker.advance(window.recent, window.first_new, window.now)
