"""Which changes of an event are worth an alert. Alerts are queued in the transaction that saves the event."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

from wikiquake.live.backlog import Backlog
from wikiquake.live.event_table import select_events
from wikiquake.live.quoted import Quoted, joined, newest_claim, quote_of, quoted_in, review
from wikiquake.live.store import Store
from wikiquake.live.topics import ALL_TOPICS, Topics
from wikiquake.model.alerts import Alert, AlertKind, Briefing, Withdrawal
from wikiquake.model.claims import Claim
from wikiquake.model.events import RANK, Development, Event, Level, moment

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
    topics: Topics = ALL_TOPICS
    # Normalised and case-folded.
    titles: Collection[str] = ()

    def passes(self, event: Event) -> bool:
        return (
            (RANK[event.level] >= RANK[self.level] or event.confidence is None)
            and self.topics.include(event)
            and (not self.wikis or any(page.wiki in self.wikis for page in event.pages))
            and (not self.titles or any(page.title.casefold() in self.titles for page in event.pages))
        )


class _Thread(NamedTuple):
    thread: str
    told_until: int
    # Retractions and reinstatements so far; odd while the story stands retracted.
    turns: int
    silent: int
    editors: int
    # The highest that has been told.
    level: Level
    corrections: int = 0
    newest_claim: int = 0
    quoted: Sequence[Quoted] = ()


_COLUMNS = ", ".join(_Thread._fields)
_decode_quoted = msgspec.json.Decoder(list[Quoted]).decode


def _editors(event: Event) -> int:
    return sum(page.editors for page in event.pages)


def _old_news(event: Event) -> _Thread:
    return _Thread(event.id, int(event.end.timestamp()), 0, _UNTOLD, _editors(event), event.level)


class Outbox:
    def __init__(self, store: Store, wanted: AlertFilter, destinations: Sequence[str]) -> None:
        self._sql, self._wanted, self._destinations = store.sql, wanted, destinations
        self._store, self.backlog = store, Backlog(store)

    def consider(self, event: Event) -> None:
        if event.merged_into:
            self._merge(event, event.merged_into)
            return
        newer = self.put_right(event)
        if event.status == "retracted":
            return
        if (told := self._thread(event.id)) is None:
            if self._wanted.passes(event):
                self._open_unless_told(event)
        elif RANK[event.level] > RANK[told.level]:
            self._rise(event, told)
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
        else:
            self._update(event, told, newer)

    def put_right(self, event: Event) -> list[Claim]:
        """Retract, reinstate or correct what was told, whatever the filter. Returns quoted claims' new figures."""
        if event.merged_into or (told := self._thread(event.id)) is None:
            return []
        if (event.status == "retracted") != bool(told.turns % 2):
            self._remember(event.id, told._replace(turns=told.turns + 1, quoted=()))
            if told.silent != _UNTOLD:
                kind: AlertKind = "reinstatement" if told.turns % 2 else "retraction"
                self._queue(f"{told.thread}-{kind}-{told.turns // 2 + 1}", kind, told.thread, event, event.end)
            return []
        if not told.quoted:
            return []
        standing, fallen, newer = review(told.quoted, event, told.newest_claim)
        told = told._replace(
            quoted=standing, corrections=told.corrections + bool(fallen), newest_claim=newest_claim(event)
        )
        self._remember(event.id, told)
        if not fallen:
            return newer
        withdrawn = tuple(dict.fromkeys(quoted.withdrawal for quoted in fallen))
        key, at = f"{told.thread}-correction-{told.corrections}", max(event.end, *(item.at for item in withdrawn))
        self._queue(key, "correction", told.thread, event, at, withdrawn=withdrawn)
        return []

    def pass_over(self, event: Event) -> None:
        """Treat a story as old news: only its next development is told."""
        if self._thread(event.id) is None:
            self._remember(event.id, _old_news(event))

    def _merge(self, event: Event, into: str) -> None:
        """The survivor answers for all that was told of either."""
        if (told := self._thread(event.id)) is None:
            return
        survivor = self._thread(into)
        if survivor is None or (survivor.silent and not told.silent):
            kept = told
        else:
            is_higher = RANK[told.level] > RANK[survivor.level] and (survivor.silent or not told.silent)
            kept = survivor._replace(level=told.level) if is_higher else survivor
            if told.level == "tip" and not told.silent and not told.turns % 2:
                at = max(event.end, event.detected_at)
                self._queue(f"{told.thread}-confirmation", "confirmation", told.thread, event, at)
                self._remember(event.id, told._replace(level="notable"))
        quoted = joined(survivor.quoted if survivor else (), told.quoted)
        # The joint list of claims may have no room for all.
        self._remember(into, kept._replace(quoted=quoted, newest_claim=0))
        if since := self._store.get("missed", {}).get(event.id):
            self._miss(into, moment(since))

    def _rise(self, event: Event, told: _Thread) -> None:
        at = event.breaking_at or event.detected_at
        told = told._replace(level=event.level)
        if self._in_backlog(at):
            self._remember(event.id, told._replace(editors=_editors(event)))
            if not told.silent or self._wanted.passes(event):
                self._miss(event.id, at)
        elif not told.silent:
            self._remember(event.id, told._replace(told_until=max(told.told_until, int(at.timestamp()))))
            kind: AlertKind = "breaking" if event.level == "breaking" else "confirmation"
            self._queue(f"{told.thread}-{kind}", kind, told.thread, event, at)
        elif self._wanted.passes(event):
            self._open(event)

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

    def _open_unless_told(self, event: Event) -> None:
        """If another method has told a story with this lead page while this one ran, only its breaking is news."""
        query = """SELECT threads.level FROM event_pages JOIN threads USING (event) JOIN events ON id = event
            WHERE title = ? AND wiki = ? AND method != ? AND (status = 'active' OR end >= ?)"""
        lead = event.pages[0]
        rows = self._sql.execute(query, (lead.title, lead.wiki, event.method, event.start.timestamp()))
        levels = {level for (level,) in rows} - {"tip"}
        if not levels:
            self._open(event)
        elif event.level == "breaking" and "breaking" not in levels:
            self._open(event, "breaking")

    def _open(self, event: Event, kind: AlertKind = "story") -> None:
        at = max(event.end, event.detected_at, event.breaking_at or event.end)
        silent = self._in_backlog(at)
        told = self._thread(event.id) or _old_news(event)
        told = told._replace(told_until=int(at.timestamp()), silent=silent, editors=_editors(event), level=event.level)
        self._remember(event.id, told._replace(thread=event.id))
        if silent:
            self._miss(event.id, event.detected_at)
        else:
            self._queue(f"{event.id}-{kind}", kind, event.id, event, at)

    def _update(self, event: Event, told: _Thread, newer: Sequence[Claim]) -> None:
        """A new figure in what was quoted does not wait for the gap between updates."""
        for development in event.developments:
            at = int(development.at.timestamp())
            is_newer = any(claim.sentence and claim.sentence in development.summary for claim in newer)
            if at < told.told_until + (1 if told.silent or is_newer else _UPDATE_GAP_SECONDS):
                continue
            is_wanted, is_old = not told.silent or self._wanted.passes(event), self._in_backlog(development.at)
            silent = told.silent if is_old or not is_wanted else 0
            self._remember(event.id, told._replace(told_until=at, silent=silent))
            if is_wanted and is_old:
                self._miss(event.id, development.at)
            elif is_wanted:
                kind: AlertKind = "story" if told.silent else "update"
                key = f"{told.thread}-story" if told.silent else f"{told.thread}-update-{at}"
                self._queue(key, kind, told.thread, event, development.at, development)
            told = self._thread(event.id) or told

    def _in_backlog(self, at: datetime) -> bool:
        return self.backlog.is_old(at.timestamp())

    def _thread(self, event_id: str) -> _Thread | None:
        row = self._sql.execute(f"SELECT {_COLUMNS} FROM threads WHERE event = ?", (event_id,)).fetchone()
        return _Thread._make((*row[:-1], _decode_quoted(row[-1]))) if row else None

    def _remember(self, event_id: str, told: _Thread) -> None:
        row = event_id, *told[:-1], msgspec.json.encode(told.quoted).decode()
        self._sql.execute(f"INSERT OR REPLACE INTO threads (event, {_COLUMNS}) VALUES (?{', ?' * len(told)})", row)

    def _note_quotes(self, alert: Alert, event: Event) -> None:
        if (told := self._thread(event.id)) and (quoted := quoted_in(alert, event)):
            self._remember(
                event.id, told._replace(quoted=joined(told.quoted, quoted), newest_claim=newest_claim(event))
            )

    def _queue(
        self,
        key: str,
        kind: AlertKind,
        thread: str,
        event: Event,
        at: datetime,
        development: Development | None = None,
        briefing: Briefing | None = None,
        withdrawn: tuple[Withdrawal, ...] = (),
    ) -> None:
        if not self._destinations:
            return
        if kind == "story" and event.id in (missed := self._store.get("missed", {})):
            del missed[event.id]
            self._store.set(missed=missed)
        quote = None if kind in ("retraction", "briefing") else quote_of(event)
        alert = Alert(
            key=key,
            kind=kind,
            thread=thread,
            at=at,
            event=event,
            development=development,
            quote=quote,
            withdrawn=withdrawn,
            briefing=briefing,
        )
        if briefing:
            for id_ in briefing.ids[:BRIEFED]:
                self._note_quotes(alert, *select_events(self._store, "id = ?", (id_,)))
        elif kind != "retraction":
            self._note_quotes(alert, event)
        row = key, msgspec.json.encode(alert)
        cursor = self._sql.execute("INSERT OR IGNORE INTO alerts (key, ready_at, body) VALUES (?, 0, ?)", row)
        if cursor.rowcount:
            self._sql.executemany(
                "INSERT INTO deliveries VALUES (?, ?)", [(to, cursor.lastrowid) for to in self._destinations]
            )
