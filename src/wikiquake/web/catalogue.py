"""Finding stories in a store, for the pages and the API."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from wikiquake.errors import InputError
from wikiquake.live import health
from wikiquake.live.activity import activity_of, story_in
from wikiquake.live.event_table import select_events, with_quotes
from wikiquake.live.store import Store
from wikiquake.methods.registry import METHODS
from wikiquake.model.events import Event, moment
from wikiquake.model.story_details import BIN_SECONDS, StoryDetails
from wikiquake.sources.tables.store_log import format_of
from wikiquake.web.absence import Absence, explain
from wikiquake.web.query import DAY, Query, midnight

_ORDERS = {"rising": "rise", "score": "score", "newest": "detected_at"}
# The editors of an event's pages between :first and :last. A file of events has none, and shares the score out by time.
_BY_ACTIVITY = f"""(
        SELECT total(editors) FROM json_each(CAST(body AS TEXT), '$.pages') CROSS JOIN activity
        WHERE title = json_extract(value, '$.title') AND wiki = json_extract(value, '$.wiki')
            AND bin >= max(:first, start - {BIN_SECONDS - 1}) AND bin <= min(:last, end)
    ) DESC, score * (min(:last, end) - max(:first, start) + 1) / (end - start + 1) DESC"""
_TIMELINE_DAYS = 14


@dataclass(frozen=True)
class Listing:
    stories: list[StoryDetails]
    has_more: bool


@dataclass(frozen=True)
class Timeline:
    # Each day with the number of stories that ran on it.
    days: list[tuple[date, int]]
    # The nearest days with stories that are not shown.
    earlier: date | None
    later: date | None


@dataclass(frozen=True)
class Overview:
    """What the whole store holds."""

    status: health.Status
    # Rises whenever an event changes.
    change: int
    # The latest edit's time, or for a file of events, its latest event's.
    now: datetime | None
    # A file of events, or a store that nothing writes to, will not change.
    is_archive: bool
    is_replay: bool
    methods: list[str]
    wikis: list[str]
    # Each UTC day on which events were detected, with their number; oldest first.
    days: list[tuple[date, int]]

    @property
    def simulated(self) -> bool:
        return self.status.simulated

    @property
    def ages_from(self) -> datetime | None:
        """The minute that ages are counted from. What has stopped shows times instead."""
        if self.status.state == "stopped":
            return None
        now = self.now if self.is_replay else max(filter(None, (self.now, datetime.now(UTC))))
        return now and now.replace(second=0, microsecond=0)


class Catalogue:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._store = Store(path, any_thread=True)
        self._store.sql.execute("PRAGMA temp_store = MEMORY")
        self._searchable_up_to = 0

    @contextmanager
    def _reading(self) -> Iterator[Store]:
        with self._lock, self._store.sql:
            self._store.sql.execute("BEGIN")
            yield self._store

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def latest_change(self) -> int:
        with self._reading() as store:
            return int(store.sql.execute("SELECT coalesce(max(change), 0) FROM events").fetchone()[0])

    def status(self) -> health.Status:
        with self._reading() as store:
            return health.read_status(store)

    def overview(self) -> Overview:
        status, change = self.status(), self.latest_change()
        with self._reading() as store:
            latest = store.sql.execute("SELECT max(end) FROM events").fetchone()[0]
            days = store.sql.execute("SELECT day, events FROM event_days WHERE events > 0 ORDER BY day")
            return Overview(
                status=status,
                change=change,
                now=status.clock or (None if latest is None else moment(latest)),
                is_archive=status.state == "stopped" and store.get("replay", True),
                is_replay=store.get("replay", False),
                methods=list(store.get("methods", {})),
                wikis=[wiki for (wiki,) in store.sql.execute("SELECT wiki FROM event_wikis ORDER BY wiki")],
                days=[(moment(day * DAY).date(), count) for day, count in days],
            )

    def events(self, query: Query) -> tuple[list[Event], bool]:
        """One page of events, and whether more follow."""
        # Each order has an index that holds every filtered column, so no query reads more than that index.
        index = _ORDERS[query.sort or "rising"]
        order = f"{index} DESC"
        if query.day and not query.sort:
            first = midnight(query.day)
            order = _BY_ACTIVITY.replace(":first", str(first)).replace(":last", str(first + DAY - 1))
        with self._reading() as store:
            where, values = self._where(query, store)
            chosen = f"""SELECT id FROM events INDEXED BY events_by_{index}
                WHERE {where} ORDER BY {order}, id LIMIT ? OFFSET ?"""
            page = [*values, query.limit + 1, query.offset]
            events = select_events(store, f"id IN ({chosen}) ORDER BY {order}, id", page)
            return with_quotes(store, events[: query.limit]), len(events) > query.limit

    def timeline(self, query: Query) -> Timeline:
        """The days around the query's, or else the latest, each with as many stories as the query gives for it."""
        with self._reading() as store:
            where, values = self._where(query.but(day=None), store)
            spans = store.sql.execute(
                f"""SELECT start / {DAY}, end / {DAY}, count(*) FROM events INDEXED BY events_by_detected_at
                WHERE {where} GROUP BY 1, 2""",
                values,
            ).fetchall()
            stored = store.sql.execute(
                f"SELECT (SELECT min(day) FROM event_days WHERE events), (SELECT max(end) / {DAY} FROM events)"
            ).fetchone()
        if stored[0] is None and not spans:
            return Timeline([], None, None)
        chosen = [midnight(query.day) // DAY] if query.day else []
        known = [*chosen, *(day for day in stored if day is not None), *(day for span in spans for day in span[:2])]
        last = min([max(known), *(max(day + _TIMELINE_DAYS // 2, min(known) + _TIMELINE_DAYS - 1) for day in chosen)])
        first = max(last - _TIMELINE_DAYS + 1, min(known))
        earlier = max((min(end, first - 1) for start, end, _ in spans if start < first), default=None)
        later = min((max(start, last + 1) for start, end, _ in spans if end > last), default=None)
        return Timeline(
            [
                (moment(day * DAY).date(), sum(count for start, end, count in spans if start <= day <= end))
                for day in range(first, last + 1)
            ],
            *(None if day is None else moment(day * DAY).date() for day in (earlier, later)),
        )

    def absences(self, typed: str, found: list[Event]) -> list[Absence]:
        with self._reading() as store:
            return explain(store, typed, found)

    def _where(self, query: Query, store: Store) -> tuple[str, list[object]]:
        if query.method:
            _check_method(query.method, store)
        if not query.q or format_of(store.sql) > 1:
            return query.where("titles")
        # A store of format 1 lacks the text to search, and is not ours to change.
        store.sql.execute("CREATE TEMP TABLE IF NOT EXISTS searchable (event INTEGER PRIMARY KEY, text TEXT)")
        store.sql.execute(
            "REPLACE INTO searchable SELECT rowid, search_text(body) FROM events WHERE change > ?",
            (self._searchable_up_to,),
        )
        self._searchable_up_to = store.sql.execute("SELECT coalesce(max(change), 0) FROM events").fetchone()[0]
        return query.where("(SELECT text FROM searchable WHERE event = events.rowid)")

    def stories(self, query: Query) -> Listing:
        """With activity, but without sections and remarks."""
        events, has_more = self.events(query)
        with self._reading() as store:
            return Listing(
                [StoryDetails(event=event, activity=activity_of(store, event)) for event in events], has_more
            )

    def event(self, event_id: str) -> Event | None:
        with self._reading() as store:
            return next(iter(with_quotes(store, select_events(store, "id = ?", (event_id,)))), None)

    def is_tip(self, event_id: str) -> bool:
        with self._reading() as store:
            return bool(
                store.sql.execute("SELECT 1 FROM events WHERE id = ? AND level = 'tip'", (event_id,)).fetchone()
            )

    def tipped_on(self, day: date) -> list[str]:
        """The ids of a UTC day's tips, whatever has become of them; newest first."""
        # A tip can come after its last edit, when the text is late.
        query = """SELECT id, 0 + strftime('%s', json_extract(CAST(body AS TEXT), '$.tipped_at')) AS tipped
            FROM events
            WHERE end >= :first - :day AND start < :first + :day AND tipped >= :first AND tipped < :first + :day
            ORDER BY tipped DESC, id"""
        with self._reading() as store:
            return [id_ for id_, _ in store.sql.execute(query, {"first": midnight(day), "day": DAY})]

    def story(self, event_id: str) -> StoryDetails | None:
        if (event := self.event(event_id)) is None:
            return None
        with self._reading() as store:
            return story_in(store, event)

    def changes(self, after: int, limit: int) -> list[tuple[int, Event]]:
        """The latest version of each event that changed, oldest change first."""
        with self._reading() as store:
            changed = "change > ? ORDER BY change LIMIT ?"
            numbers = [
                number for (number,) in store.sql.execute(f"SELECT change FROM events WHERE {changed}", (after, limit))
            ]
            return list(zip(numbers, with_quotes(store, select_events(store, changed, (after, limit))), strict=True))


def _check_method(name: str, store: Store) -> None:
    """A file of events may come from a method that is not ours."""
    known = dict.fromkeys([*METHODS, *store.get("methods", {})])
    if name not in known:
        raise InputError(f"There is no method {name!r}. Choose one of {', '.join(known)}.")
