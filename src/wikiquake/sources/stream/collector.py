"""From frames to batches."""

import re
import time
import zlib
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import accumulate, compress
from typing import Annotated, NamedTuple

import msgspec
import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE, no_edits
from wikiquake.model.times import LAST_SECOND
from wikiquake.model.wikis import WIKIDATA, database_name, is_encyclopedia
from wikiquake.sources.feed import FUTURE_SECONDS, Batch, Deletion, Move, PageNews
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.records.page_change import PageChange, page_change_edit
from wikiquake.sources.records.recentchange import CANARY_DOMAIN, RecentChange, recentchange_edit
from wikiquake.sources.records.rows import EditRow, rows_to_frame
from wikiquake.sources.stream.clock import LOOKAHEAD, StreamClock
from wikiquake.sources.stream.news import links_news, log_news, page_change_news, second_of, visibility_news
from wikiquake.sources.stream.position import Position
from wikiquake.sources.stream.sse import Frame
from wikiquake.sources.tables.conversion import NOT_EDITS, to_edit_table
from wikiquake.titles import normalise_titles

# How far out of order events may come without being late.
DISORDER_SECONDS = 60
# A deletion this shortly before a move to its title made way for it, whatever language its reason is in.
_MAKING_WAY_SECONDS = 5
_NEWS_REMEMBERED = 32
_MISDATED_TOLERATED = 50
# Whatever an event makes its parser raise, it would raise again after every reconnection.
_MALFORMED = (Exception, pl.exceptions.PanicException)


class _Meta(msgspec.Struct, gc=False):
    domain: str | None = None
    topic: str | None = None
    # When the broker took the event.
    dt: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Envelope(msgspec.Struct, gc=False):
    """As much of any event as tells its schema, wiki and time."""

    schema: str = msgspec.field(default="", name="$schema")
    meta: _Meta = msgspec.field(default_factory=_Meta)
    page_change_kind: str | None = None
    wiki_id: str | None = None
    dt: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    type: str | None = None
    wiki: str | None = None
    server_name: str | None = None
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=LAST_SECOND)] | None = None
    database: str | None = None
    added_links: msgspec.Raw = msgspec.Raw()
    visibility: msgspec.Raw = msgspec.Raw()


class _Arrival(NamedTuple):
    number: int
    envelope: _Envelope
    data: bytes
    id_before: bytes | None
    id: bytes | None


_envelope = msgspec.json.Decoder(_Envelope, strict=False).decode
_page_change = msgspec.json.Decoder(PageChange, strict=False).decode
_recent_change = msgspec.json.Decoder(RecentChange, strict=False).decode
_database_name = lru_cache(maxsize=4096)(database_name)


class Collector:
    """Gathers events until `flush`, which alone moves `position`."""

    def __init__(self, position: Position, wikis: Collection[str], statements: str | None = None) -> None:
        self.position, self._statements = position, statements
        self.rows: list[EditRow] = []
        self.news: list[PageNews] = []
        # The earliest time in the edit stream, on any wiki, since this was last set to None.
        self.earliest: int | None = None
        # When something of the chosen wikis last came, by the monotonic clock.
        self.heard_at = time.monotonic()
        self._is_chosen = frozenset(map(database_name, wikis)).__contains__ if wikis else is_encyclopedia
        reached = None if position.latest is None else min(position.latest, position.since or position.latest)
        self.clock: StreamClock[_Arrival] = StreamClock(reached, position.since)
        position.silences.watch(set(map(database_name, wikis)))
        self._floor = position.since
        self._malformed = 0
        self._told = list(position.told)
        self._deletions: dict[tuple[str, str], tuple[int, Deletion]] = {}
        self._latest_edit: int | None = None
        self._until: int | None = None
        self._id: bytes | None = None
        self._arrivals = self._taken = self._furthest_taken = 0
        self._last_believed: _Arrival | None = None
        self._is_in_order = True

    def resume(self) -> None:
        """A new connection starts from `position`, and so repeats what was held."""
        self._id = self.position.id.encode() if self.position.id else None
        self._floor = self.position.since
        self.heard_at = time.monotonic()
        self.clock.forget_held()
        self._arrivals = self._taken = self._furthest_taken = 0
        self._last_believed = None

    @property
    def has_ids(self) -> bool:
        return self._id is not None

    def add(self, frame: Frame) -> None:
        id_before, self._id = self._id, frame.id or self._id
        if frame.data is None:
            return
        try:
            event = _envelope(frame.data)
            if event.meta.domain == CANARY_DOMAIN:
                return
            second = _time_of(event)
        except _MALFORMED:
            self._malformed += 1
            return
        self._arrivals += 1
        self.clock.add(_Arrival(self._arrivals, event, frame.data, id_before, self._id), event.meta.topic, second)

    def take(self, lookahead: int = LOOKAHEAD) -> bool:
        """Turn the events that the clock lets go into rows and news. Returns whether there were any."""
        before, reached = self._taken, self.clock.second
        for arrival, second, is_believed in self.clock.release(lookahead):
            self._taken, self._furthest_taken = self._taken + 1, max(arrival.number, self._furthest_taken)
            if second is not None and is_believed:
                self._last_believed, self._is_in_order = arrival, self._taken == self._furthest_taken
                self.earliest = second if self.earliest is None else min(second, self.earliest)
                self.position.silences.pass_time(0 if reached is None else max(second - reached, 0))
                reached = self.clock.second
            try:
                self._add_event(arrival.envelope, arrival.data, second, is_believed=is_believed)
            except _MALFORMED:
                self._malformed += 1
        return self._taken > before

    def _add_event(self, event: _Envelope, data: bytes, second: int | None, *, is_believed: bool) -> None:
        if event.page_change_kind is None and event.type is None:
            if event.added_links or event.visibility:
                if wiki := self._chosen_wiki(event):
                    self._add_news((links_news if event.added_links else visibility_news)(data, wiki, len(self.rows)))
            elif not event.schema and not event.database:
                raise msgspec.ValidationError("not an event")
            return
        wiki, row = self._chosen_wiki(event), None
        if wiki is None:
            self._add_statement(event, data, second)
            return
        if event.page_change_kind in ("create", "edit"):
            row = page_change_edit(_page_change(data))
        elif event.page_change_kind is not None:
            self._add_once(page_change_news(data, wiki, len(self.rows)), data, second or 0)
        elif event.type == "log":
            self._add_once(log_news(data, wiki, len(self.rows)), data, second or 0)
        elif event.type not in NOT_EDITS:
            row = recentchange_edit(_recent_change(data))
        if row is None:
            return
        supported = self._add_row(row, wiki, second)
        self.heard_at = time.monotonic()
        self.position.silences.hear(wiki)
        if is_believed:
            self._latest_edit = max(supported, self._latest_edit or 0)

    def _add_row(self, row: EditRow, wiki: str, second: int | None) -> int:
        """Returns the time that the stream supports for it."""
        supported = self.clock.present.now() if second is None else second
        if second_of(row.timestamp) > supported + FUTURE_SECONDS:
            row.timestamp = datetime.fromtimestamp(supported, UTC)
        row.wiki = wiki
        self.rows.append(row)
        return supported

    def _add_statement(self, event: _Envelope, data: bytes, second: int | None) -> None:
        """Of Wikidata's many edits, the few that are asked for. They say nothing of the chosen wikis' health."""
        if not self._statements or WIKIDATA not in (event.wiki_id, event.wiki):
            return
        row = None
        if event.page_change_kind == "edit":
            row = page_change_edit(_page_change(data))
        elif event.type == "edit":
            row = recentchange_edit(_recent_change(data))
        if row and row.namespace == ARTICLE_NAMESPACE and re.match(self._statements, row.comment or ""):
            row.item = row.title
            self._add_row(row, WIKIDATA, second)

    def _chosen_wiki(self, event: _Envelope) -> str | None:
        name = event.wiki_id or event.wiki or event.database or event.server_name or event.meta.domain
        if not name:
            raise msgspec.ValidationError("the event names no wiki")
        wiki = _database_name(name)
        return wiki if self._is_chosen(wiki) else None

    def _add_once(self, news: list[PageNews], data: bytes, second: int) -> None:
        if not news or (checksum := zlib.crc32(data)) in self._told:
            return
        self._told = [*self._told[1 - _NEWS_REMEMBERED :], checksum]
        for item in news:
            if isinstance(item, Deletion) and not item.restored:
                self._deletions[item.wiki, item.title] = second, item
            elif isinstance(item, Move) and (item.wiki, item.new_title) in self._deletions:
                deleted_at, deletion = self._deletions.pop((item.wiki, item.new_title))
                if abs(second - deleted_at) <= _MAKING_WAY_SECONDS:
                    self.news = [other for other in self.news if other is not deletion]
        self._add_news(news)

    def _add_news(self, news: list[PageNews]) -> None:
        if news:
            self.news += news
            self.heard_at = time.monotonic()

    def flush(self, *, is_quiet: bool, trouble: str | None, lookahead: int = 0) -> Batch:
        """`is_quiet` says that nothing more is on its way."""
        self.take(lookahead)
        position, reached = self.position, self.clock.second
        if reached is not None and (last := self._last_believed):
            position.since, position.latest = max(reached, position.since or 0), max(reached, position.latest or 0)
            # With no time to go by, a topic that has not spoken yet cannot hold anything much older than the others.
            self._floor = reached - DISORDER_SECONDS if self._floor is None else self._floor
            position.follow(last.id_before, last.id, self._floor, reached, in_order=self._is_in_order)
            self._until = max(reached - DISORDER_SECONDS, self._until or 0, (is_quiet and self._latest_edit) or 0)
        position.told = self._told
        try:
            edits, news = _table(self.rows, self.news)
        except _MALFORMED:
            edits, news = _table_of_sound_rows(self.rows, self.news)
        malformed = self._malformed + len(self.rows) - edits.height
        self.rows, self.news, self._malformed, self._deletions = [], [], 0, {}
        return Batch(
            edits=edits,
            news=news,
            position=position.dump(),
            until=self._until,
            malformed=malformed,
            trouble=trouble or self.trouble,
        )

    @property
    def trouble(self) -> str | None:
        if self.clock.misdated_in_a_row > _MISDATED_TOLERATED:
            return "the stream's events are all dated in the future. Check the clock of its server."
        return self.position.silences.trouble


def _time_of(event: _Envelope) -> int | None:
    """Of an event of the edit stream: the earlier of the wiki's time and the broker's."""
    if event.page_change_kind is None and event.type is None:
        return None
    times = [second_of(moment) for moment in (event.dt, event.meta.dt) if moment]
    return min(times if event.timestamp is None else [*times, event.timestamp], default=None)


def _soundness(rows: list[EditRow]) -> list[bool]:
    """Whether each row can go into a table, found by halving."""
    try:
        _table(rows, [])
    except _MALFORMED:
        half = len(rows) // 2
        return _soundness(rows[:half]) + _soundness(rows[half:]) if half else [False]
    return [True] * len(rows)


def _table_of_sound_rows(rows: list[EditRow], news: list[PageNews]) -> tuple[pl.DataFrame, list[PageNews]]:
    sound = _soundness(rows)
    kept = [0, *accumulate(sound)]
    return _table(list(compress(rows, sound)), [replace(item, after=kept[item.after]) for item in news])


def _table(rows: list[EditRow], news: list[PageNews]) -> tuple[pl.DataFrame, list[PageNews]]:
    """The edits with legal titles, and the news with `after` counting only those."""
    if not rows:
        return no_edits(), news
    raw = rows_to_frame(rows)
    edits = to_edit_table(raw, ReadOptions(), InputProblems(), prefixed=True)
    if edits.height < len(rows):
        kept = [0, *normalise_titles(raw, prefixed=True)["title"].is_not_null().cum_sum()]
        news = [replace(item, after=min(kept[item.after], edits.height)) for item in news]
    return edits, news
