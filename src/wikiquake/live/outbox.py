"""Which changes of an event are worth an alert. Alerts are queued in the transaction that saves the event."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

from wikiquake.live.backlog import Backlog
from wikiquake.live.event_table import select_events
from wikiquake.live.store import Store
from wikiquake.methods.headlines import best_claim
from wikiquake.model.alerts import Alert, AlertKind, Briefing, Quote
from wikiquake.model.events import RANK, Category, Development, Event, Level, moment

# Bursts on two of a story's pages within this time are one development.
_UPDATE_GAP_SECONDS = 3600
# A briefing names this many stories.
BRIEFED = 10
# A thread's `silent` is 0 once it has had an alert of its own.
_UNTOLD, _IN_A_BRIEFING = 1, 2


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
            (RANK[event.level] >= RANK[self.level] or event.confidence is None)
            and (not self.categories or event.category in self.categories)
            and (not self.wikis or any(page.wiki in self.wikis for page in event.pages))
            and (not self.titles or any(page.title.casefold() in self.titles for page in event.pages))
        )


class _Thread(NamedTuple):
    thread: str
    told_until: int
    # Retractions and reinstatements so far; odd while the story stands retracted.
    turns: int
    silent: int
    editors: int = 0


def _editors(event: Event) -> int:
    return sum(page.editors for page in event.pages)


def quote_of(event: Event) -> Quote | None:
    claim = best_claim((claim for claim in event.claims if claim.sentence and claim.rev_id), event.title)
    if not (claim and claim.sentence and claim.rev_id):
        return None
    return Quote(
        sentence=claim.sentence,
        wiki=claim.wiki,
        title=claim.title,
        rev_id=claim.rev_id,
        diff_url=claim.diff_url,
        sources=claim.sources,
    )


class Outbox:
    def __init__(self, store: Store, wanted: AlertFilter, destinations: Sequence[str]) -> None:
        self._sql, self._wanted, self._destinations = store.sql, wanted, destinations
        self._store, self.backlog = store, Backlog(store)

    def consider(self, event: Event) -> None:
        told = self._thread(event.id)
        if event.merged_into:
            if told and (not (survivor := self._thread(event.merged_into)) or (survivor.silent and not told.silent)):
                self._remember(event.merged_into, told)
            if told and (since := self._store.get("missed", {}).get(event.id)):
                self._miss(event.merged_into, moment(since))
        elif told is None:
            if event.status != "retracted" and self._wanted.passes(event) and not self._told_otherwise(event):
                self._open(event)
        elif (event.status == "retracted") != bool(told.turns % 2):
            self._remember(event.id, told._replace(turns=told.turns + 1))
            if told.silent != _UNTOLD:
                kind: AlertKind = "reinstatement" if told.turns % 2 else "retraction"
                self._queue(f"{told.thread}-{kind}-{told.turns // 2 + 1}", kind, told.thread, event, event.end)
        elif told.silent and self._in_backlog(event.end):
            if event.end.timestamp() > told.told_until and self._wanted.passes(event):
                self._miss(event.id, event.end)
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
            self._remember(event.id, _Thread(event.id, int(event.end.timestamp()), 0, _UNTOLD, _editors(event)))

    def brief(self, closed: int) -> None:
        """Once the backlog is over, queue one alert for all the old news in it."""
        if not self.backlog.is_over or not (missed := self._store.get("missed")):
            return
        self._store.set(missed={})
        standing = "id IN (SELECT value FROM json_each(?)) AND status IN ('active', 'ended')"
        query = f"SELECT id FROM events WHERE {standing} ORDER BY score DESC, detected_at, id"
        ids = tuple(id_ for (id_,) in self._sql.execute(query, (json.dumps(list(missed)),)))
        if not ids:
            return
        for id_ in ids[:BRIEFED]:
            self._sql.execute("UPDATE threads SET silent = ? WHERE event = ? AND silent", (_IN_A_BRIEFING, id_))
        (biggest,) = select_events(self._store, "id = ?", ids[:1])
        thread = told.thread if (told := self._thread(biggest.id)) else biggest.id
        briefing = Briefing(since=moment(min(missed[id_] for id_ in ids)), ids=ids)
        self._queue(f"{thread}-briefing-{closed}", "briefing", thread, biggest, moment(closed), briefing=briefing)

    def _miss(self, event_id: str, at: datetime) -> None:
        """Keep a story for the next briefing."""
        if event_id not in (missed := self._store.get("missed", {})):
            self._store.set(missed=missed | {event_id: int(at.timestamp())})

    def _open(self, event: Event) -> None:
        at = max(event.end, event.detected_at)
        silent = self._in_backlog(at)
        self._remember(event.id, _Thread(event.id, int(at.timestamp()), 0, silent, _editors(event)))
        if silent:
            self._miss(event.id, event.detected_at)
        else:
            self._queue(f"{event.id}-story", "story", event.id, event, at)

    def _update(self, event: Event, told: _Thread) -> None:
        for development in event.developments:
            at = int(development.at.timestamp())
            if at < told.told_until + (1 if told.silent else _UPDATE_GAP_SECONDS):
                continue
            is_wanted, is_old = not told.silent or self._wanted.passes(event), self._in_backlog(development.at)
            silent = told.silent if is_old or not is_wanted else 0
            if is_wanted and is_old:
                self._miss(event.id, development.at)
            elif is_wanted:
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
        return self.backlog.is_old(at.timestamp())

    def _thread(self, event_id: str) -> _Thread | None:
        row = self._sql.execute(
            "SELECT thread, told_until, turns, silent, editors FROM threads WHERE event = ?", (event_id,)
        ).fetchone()
        return _Thread(*row) if row else None

    def _remember(self, event_id: str, told: _Thread) -> None:
        self._sql.execute("INSERT OR REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?)", (event_id, *told))

    def _queue(
        self,
        key: str,
        kind: AlertKind,
        thread: str,
        event: Event,
        at: datetime,
        development: Development | None = None,
        briefing: Briefing | None = None,
    ) -> None:
        if not self._destinations:
            return
        if kind == "story" and event.id in (missed := self._store.get("missed", {})):
            del missed[event.id]
            self._store.set(missed=missed)
        alert = Alert(key=key, kind=kind, thread=thread, at=at, event=event, development=development, briefing=briefing)
        if kind in ("story", "update"):
            alert = msgspec.structs.replace(alert, quote=quote_of(event))
        row = key, msgspec.json.encode(alert)
        cursor = self._sql.execute("INSERT OR IGNORE INTO alerts (key, ready_at, body) VALUES (?, 0, ?)", row)
        if cursor.rowcount:
            self._sql.executemany(
                "INSERT INTO deliveries VALUES (?, ?)", [(to, cursor.lastrowid) for to in self._destinations]
            )
