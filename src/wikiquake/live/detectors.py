"""The causal methods behind a watch, and how their memory survives a restart."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
import polars as pl

from wikiquake._support.version import __version__
from wikiquake.live.checkpoint import Codec
from wikiquake.live.claim_log import Amendment
from wikiquake.live.faults import is_fault
from wikiquake.live.store import Store
from wikiquake.live.supervisor import FAILURES, cause_of
from wikiquake.live.tombstones import Tombstones, blanked
from wikiquake.methods import causal
from wikiquake.methods.fused import FusedTracker
from wikiquake.methods.fused.grouping.stories import Stories
from wikiquake.methods.registry import CausalMethod
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.edits import ARTICLE_NAMESPACE, SCHEMA, no_edits
from wikiquake.model.events import Event, moment
from wikiquake.model.page_facts import language_link
from wikiquake.signals.marks import MARKS_LOOKBACK
from wikiquake.signals.windows import rows_of
from wikiquake.sources.tables.store_log import log_chunks
from wikiquake.wikitext.cues.files import own_cues_digest

_Observed = list[tuple[causal.Tracker, Any]]
_log = logging.getLogger(__name__)


@dataclass
class _Several:
    """Several trackers over one window of edits."""

    lookback: int
    trackers: Sequence[causal.Tracker] = ()

    @property
    def memory(self) -> int:
        return max(tracker.memory for tracker in self.trackers)

    def observe(self, recent: pl.DataFrame, first_new: int, now: int) -> _Observed:
        return [(tracker, tracker.observe(recent, first_new, now)) for tracker in self.trackers]

    def advance(self, observed: _Observed, now: int) -> list[Event]:
        return [event for tracker, its_own in observed for event in tracker.advance(its_own, now)]

    def finish(self, observed: _Observed, now: int) -> list[Event]:
        return [event for tracker, its_own in observed for event in tracker.finish(its_own, now)]

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        for tracker in self.trackers:
            tracker.forget(page, edits)


def _rewritten(edits: pl.DataFrame, column: pl.Expr) -> pl.DataFrame:
    """Polars would copy all the columns of the window to work out one."""
    return edits.with_columns(edits[list(dict.fromkeys(column.meta.root_names()))].select(column).to_series())


def _without(page: SuppressedPage, comments: Mapping[str, str], edits: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The edits as the log has them after the page's erasure, and which were the page's."""
    named = (edits["wiki"] == page.wiki) & edits["title"].is_in(page.titles) & (edits["namespace"] == ARTICLE_NAMESPACE)
    rows = named.arg_true()
    titles = [page.title_of(*row) for row in rows_of(edits, ("wiki", "title", "page_id"), rows.to_numpy()).iter_rows()]
    if titles:
        edits = edits.with_columns(edits["title"].clone().scatter(rows, pl.Series(titles, dtype=pl.String)))
    hidden = edits["title"].is_null()
    for name in ("links", "page_links"):
        unlinked = pl.col(name).list.eval(pl.element().filter(~pl.element().is_in(page.titles)))
        edits = _rewritten(edits, pl.when(pl.col("wiki") == page.wiki).then(unlinked).otherwise(name))
    elsewhere = [language_link(page.wiki, title) for title in page.titles]
    edits = _rewritten(edits, pl.col("page_languages").list.eval(pl.element().filter(~pl.element().is_in(elsewhere))))
    return blanked(_rewritten(edits, pl.col("comment").replace(comments)), hidden), hidden


def _amended(edits: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    rows = edits["rev_id"].is_in(changes["rev_id"].implode()).arg_true()
    found = rows_of(edits, ("wiki", "rev_id"), rows.to_numpy()).with_columns(row=rows)
    found = found.join(changes, on=["wiki", "rev_id"])
    if found.is_empty():
        return edits
    # Polars cannot write into a column of lists, so each is gathered from itself and the new values.
    source = np.arange(edits.height)
    source[found["row"].to_numpy()] = edits.height + np.arange(found.height)
    names = "claims", "withdrawn", "claims_at"
    return edits.with_columns(pl.concat([edits[name], found[name]], rechunk=True).gather(source) for name in names)


class Detectors:
    def __init__(
        self, methods: Sequence[CausalMethod], store: Store, say: Callable[[str], None] = _log.warning
    ) -> None:
        self._methods, self._store, self._say = methods, store, say
        self.tombstones = Tombstones(store)
        self._begin()
        trackers = GenericAlias(tuple, tuple(map(type, self._several.trackers)))
        self._codec = Codec(GenericAlias(tuple, (trackers, int | None)))
        # Hashes change with Polars, and what a field means with any release.
        self._made_by = f"wikiquake {__version__}/{self._codec.version}, Polars {pl.__version__}, {list(methods)!r}"
        self._made_by += own_cues_digest()
        # For a story that a rebuild found again under another id, the id, `detected_at` and `start` that it had.
        self._known_as: dict[str, tuple[str, int, int]] = store.get("known_as", {})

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
        """The wiki and title of each page that may be in the news, the likeliest first."""
        pages = [page for stories in self._stories() for page in stories.pages.values()]
        pages.sort(key=lambda page: -page.confidence)
        return [(page.latest.wiki, page.latest.title) for page in pages]

    def in_stories(self) -> list[tuple[str, str]]:
        """The pages of running stories and tips: the leads first, and then by their latest edits."""
        pages = [each for stories in self._stories() for each in stories.members.story_of.items()]
        pages.sort(key=lambda each: (each[0] is not each[1].lead, -each[0].latest.at))
        return [(page.latest.wiki, page.latest.title) for page, _ in pages]

    def running_on(self, wiki: str, titles: Collection[str]) -> list[Event]:
        return [self._as_known(event) for stories in self._stories() for event in stories.running_on(wiki, titles)]

    def amend(self, amendments: Sequence[Amendment]) -> None:
        """Give edits in the window the claims that the log now has for them."""
        if not amendments:
            return
        rows = [each._asdict() | {"claims": list(map(msgspec.structs.asdict, each.claims))} for each in amendments]
        changes, window = pl.DataFrame(rows, {name: SCHEMA[name] for name in Amendment._fields}), self._state.window
        recent, held = (_amended(edits, changes) for edits in (window.recent, window.held))
        self._state = replace(self._state, window=replace(window, recent=recent, held=held))

    def erase(self, wiki: str, titles: Collection[str], comments: Sequence[str], revisions: Collection[int]) -> bool:
        """Forget some pages' comments, and some revisions' claims. Returns whether a checkpoint could hold them."""
        window = self._state.window
        hidden = (pl.col("wiki") == wiki) & pl.col("title").is_in(list(titles)) & pl.col("comment").is_in(comments)
        recent, held = (_rewritten(edits, pl.when(~hidden).then("comment")) for edits in (window.recent, window.held))
        self._state = replace(self._state, window=replace(window, recent=recent, held=held))
        return sum(stories.erase(wiki, titles, comments, revisions) for stories in self._stories()) > 0

    def forget(self, page: SuppressedPage, comments: Mapping[str, str]) -> None:
        """Forget a page and its title. `comments` gives what becomes of each one that named it."""
        window = self._state.window
        (recent, hidden), (held, _) = (_without(page, comments, edits) for edits in (window.recent, window.held))
        self._several.forget(page, rows_of(window.recent, window.recent.columns, hidden.arg_true().to_numpy()))
        self._state = replace(self._state, window=replace(window, recent=recent, held=held))
        # Without ids, the log gives a moved page's edits its first title.
        for title in page.titles:
            if page.former.get(title) is None:
                self.tombstones.add(page.wiki, title, window.latest or window.now or 0)

    def _stories(self) -> list[Stories]:
        return [
            tracker.stories
            for tracker in self._several.trackers
            if isinstance(tracker, FusedTracker) and tracker.stories
        ]

    def step(self, edits: pl.DataFrame, until: int | None) -> list[Event]:
        self._state, changes = causal.step(self._state, self.tombstones.hide(edits, self.closed), until=until)
        return list(map(self._as_known, changes))

    def finish(self) -> list[Event]:
        return list(map(self._as_known, causal.finish(self._state)))

    def save(self) -> None:
        sql, state = self._store.sql, self._codec.dump((self._several.trackers, self.closed))
        sql.execute("DELETE FROM checkpoint")
        sql.execute("INSERT INTO checkpoint SELECT ?, coalesce(max(seq), 0), ? FROM edits", (self._made_by, state))

    def replace_checkpoint(self) -> None:
        """After an erasure the old one must go, even if no new one can be written."""
        self._store.sql.execute("DELETE FROM checkpoint")
        try:
            self.save()
        except FAILURES as error:
            if not is_fault(error):
                raise
            self._say(f"the checkpoint cannot be written ({cause_of(error)}), so a restart will rebuild detection")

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
            except FAILURES as error:
                if not is_fault(error):
                    raise
                self._say(f"the checkpoint cannot be read ({cause_of(error)}), so detection is rebuilt")
                self._begin()
        found = self._catch_up(0)
        return None if is_ours and not store.get("pruned_before") else found

    def adopt(self, found: Event, stored: Event) -> None:
        self._known_as[found.id] = stored.id, int(stored.detected_at.timestamp()), int(stored.start.timestamp())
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
            id_, detected_at, start = known_as[event.id]
            start_time = min(event.start, moment(start))
            event = msgspec.structs.replace(event, id=id_, detected_at=moment(detected_at), start=start_time)
        return event
