"""The watch loop: each batch's edits, events, alerts and position are committed together or not at all."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import msgspec

from wikiquake._support.phrases import counted
from wikiquake.live.activity import record_activity
from wikiquake.live.clock_repair import set_back
from wikiquake.live.detectors import Detectors
from wikiquake.live.dispatch import Dispatcher
from wikiquake.live.erasure import erase
from wikiquake.live.event_table import events_with_page, save_event
from wikiquake.live.faults import Search, is_fault, name_of
from wikiquake.live.health import Missing, Problems, note_set_aside, write_status
from wikiquake.live.intake import Intake
from wikiquake.live.lookups import Lookups
from wikiquake.live.moves import MovesAndDeletions, titles_of
from wikiquake.live.recovery import reconcile
from wikiquake.live.store import Store
from wikiquake.live.supervisor import FAILURES, cause_of
from wikiquake.live.text_queue import TextQueue
from wikiquake.live.texts import Texts
from wikiquake.methods.registry import CausalMethod
from wikiquake.model.addresses import without_links
from wikiquake.model.events import Event, moment
from wikiquake.model.simulated import is_simulated
from wikiquake.signals.page_facts import apply_to_events, classified_pages
from wikiquake.sources.feed import Batch, Deletion, Feed, Gap, Move, PageNews, Suppression, is_ahead

DAY = 24 * 3600
_CHECKPOINT_EDITS, _CHECKPOINT_SECONDS = 100_000, 900
_ASKING_SECONDS = 5
_ERASURE_RETRY_SECONDS = 60
# Those of a running story's pages are kept as long as it runs.
_FATES_KEPT = 16 * DAY
_LINKS_KEPT = DAY


@dataclass(frozen=True, kw_only=True)
class Plan:
    methods: Sequence[CausalMethod]
    keep_seconds: int
    asks: bool
    # Gives an event its pages' addresses.
    with_addresses: Callable[[Event], Event]
    is_watched: Callable[[Event], bool] = lambda _: True
    # None where no text is read.
    texts: TextQueue | None = None


class Watcher:
    def __init__(self, store: Store, plan: Plan, dispatcher: Dispatcher, problems: Problems) -> None:
        self._store, self._plan, self._dispatcher, self._problems = store, plan, dispatcher, problems
        self.lookups = Lookups(store)
        self._texts = plan.texts and Texts(store, plan.texts, problems)
        self._erased = False
        self._asked_at = self._saved_at = self._erasure_tried_at = time.monotonic()
        self._commit(Batch(), self._start)

    def run(self, feed: Feed, stop: threading.Event, after_batch: Callable[[int | None], None]) -> None:
        """Until `stop` is set or the feed ends. `after_batch` is told how far detection has come."""
        with closing(feed.batches(self._store.get("position"), stop)) as batches:
            for batch in batches:
                self._problems.report("edits", batch.trouble)
                if batch.now is not None and is_ahead(self._detectors.closed, batch.now):
                    self._set_back(batch.now)
                self._commit(batch, self._consume)
                self._problems.report("store", None)
                if not batch.edits.is_empty():
                    self._problems.report("watch", None)
                if self._erased:
                    # The write-ahead log still holds the pages as they were. A reader can make this wait.
                    self._erased = bool(self._store.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
                after_batch(self._detectors.closed)
        with self._store.transaction():
            self._checkpoint()
            if not stop.is_set():
                self._save(self._detectors.finish())

    def _set_back(self, now: int) -> None:
        self._problems.say("the store's clock had been pushed into the future, and is set back")
        with self._store.transaction():
            set_back(self._store, now)
        self._commit(Batch(), self._start)

    def _commit(self, batch: Batch, work: Callable[[Batch], None]) -> None:
        """After a failure, nothing in memory is trusted: the batch is done again from the last commit."""
        store, problems = self._store, self._problems
        try:
            with store.transaction():
                work(batch)
        except FAILURES as error:
            if not is_fault(error):
                raise
            problems.report("detection", f"{cause_of(error)}. Recovering from the last commit.")
            self._recover(batch)
        problems.report("detection", None)

    def _recover(self, batch: Batch) -> None:
        store, problems = self._store, self._problems
        remedy = Search(store, problems, self._rehearse).remedy(batch)
        try:
            with store.transaction():
                remedy.apply(store)
                self._start(batch)
                self._consume(remedy.batch)
        except FAILURES as error:
            if not is_fault(error):
                raise
            raise RuntimeError(f"recovery failed ({cause_of(error)})") from error
        if remedy.drops_checkpoint:
            problems.say("the checkpoint was at fault, so detection was rebuilt from the stored edits")
        for name in remedy.set_aside:
            problems.say(f"set aside after a failure: {name}")

    def _restore(self, say: Callable[[str], None]) -> dict[str, Event] | None:
        self._moves = MovesAndDeletions(self._store)
        self._intake = Intake(self._store, self._moves, self.lookups)
        self._saved_edits = self._intake.counts["edits"]
        self._detectors = Detectors(self._plan.methods, self._store, say)
        return self._detectors.restore()

    def _start(self, _: Batch) -> None:
        found = self._restore(self._problems.say)
        self._dispatcher.backlog.locate(self._detectors.closed)
        if found is not None:
            self._problems.say(
                "no checkpoint fits this version and these methods, so detection was rebuilt from the stored edits"
            )
            self._apart(
                "the matching of stories after a rebuild",
                lambda: self._save(reconcile(found, self._detectors, self._store, self._dispatcher)),
            )
            self._checkpoint()
        self._retry_erasures()
        write_status(self._store, self._problems)

    def _rehearse(self, batch: Batch) -> None:
        self._restore(lambda _: None)
        self._detectors.step(self._intake.take(batch, self._detectors.closed), batch.until)
        # The latest second's edits are only held so far.
        self._detectors.finish()

    def _apart(self, name: str, work: Callable[[], None]) -> None:
        """Do what the rest of a batch does not depend on. If it fails twice, it is set aside."""
        if self._failure_of(work) and (cause := self._failure_of(work)) and note_set_aside(self._store, name):
            self._problems.say(f"set aside after a failure: {name}: {cause}")

    def _failure_of(self, work: Callable[[], None]) -> str | None:
        try:
            with self._store.savepoint():
                work()
        except FAILURES as error:
            if not is_fault(error):
                raise
            return cause_of(error)
        return None

    def _consume(self, batch: Batch) -> None:
        store = self._store
        self._apart("the answer to a lookup", self._take_answers)
        self._dispatcher.backlog.locate(self._detectors.closed, batch.now)
        self._detect(batch)
        for item in batch.news:
            if not isinstance(item, Suppression):
                self._apart(name_of(item), partial(self._follow, item))
            elif self._failure_to_erase(item):
                store.set(unerased=[*store.get("unerased", []), msgspec.to_builtins(item)])
                self._erasure_tried_at = -math.inf
        if time.monotonic() - self._erasure_tried_at > _ERASURE_RETRY_SECONDS:
            self._retry_erasures()
        for gap in batch.gaps:
            self._apart("a gap", partial(self._note_gap, gap))
        self._dispatcher.backlog.follow(self._detectors.closed, batch.trouble is not None, self._problems)
        self._apart("a briefing", partial(self._dispatcher.brief, self._detectors.closed))
        store.set(closed=self._detectors.closed, position=batch.position or store.get("position"))
        write_status(store, self._problems)

        now = time.monotonic()
        if self._plan.asks and now - self._asked_at > _ASKING_SECONDS:
            self._asked_at = now
            self._apart(
                "a round of lookups",
                lambda: self.lookups.ask(self._detectors.candidates(), self._detectors.in_stories()),
            )
        unsaved = self._intake.counts["edits"] - self._saved_edits
        if unsaved >= _CHECKPOINT_EDITS or (unsaved and now - self._saved_at > _CHECKPOINT_SECONDS):
            self._checkpoint()

    def _take_answers(self) -> None:
        """What a page is about can change its story's kind and countries."""
        described: dict[str, set[str]] = defaultdict(set)
        for wiki, title in self.lookups.collect(self._detectors.tombstones.pages):
            described[wiki].add(title)
        for wiki, titles in described.items():
            self._save(self._detectors.running_on(wiki, titles))

    def _detect(self, batch: Batch) -> None:
        detectors, texts, until = self._detectors, self._texts, batch.until
        if texts:
            detectors.amend(texts.arrived(batch, detectors.closed, self._intake.counts, detectors.tombstones))
            until = texts.until(batch, detectors.closed)
        edits = self._intake.take(batch, detectors.closed)
        self._save(detectors.step(edits, until))
        if texts:
            self._apart("the choice of texts to read", partial(texts.ask, edits, batch, detectors.closed))

    def _note_gap(self, gap: Gap) -> None:
        self._store.sql.execute("INSERT OR IGNORE INTO gaps VALUES (?, ?, ?)", (gap.start, gap.end, gap.cause))
        self._problems.say(str(Missing(moment(gap.start), moment(gap.end), gap.cause)))

    def _save(self, events: Iterable[Event]) -> None:
        for event in filter(self._plan.is_watched, events):
            self._apart(f"a change of event {event.id}", partial(self._show, event))

    def _show(self, event: Event) -> None:
        (event,) = apply_to_events([event], self.lookups.facts_about(classified_pages([event])))
        shown = self._plan.with_addresses(self._moves.apply(event))
        if is_simulated(shown.detected_at.date()):
            shown = without_links(shown)
        record_activity(self._store, shown)
        save_event(self._store, shown)
        self._dispatcher.consider(shown)

    def _failure_to_erase(self, news: Suppression) -> str | None:
        self._erased = True
        failure = self._failure_of(partial(erase, news, self._store, self._detectors))
        self.lookups.load()
        return failure

    def _retry_erasures(self) -> None:
        """A suppression is never set aside, since its text would stay public."""
        self._erasure_tried_at = time.monotonic()
        waiting = self._store.get("unerased", [])
        left = [news for news in waiting if self._failure_to_erase(msgspec.convert(news, Suppression))]
        if left != waiting:
            self._store.set(unerased=left)
        # The failure's own words could quote the text.
        problem = f"{counted(len(left), 'suppression')} could not be erased, so the text is still shown. Retrying."
        self._problems.report("erasure", problem if left else None)

    def _follow(self, news: PageNews) -> None:
        if isinstance(news, Move | Deletion):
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
        self._saved_at, self._saved_edits = time.monotonic(), self._intake.counts["edits"]
        cause = self._failure_of(self._save_and_prune)
        self._problems.report("checkpoint", cause and f"{cause}. Edits are kept until one can be saved.")

    def _save_and_prune(self) -> None:
        """Old edits go only now, when the checkpoint makes them unnecessary."""
        store, closed = self._store, self._detectors.closed
        self._detectors.save()
        if closed is None:
            return
        before = closed - max(self._plan.keep_seconds, self._detectors.seconds_needed)
        kept = "SELECT seq FROM edits WHERE known_at >= ? * 1000000 ORDER BY seq LIMIT 1"
        if store.sql.execute(f"DELETE FROM edits WHERE seq < ({kept})", (before,)).rowcount:
            store.set(pruned_before=before)
        self._intake.links.prune(closed - _LINKS_KEPT)
        self._moves.prune(closed - _FATES_KEPT, self._detectors.in_stories())
        self.lookups.prune()
