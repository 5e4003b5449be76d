"""Which changes of an event are worth an alert. Alerts are queued in the transaction that saves the event."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

from wikiquake.alerts import Alert, AlertKind
from wikiquake.events import Category, Development, Event, Level
from wikiquake.live.store import Store

# Bursts on two of a story's pages within this time are one development.
_UPDATE_GAP_SECONDS = 3600


@dataclass(frozen=True, kw_only=True)
class AlertFilter:
    """An event must pass every filter that is given."""

    # The least level. It does not apply to the papers' methods, which have only one.
    level: Level = "breaking"
    wikis: Collection[str] = ()
    categories: Collection[Category] = ()
    # Normalised and case-folded.
    titles: Collection[str] = ()

    def passes(self, event: Event) -> bool:
        return (
            (self.level == "notable" or event.level == "breaking" or event.confidence is None)
            and (not self.categories or event.category in self.categories)
            and (not self.wikis or any(page.wiki in self.wikis for page in event.pages))
            and (not self.titles or any(page.title.casefold() in self.titles for page in event.pages))
        )


class _Thread(NamedTuple):
    thread: str
    told_until: int
    # Retractions and reinstatements so far; odd while the story stands retracted.
    turns: int
    silent: bool
    editors: int = 0


def _editors(event: Event) -> int:
    return sum(page.editors for page in event.pages)


class Outbox:
    def __init__(self, store: Store, wanted: AlertFilter, destinations: Sequence[str], quote_wait: float) -> None:
        self._sql, self._wanted, self._destinations, self._quote_wait = store.sql, wanted, destinations, quote_wait
        self._backlog: list[int] = store.get("backlog") or [0, 0]

    def consider(self, event: Event) -> None:
        told = self._thread(event.id)
        if event.merged_into:
            if told and (not (survivor := self._thread(event.merged_into)) or (survivor.silent and not told.silent)):
                self._remember(event.merged_into, told)
        elif told is None:
            if event.status != "retracted" and self._wanted.passes(event) and not self._told_otherwise(event):
                self._open(event)
        elif (event.status == "retracted") != bool(told.turns % 2):
            self._remember(event.id, told._replace(turns=told.turns + 1))
            if not told.silent:
                kind: AlertKind = "reinstatement" if told.turns % 2 else "retraction"
                self._queue(f"{told.thread}-{kind}-{told.turns // 2 + 1}", kind, told.thread, event, event.end)
        elif told.silent and self._in_backlog(event.end):
            self._remember(event.id, told._replace(editors=_editors(event), told_until=int(event.end.timestamp())))
        elif (
            told.silent
            and _editors(event) >= 2 * told.editors
            and event.status == "active"
            and self._wanted.passes(event)
        ):
            self._open(event)
        elif event.status != "retracted":
            self._update(event, told)

    def pass_over(self, event: Event) -> None:
        """Treat a story as old news: only its next development is told."""
        if self._thread(event.id) is None:
            self._remember(event.id, _Thread(event.id, int(event.end.timestamp()), 0, True, _editors(event)))

    def _open(self, event: Event) -> None:
        at = max(event.end, event.detected_at)
        silent = self._in_backlog(at)
        self._remember(event.id, _Thread(event.id, int(at.timestamp()), 0, silent, _editors(event)))
        if not silent:
            self._queue(f"{event.id}-story", "story", event.id, event, at)

    def _update(self, event: Event, told: _Thread) -> None:
        for development in event.developments:
            at = int(development.at.timestamp())
            if at < told.told_until + (1 if told.silent else _UPDATE_GAP_SECONDS):
                continue
            silent = told.silent and (self._in_backlog(development.at) or not self._wanted.passes(event))
            if not silent:
                kind: AlertKind = "story" if told.silent else "update"
                key = f"{told.thread}-story" if told.silent else f"{told.thread}-update-{at}"
                self._queue(key, kind, told.thread, event, development.at, development)
            told = told._replace(told_until=at, silent=silent)
            self._remember(event.id, told)

    def _told_otherwise(self, event: Event) -> bool:
        """Whether another method has told a story with this lead page while this one ran."""
        query = """SELECT 1 FROM event_pages JOIN threads USING (event) JOIN events ON id = event
            WHERE title = ? AND wiki = ? AND method != ? AND (status = 'active' OR end >= ?)"""
        lead = event.pages[0]
        return bool(self._sql.execute(query, (lead.title, lead.wiki, event.method, event.start.timestamp())).fetchone())

    def _in_backlog(self, at: datetime) -> bool:
        return self._backlog[0] <= at.timestamp() < self._backlog[1]

    def _thread(self, event_id: str) -> _Thread | None:
        row = self._sql.execute(
            "SELECT thread, told_until, turns, silent, editors FROM threads WHERE event = ?", (event_id,)
        ).fetchone()
        return _Thread(*row) if row else None

    def _remember(self, event_id: str, told: _Thread) -> None:
        self._sql.execute("INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?)", (event_id, *told))

    def _queue(
        self, key: str, kind: AlertKind, thread: str, event: Event, at: datetime, development: Development | None = None
    ) -> None:
        if not self._destinations:
            return
        alert = Alert(key=key, kind=kind, thread=thread, at=at, event=event, development=development)
        ready_at = time.time() + self._quote_wait if self._quote_wait and kind in ("story", "update") else 0
        row = key, ready_at, msgspec.json.encode(alert)
        cursor = self._sql.execute("INSERT OR IGNORE INTO alerts (key, ready_at, body) VALUES (?, ?, ?)", row)
        if cursor.rowcount:
            self._sql.executemany(
                "INSERT INTO deliveries VALUES (?, ?)", [(to, cursor.lastrowid) for to in self._destinations]
            )
