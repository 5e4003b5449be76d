"""The watch loop: each batch's edits, events, alerts and position are committed together or not at all."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from wikiquake.enrichment import with_category
from wikiquake.events import Event, moment
from wikiquake.live.activity import record_activity
from wikiquake.live.detectors import Detectors
from wikiquake.live.erasure import erase
from wikiquake.live.event_table import events_with_page, save_event
from wikiquake.live.fates import Fates, titles_of
from wikiquake.live.health import Missing, Problems, write_status
from wikiquake.live.intake import Intake
from wikiquake.live.lookups import Lookups
from wikiquake.live.outbox import Outbox
from wikiquake.live.recovery import reconcile
from wikiquake.live.store import Store
from wikiquake.methods.registry import CausalMethod
from wikiquake.sources.feed import Batch, Deletion, Feed, Move, PageNews, Suppression

DAY = 24 * 3600
_CHECKPOINT_EDITS, _CHECKPOINT_SECONDS = 100_000, 900
_ASKING_SECONDS = 5
# As long as a story can last.
_FATES_KEPT = 16 * DAY
_LINKS_KEPT = DAY


@dataclass(frozen=True, kw_only=True)
class Plan:
    methods: Sequence[CausalMethod]
    keep_seconds: int
    is_replay: bool
    asks: bool
    # Gives an event its pages' addresses.
    with_addresses: Callable[[Event], Event]


class Watcher:
    def __init__(self, store: Store, plan: Plan, outbox: Outbox, problems: Problems) -> None:
        self._store, self._plan, self._outbox, self._problems = store, plan, outbox, problems
        self.lookups, self._fates = Lookups(store), Fates(store)
        self._intake = Intake(store, self._fates, self.lookups, trusted=plan.is_replay)
        self._detectors = Detectors(plan.methods, store)
        self._erased = False
        self._asked_at = self._saved_at = time.monotonic()
        self._saved_edits = self._intake.counts["edits"]
        with store.transaction():
            if (found := self._detectors.restore()) is not None:
                problems.say("the version or the methods have changed, so detection was rebuilt from the stored edits")
                self._save(reconcile(found, self._detectors, store, outbox))
                self._checkpoint()
            write_status(store, problems)

    def run(self, feed: Feed, stop: threading.Event, after_batch: Callable[[int | None], None]) -> None:
        """Until `stop` is set or the feed ends. `after_batch` is told how far detection has come."""
        with closing(feed.batches(self._store.get("position"), stop)) as batches:
            for batch in batches:
                self._problems.report("edits", batch.trouble)
                with self._store.transaction():
                    self._consume(batch)
                self._problems.report("store", None)
                if self._erased:
                    # The write-ahead log still holds the pages as they were. A reader can make this wait.
                    self._erased = bool(self._store.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
                after_batch(self._detectors.closed)
        with self._store.transaction():
            self._checkpoint()
            if not stop.is_set():
                self._save(self._detectors.finish())

    def _consume(self, batch: Batch) -> None:
        store = self._store
        self.lookups.collect()
        edits = self._intake.take(batch, self._detectors.closed)
        self._save(self._detectors.step(edits, batch.until))
        for item in batch.news:
            self._follow(item)
        for gap in batch.gaps:
            store.sql.execute("INSERT OR IGNORE INTO gaps VALUES (?, ?, ?)", (gap.start, gap.end, gap.cause))
            self._problems.say(str(Missing(moment(gap.start), moment(gap.end), gap.cause)))
        store.set(closed=self._detectors.closed, position=batch.position or store.get("position"))
        write_status(store, self._problems)

        now = time.monotonic()
        if self._plan.asks and now - self._asked_at > _ASKING_SECONDS:
            self._asked_at = now
            self.lookups.ask(self._detectors.candidates())
        unsaved = self._intake.counts["edits"] - self._saved_edits
        if unsaved >= _CHECKPOINT_EDITS or (unsaved and now - self._saved_at > _CHECKPOINT_SECONDS):
            self._checkpoint()

    def _save(self, events: Iterable[Event]) -> None:
        for event in events:
            shown = self._plan.with_addresses(self._fates.apply(with_category(event, self.lookups.categories)))
            record_activity(self._store, shown)
            save_event(self._store, shown)
            self._outbox.consider(shown)

    def _follow(self, news: PageNews) -> None:
        if isinstance(news, Suppression):
            erase(news, self._store, self._detectors)
            self._erased = True
        elif isinstance(news, Move | Deletion):
            # Only detection still has a page that was deleted and is now restored.
            title = news.new_title if isinstance(news, Move) else news.title
            events = {
                event.id: event
                for event in events_with_page(self._store, news.wiki, news.title)
                if event.status == "active"
            }
            events |= {
                event.id: event
                for event in self._detectors.running_on(news.wiki, titles_of(self._store, news.wiki, title))
            }
            self._save(events.values())

    def _checkpoint(self) -> None:
        """Old edits go only now, when the checkpoint makes them unnecessary."""
        store, closed = self._store, self._detectors.closed
        self._detectors.save()
        self._saved_at, self._saved_edits = time.monotonic(), self._intake.counts["edits"]
        if closed is None:
            return
        before = closed - max(self._plan.keep_seconds, self._detectors.seconds_needed)
        kept = "SELECT seq FROM edits WHERE known_at >= ? * 1000000 ORDER BY seq LIMIT 1"
        if store.sql.execute(f"DELETE FROM edits WHERE seq < ({kept})", (before,)).rowcount:
            store.set(pruned_before=before)
        self._intake.links.prune(closed - _LINKS_KEPT)
        self._fates.prune(closed - _FATES_KEPT)
        self.lookups.prune()
