"""Finding stories in a store, for the pages and the API."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from wikiquake.errors import InputError
from wikiquake.live import health
from wikiquake.live.activity import activity_of, story_in
from wikiquake.live.event_table import select_events, with_quotes
from wikiquake.live.store import Store
from wikiquake.live.topics import Topics, country_choice
from wikiquake.methods.registry import METHODS
from wikiquake.model.claims import Kind
from wikiquake.model.events import Category, Event, Level, Status, moment
from wikiquake.model.story_details import StoryDetails
from wikiquake.model.wikis import database_name

_DAY = 24 * 3600
_ORDERS = {"rising": "rise", "score": "score", "newest": "detected_at"}


def _not_a_bare_year(since: datetime | None) -> datetime | None:
    """A bare year would be read as seconds since 1970."""
    if since and since.year == 1970 and since.time() != time():
        raise ValueError("write a time such as 2031-03-04T06:00Z")
    return since


def _country(name: str | None) -> str | None:
    try:
        return name and country_choice(name)
    except InputError as error:
        raise ValueError(str(error)) from None


class Query(BaseModel, frozen=True, extra="forbid"):
    """Which events, in which order. Every field is a parameter of the URL."""

    q: Annotated[str | None, Field(max_length=200, description="Words that the pages' titles must all hold.")] = None
    category: Literal[Category, "none"] | None = None
    kind: Literal[Kind, "none"] | None = None
    country: Annotated[
        str | None, Field(description="An ISO 3166 code, an English name, or none."), AfterValidator(_country)
    ] = None
    level: Annotated[Level | None, Field(description="Only this level. By default, any but tip.")] = None
    status: Annotated[Status | None, Field(description="By default, any but merged.")] = None
    wiki: Annotated[str | None, Field(max_length=64, description="With a page on this wiki.")] = None
    method: Annotated[str | None, Field(max_length=32)] = None
    day: Annotated[date | None, Field(description="Running on this UTC day.")] = None
    since: Annotated[
        datetime | None, Field(description="With an edit since this time."), AfterValidator(_not_a_bare_year)
    ] = None
    sort: Annotated[
        Literal["rising", "score", "newest"] | None, Field(description="By default rising, or for a day, score.")
    ] = None
    limit: Annotated[int, Field(ge=1, le=200)] = 30
    offset: Annotated[int, Field(ge=0, le=10**7)] = 0


@dataclass(frozen=True)
class Listing:
    stories: list[StoryDetails]
    has_more: bool


@dataclass(frozen=True)
class Overview:
    """What the whole store holds."""

    status: health.Status
    # Rises whenever an event changes.
    change: int
    # The time that ages are counted from: the latest edit's, or for a file of events, its latest event's.
    now: datetime | None
    # A file of events, or a store that nothing writes to, will not change.
    is_archive: bool
    methods: list[str]
    wikis: list[str]
    # Each UTC day on which events were detected, with their number; oldest first.
    days: list[tuple[date, int]]

    @property
    def simulated(self) -> bool:
        return self.status.simulated


class Catalogue:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._store = Store(path, any_thread=True)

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
                methods=list(store.get("methods", {})),
                wikis=[wiki for (wiki,) in store.sql.execute("SELECT wiki FROM event_wikis ORDER BY wiki")],
                days=[(moment(day * _DAY).date(), count) for day, count in days],
            )

    def events(self, query: Query) -> tuple[list[Event], bool]:
        """One page of events, and whether more follow."""
        conditions = _conditions(query)
        order = _ORDERS[query.sort or ("score" if query.day else "rising")]
        # Each order has an index that holds every filtered column, so no query reads more than that index.
        chosen = f"""SELECT id FROM events INDEXED BY events_by_{order}
            WHERE {" AND ".join(condition for condition, _ in conditions)} ORDER BY {order} DESC, id LIMIT ? OFFSET ?"""
        values = [*(value for _, value in conditions), query.limit + 1, query.offset]
        with self._reading() as store:
            if query.method:
                _check_method(query.method, store)
            events = select_events(store, f"id IN ({chosen}) ORDER BY {order} DESC, id", values)
            return with_quotes(store, events[: query.limit]), len(events) > query.limit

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
        midnight = datetime.combine(day, time(), UTC).timestamp()
        # A tip can come after its last edit, when the text is late.
        query = """SELECT id, 0 + strftime('%s', json_extract(CAST(body AS TEXT), '$.tipped_at')) AS tipped
            FROM events
            WHERE end >= :first - :day AND start < :first + :day AND tipped >= :first AND tipped < :first + :day
            ORDER BY tipped DESC, id"""
        with self._reading() as store:
            return [id_ for id_, _ in store.sql.execute(query, {"first": midnight, "day": _DAY})]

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


def _conditions(query: Query) -> list[tuple[str, object]]:
    equal = {"level": query.level, "method": query.method, "status": query.status}
    conditions: list[tuple[str, object]] = [(f"{name} = ?", value) for name, value in equal.items() if value]
    chosen = ([value] if value else [] for value in (query.category, query.kind, query.country))
    conditions += Topics(*chosen).conditions()
    conditions += [("instr(titles, ?)", word) for word in (query.q or "").replace("_", " ").casefold().split()]
    if not query.level:
        conditions.append(("level != ?", "tip"))
    if not query.status:
        conditions.append(("status != ?", "merged"))
    if query.wiki:
        conditions.append(("instr(wikis, ?)", f"|{database_name(query.wiki)}|"))
    if query.since:
        conditions.append(("end >= ?", query.since.replace(tzinfo=query.since.tzinfo or UTC).timestamp()))
    if query.day:
        midnight = datetime.combine(query.day, time(), UTC).timestamp()
        conditions += [("end >= ?", midnight), ("start < ?", midnight + _DAY)]
    return conditions
