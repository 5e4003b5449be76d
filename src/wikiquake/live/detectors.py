"""The causal methods behind a watch, and how their memory survives a restart."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from types import GenericAlias
from typing import Any

import msgspec
import polars as pl

from wikiquake.edits import no_edits
from wikiquake.events import Event, moment
from wikiquake.live.checkpoint import Codec
from wikiquake.live.store import Store
from wikiquake.methods import causal
from wikiquake.methods.fused import FusedTracker
from wikiquake.methods.fused.stories import Stories
from wikiquake.methods.registry import CausalMethod
from wikiquake.signals.marks import MARKS_LOOKBACK
from wikiquake.sources.store_log import log_chunks
from wikiquake.version import __version__

_Observed = list[tuple[causal.Tracker, Any]]
# Polars reports some damaged frames by a panic, which is no Exception.
_FAILURES = (Exception, pl.exceptions.PanicException)
_log = logging.getLogger(__name__)


@dataclass
class _Several:
    """Several trackers over one window of edits."""

    lookback: int
    trackers: Sequence[causal.Tracker] = ()

    @property
    def memory(self) -> int:
        return max(tracker.memory for tracker in self.trackers)

    def observe(self, recent: pl.DataFrame, first_new: int) -> _Observed:
        return [(tracker, tracker.observe(recent, first_new)) for tracker in self.trackers]

    def advance(self, observed: _Observed, now: int) -> list[Event]:
        return [event for tracker, its_own in observed for event in tracker.advance(its_own, now)]

    def finish(self, observed: _Observed, now: int) -> list[Event]:
        return [event for tracker, its_own in observed for event in tracker.finish(its_own, now)]


class Detectors:
    def __init__(
        self, methods: Sequence[CausalMethod], store: Store, say: Callable[[str], None] = _log.warning
    ) -> None:
        self._methods, self._store, self._say = methods, store, say
        self._begin()
        trackers = GenericAlias(tuple, tuple(map(type, self._several.trackers)))
        self._codec = Codec(GenericAlias(tuple, (trackers, int | None)), map(type, methods))
        # Hashes change with Polars, and what a field means with any release.
        self._made_by = f"wikiquake {__version__}/{self._codec.version}, Polars {pl.__version__}, {list(methods)!r}"
        # For a story that a rebuild found again under another id, the id and second under which it was reported.
        self._known_as: dict[str, tuple[str, int]] = store.get("known_as", {})

    def _begin(self) -> None:
        trackers = [method.tracker() for method in self._methods]
        self._several = _Several(max(tracker.lookback for tracker in trackers), trackers)
        self._state = causal.State(self._several)

    @property
    def closed(self) -> int | None:
        """The last second that detection has finished with."""
        return self._state.window.now

    @property
    def seconds_needed(self) -> int:
        """How much of the log a restart reads to rebuild the window."""
        return self._several.lookback + 2 * MARKS_LOOKBACK

    def candidates(self) -> list[tuple[str, str]]:
        """The wiki and title of each page that may be in the news."""
        return [(page.latest.wiki, page.latest.title) for stories in self._stories() for page in stories.pages.values()]

    def running_on(self, wiki: str, titles: Collection[str]) -> list[Event]:
        return [self._as_known(event) for stories in self._stories() for event in stories.running_on(wiki, titles)]

    def erase(self, wiki: str, titles: Collection[str], comments: Sequence[str]) -> bool:
        """Forget some pages' comments. Returns whether a checkpoint could hold them."""
        window = self._state.window
        hidden = (pl.col("wiki") == wiki) & pl.col("title").is_in(list(titles)) & pl.col("comment").is_in(comments)
        recent, held = (
            edits.with_columns(comment=pl.when(~hidden).then("comment")) for edits in (window.recent, window.held)
        )
        self._state = replace(self._state, window=replace(window, recent=recent, held=held))
        return any(stories.erase(wiki, titles, comments) for stories in self._stories())

    def _stories(self) -> list[Stories]:
        return [
            tracker.stories
            for tracker in self._several.trackers
            if isinstance(tracker, FusedTracker) and tracker.stories
        ]

    def step(self, edits: pl.DataFrame, until: int | None) -> list[Event]:
        self._state, changes = causal.step(self._state, edits, until=until)
        return list(map(self._as_known, changes))

    def finish(self) -> list[Event]:
        return list(map(self._as_known, causal.finish(self._state)))

    def save(self) -> None:
        sql = self._store.sql
        # An older one must go in any case: it may hold what has since been erased, or need edits that are pruned.
        sql.execute("DELETE FROM checkpoint")
        try:
            state = self._codec.dump((self._several.trackers, self.closed))
        except _FAILURES as error:
            self._say(f"the checkpoint cannot be written ({error!r}), so a restart will rebuild from the stored edits")
            return
        sql.execute("INSERT INTO checkpoint SELECT ?, coalesce(max(seq), 0), ? FROM edits", (self._made_by, state))

    def restore(self) -> dict[str, Event] | None:
        """Come back to where the store's last commit left off.

        That is exact if the checkpoint, or the whole log, was made by this program with these methods. If not,
        the events found in what is left of the log are returned, to be matched with the stored ones.
        """
        store = self._store
        is_ours = store.get("made_by", self._made_by) == self._made_by
        store.set(made_by=self._made_by)
        if row := store.sql.execute("SELECT seq, state FROM checkpoint WHERE made_by = ?", (self._made_by,)).fetchone():
            try:
                self._load_checkpoint(*row)
                found = self._catch_up(row[0])
                return None if is_ours else found
            except _FAILURES as error:
                self._say(f"the checkpoint cannot be read ({error!r}), so detection is rebuilt from the stored edits")
                self._begin()
        found = self._catch_up(0)
        return None if is_ours and not store.get("pruned_before") else found

    def adopt(self, found: Event, stored: Event) -> None:
        self._known_as[found.id] = stored.id, int(stored.detected_at.timestamp())
        self._store.set(known_as=self._known_as)

    def _catch_up(self, seq: int) -> dict[str, Event]:
        found: dict[str, Event] = {}
        for chunk in log_chunks(self._store.sql, seq):
            found.update((event.id, event) for event in self.step(chunk, None))
        found.update((event.id, event) for event in self.step(no_edits(), self._store.get("closed")))
        return found

    def _load_checkpoint(self, seq: int, data: bytes) -> None:
        trackers, closed = self._codec.load(data)
        several = _Several(self._several.lookback, trackers)
        # The window of edits is not saved, because the log gives it back.
        state = causal.State(_Several(several.lookback))
        for chunk in self._window_chunks(seq, closed):
            state, _ = causal.step(state, chunk)
        state, _ = causal.step(state, no_edits(), until=closed)
        self._several, self._state = several, replace(state, tracker=several)

    def _window_chunks(self, last_seq: int, closed: int | None) -> Iterator[pl.DataFrame]:
        expired = "SELECT seq FROM edits WHERE known_at < ? * 1000000 ORDER BY seq DESC"
        row = None if closed is None else self._store.sql.execute(expired, (closed - self.seconds_needed,)).fetchone()
        return log_chunks(self._store.sql, row[0] if row else 0, last_seq)

    def _as_known(self, event: Event) -> Event:
        known_as = self._known_as
        if event.merged_into in known_as:
            event = msgspec.structs.replace(event, merged_into=known_as[event.merged_into][0])
        if event.id in known_as:
            event = msgspec.structs.replace(event, id=known_as[event.id][0], detected_at=moment(known_as[event.id][1]))
        return event
