"""The one shape of the causal methods: `step(state, edits) → (state, changes)`.

A file, a year in slices and a live stream all go through `step`, and any chunking gives the same events.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import polars as pl

from wikiquake._support.ahead import ahead
from wikiquake.errors import InputError
from wikiquake.methods.chunks import tidied
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.edits import AT, no_edits, second_of
from wikiquake.model.events import Event, ranked
from wikiquake.signals.marks import MARKS_LOOKBACK, mark_compactly


class Tracker(Protocol):
    """One method's running memory. Times are seconds since 1970.

    `observe` and `advance` share nothing, so that the first can run ahead, in another thread or on other machines.
    """

    @property
    def lookback(self) -> int:
        """How many seconds of edits before the previous `now` the next `observe` needs."""

    @property
    def memory(self) -> int:
        """How many seconds of edits a new tracker must have observed to observe all that an old one would."""

    def observe(self, recent: pl.DataFrame, first_new: int, now: int) -> Any:
        """What `advance` needs of the rows of `recent` from `first_new` on, and of text that came up to `now`.

        `recent` holds marked edits in order of `at`. Rows older than `lookback` may or may not be there, so they
        must make no difference.
        """

    def advance(self, observed: Any, now: int) -> list[Event]:
        """Every edit up to and including the second `now` has been observed: return the events that changed."""

    def finish(self, observed: Any, now: int) -> list[Event]:
        """The input ended at `now`, with the latest `observed`: return what was waiting for more time to pass."""

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        """Keep nothing that names the page. `edits` are its rows of `recent`, which are no article's from now on."""


class Observation(NamedTuple):
    observed: Any
    now: int


@dataclass(frozen=True)
class Window:
    """The marked edits that are still needed. All edits up to `now` are in; those from `first_new` on are new."""

    recent: pl.DataFrame = field(default_factory=lambda: mark_compactly(None, no_edits()))
    first_new: int = 0
    now: int | None = None
    # The latest second's edits wait here, because the next chunk may hold more of that second.
    held: pl.DataFrame = field(default_factory=no_edits)

    @property
    def latest(self) -> int | None:
        """The second of the held edits, or of text that is still to count."""
        read_at = pl.concat([self.recent["claims_at"], self.held["claims_at"]]).drop_nulls().to_frame()
        times = self.held.select(AT.max()).item(), read_at.select(second_of(pl.first().max())).item()
        return max((time for time in times if time is not None and (self.now is None or time > self.now)), default=None)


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
    tracker, window = state.tracker, _slide(state.window, edits, state.tracker.lookback, until)
    if window.now is None or window.now == state.window.now:
        return State(tracker, window), []
    return State(tracker, window), tracker.advance(
        tracker.observe(window.recent, window.first_new, window.now), window.now
    )


def finish(state: State) -> list[Event]:
    """The changes that the end of the input brings."""
    state, changes = step(state, no_edits(), until=state.window.latest)
    tracker, window = state.tracker, state.window
    if window.now is None:
        return changes
    return changes + tracker.finish(tracker.observe(window.recent, window.recent.height, window.now), window.now)


def run(tracker: Tracker, chunks: Iterable[pl.DataFrame]) -> list[Event]:
    """The last version of every event in a whole input, biggest first."""
    with ahead(observe(tracker, ((chunk, None) for chunk in chunks))) as observations:
        return follow(tracker, observations)


def observe(tracker: Tracker, chunks: Iterable[tuple[pl.DataFrame, int | None]]) -> Iterator[Observation]:
    """The first half of `step` for each chunk and its `until`, and at last for the edits that were held."""
    with ahead(_windows(chunks, tracker.lookback)) as windows:
        for window, now in windows:
            yield Observation(tracker.observe(window.recent, window.first_new, now), now)


def follow(tracker: Tracker, observations: Iterable[Observation]) -> list[Event]:
    """The second half of `step` for each observation, and `finish`."""
    latest: dict[str, Event] = {}
    observation = None
    for observation in observations:
        latest.update((event.id, event) for event in tracker.advance(*observation))
    if observation:
        latest.update((event.id, event) for event in tracker.finish(*observation))
    return ranked(latest.values())


def _windows(chunks: Iterable[tuple[pl.DataFrame, int | None]], lookback: int) -> Iterator[tuple[Window, int]]:
    window = Window()

    def with_the_end() -> Iterator[tuple[pl.DataFrame, int | None]]:
        yield from chunks
        yield no_edits(), window.latest

    for chunk, until in with_the_end():
        before, window = window.now, _slide(window, chunk, lookback, until)
        if window.now is not None and window.now != before:
            yield window, window.now


def _slide(window: Window, edits: pl.DataFrame, lookback: int, until: int | None) -> Window:
    edits = (pl.concat([window.held, edits]) if window.held.height else edits).rechunk()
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
    return Window(mark_compactly(tidied(kept), edits.head(ready)), kept.height, now, edits.slice(ready))
