"""Following any MediaWiki by asking for its recent changes again and again."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec
import polars as pl

from wikiquake._support.background import Background
from wikiquake._support.backoff import backoff_seconds
from wikiquake.action_api import ApiError, LoginError
from wikiquake.errors import InputError
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.sources.api import listing
from wikiquake.sources.api.news import logged_changes, news_in
from wikiquake.sources.api.revisions import IDS_A_REQUEST, with_deltas, with_links
from wikiquake.sources.api.site import Site
from wikiquake.sources.feed import FUTURE_SECONDS, REREAD_SECONDS, Batch, PageNews, is_ahead
from wikiquake.sources.records.api_replies import api_edit
from wikiquake.sources.records.rows import EditRow

# A change is listed some time after its timestamp: when its transaction has ended and reached the replica.
OVERLAP_SECONDS = 60
_WIKIMEDIA_DELAY_SECONDS = 2
_HEARTBEAT_SECONDS = 0.25
_SILENCE_SECONDS = 20.0
_LONGEST_RETRY_SECONDS = 30.0
# No wiki forgets its recent changes this soon.
_SHORT_PAUSE_SECONDS = 600
# The texts for one poll's links may take this many requests, and hold up the next poll this long.
_LINK_REQUESTS, _LINK_SECONDS = 10, 6.0


class _Position(msgspec.Struct, frozen=True):
    """The next poll asks from `start`. `seen` has the time of each change since then that was delivered."""

    start: int
    seen: dict[str, int] = {}

    def advanced(self, until: int, seen: dict[str, int]) -> "_Position":
        start = max(self.start, until - OVERLAP_SECONDS)
        return _Position(start, {key: at for key, at in (self.seen | seen).items() if at >= start})


class Poller:
    """A Feed of the edits from the second `since` on, by this machine's clock.

    Polls are `interval` seconds apart, or as Wikimedia allows.
    """

    def __init__(self, site: Site, *, since: int, interval: float = 1.0) -> None:
        self._site, self._since, self._interval = site, max(since, 1), interval

    @property
    def name(self) -> str:
        return self._site.api.url

    def batches(self, position: str | None, stop: threading.Event) -> Generator[Batch, None, None]:
        start = None
        # Another kind of feed may have left the position.
        with suppress(msgspec.DecodeError):
            start = msgspec.json.decode(position or "", type=_Position)
        done = threading.Event()
        # A request can take minutes, and the batches must go on meanwhile.
        arrivals = Background(lambda: self._polled(_Polls(self._site, start, self._since), done), 1)
        trouble, heard = None, time.monotonic()
        try:
            while not stop.is_set():
                if (arrival := arrivals.take(_HEARTBEAT_SECONDS)) is None:
                    yield Batch(trouble=trouble or self._delay(time.monotonic() - heard))
                    continue
                yield arrival
                trouble, heard = arrival.trouble, time.monotonic()
        finally:
            done.set()
            arrivals.close()

    def _delay(self, silence: float) -> str | None:
        api = self._site.api
        if busy := api.busy:
            return f"{self.name} is {busy}. Waiting to ask again."
        expected = self._interval + 3 * api.interval
        return f"{self.name} is not answering." if silence > expected + _SILENCE_SECONDS else None

    def _polled(self, polls: "_Polls", done: threading.Event) -> Iterator[Batch]:
        failures, was_let_in = 0, False
        while not done.is_set():
            began = time.monotonic()
            try:
                yield from polls.poll()
                failures, was_let_in = 0, True
            except ApiError as error:
                if isinstance(error, LoginError) and not was_let_in:
                    raise InputError(str(error)) from error
                yield Batch(trouble=str(error))
                failures += 1
            pause = backoff_seconds(failures, 2 * self._interval, _LONGEST_RETRY_SECONDS)
            done.wait(max(pause, self._interval) - (time.monotonic() - began))


class _Polls:
    """Each poll goes on from the last batch, also where a failure cut the one before short."""

    def __init__(self, site: Site, position: _Position | None, since: int) -> None:
        self._site, self._position = site, position or _Position(since)
        self._is_first_start = position is None
        self._current_at = 0.0

    def poll(self) -> Iterator[Batch]:
        site = self._site
        if time.time() - self._current_at > _SHORT_PAUSE_SECONDS:
            yield from self._expired()
        for reply in site.api.query({**listing.WITH_LOG, "rcstart": listing.spelled(self._position.start)}):
            changes = listing.changes_in(site, reply)
            now = listing.clock_of(site, reply)
            until = now - 1 - (_WIKIMEDIA_DELAY_SECONDS if site.api.interval else 0)
            if "continue" not in reply:
                yield self._with_links(self._batch(changes, until, now))
            elif changes:
                yield self._batch(changes, min(until, listing.second_of(site, changes[-1].get("timestamp")) - 1), now)
        self._current_at = time.time()

    def _expired(self) -> Iterator[Batch]:
        """What recent changes no longer hold. The moves come first, because these edits have their current titles."""
        site = self._site
        reach = listing.recent_reach(site)
        self._go_by(reach.now)
        while self._position.start < reach.first:
            span = range(self._position.start, min(reach.lasting, reach.now + 1))
            for changes in logged_changes(site, span):
                yield self._batch(changes, span.start - 1, reach.now)
            for listed in listing.all_revisions(site, span):
                edits, until = with_deltas(site, listed), listing.last_second(listed) - 1
                yield Batch(edits=edits, until=until, position=self._move_to(self._position.advanced(until, {})))
            # The wiki's current second is not over.
            self._move_to(_Position(max(span.start, min(span.stop, reach.now)), self._position.seen))
            if reach.first > reach.now:
                return
            reach = listing.recent_reach(site)

    def _go_by(self, now: int) -> None:
        """Set back a start that came from a clock ahead of the wiki's."""
        if self._is_first_start and (lead := int(time.time()) - now) > FUTURE_SECONDS:
            self._position = _Position(max(self._position.start - lead, 1))
        if is_ahead(self._position.start, now):
            self._position = _Position(now - REREAD_SECONDS)
        self._is_first_start = False

    def _batch(self, changes: list[dict[str, Any]], until: int, now: int) -> Batch:
        site, seen, malformed = self._site, {}, 0
        news: list[PageNews] = []
        rows: list[EditRow] = []
        for change in changes:
            key = f"log {change.get('logid')}" if change.get("type") == "log" else f"rev {change.get('revid')}"
            if key in self._position.seen:
                continue
            seen[key] = until
            try:
                seen[key] = int(msgspec.convert(change.get("timestamp"), datetime).timestamp())
                if row := api_edit(change):
                    if seen[key] > now + FUTURE_SECONDS:
                        row.timestamp = datetime.fromtimestamp(now, UTC)
                    rows.append(row)
                news += news_in(change, site.wiki, len(rows))
            except msgspec.ValidationError:
                malformed += 1
        edits = listing.edit_table(site, rows)
        position = self._move_to(self._position.advanced(until, seen))
        return Batch(edits=edits, news=news, position=position, until=until, now=now, malformed=malformed)

    def _move_to(self, position: _Position) -> str:
        self._position = position
        return msgspec.json.encode(position).decode()

    def _with_links(self, batch: Batch) -> Batch:
        """The latest edits get them, as many as is cheap. Each needs two texts at most."""
        interval = self._site.api.interval
        requests = min(_LINK_REQUESTS, int(_LINK_SECONDS / interval)) if interval else _LINK_REQUESTS
        articles = batch.edits.filter(pl.col("namespace") == ARTICLE_NAMESPACE)["rev_id"].drop_nulls()
        if articles.is_empty():
            return batch
        try:
            latest = articles.tail(requests * IDS_A_REQUEST // 2).to_list()
            return replace(batch, edits=with_links(self._site, batch.edits, latest))
        except ApiError as error:
            return replace(batch, trouble=f"Some edits have no links. {error}")
