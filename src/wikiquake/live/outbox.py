"""Which changes of an event are worth an alert to a route. Alerts are queued in the transaction that saves it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from wikiquake.live.backlog import Backlog
from wikiquake.live.briefing import whats_new
from wikiquake.live.event_table import select_events
from wikiquake.live.mutes import is_muted, mute
from wikiquake.live.quoted import joined, newest_claim, quote_of, quoted_in, review
from wikiquake.live.store import Store
from wikiquake.live.threads import IN_A_BRIEFING, UNTOLD, Thread, Threads
from wikiquake.model.alerts import Alert, AlertKind, Briefing, Withdrawal
from wikiquake.model.changes import briefing_order
from wikiquake.model.claims import Claim
from wikiquake.model.events import RANK, Development, Event, Level, moment
from wikiquake.model.filters.topics import ALL_TOPICS, Topics
from wikiquake.model.filters.watchlists import Watchlist

# Bursts on two of a story's pages within this time are one development.
_UPDATE_GAP_SECONDS = 3600
# A briefing names this many stories.
BRIEFED = 10


@dataclass(frozen=True, kw_only=True)
class AlertFilter:
    """An event must pass every filter that is given."""

    # The least level. It does not apply to the papers' methods, which have only one.
    level: Level = "breaking"
    wikis: Collection[str] = ()
    topics: Topics = ALL_TOPICS
    watchlist: Watchlist = field(default_factory=Watchlist)
    mutes: Watchlist = field(default_factory=Watchlist)

    def passes(self, event: Event) -> bool:
        return (
            (RANK[event.level] >= RANK[self.level] or event.confidence is None)
            and self.topics.include(event)
            and (not self.wikis or any(page.wiki in self.wikis for page in event.pages))
            and (not self.watchlist or self.watchlist.matches(event))
        )


def _editors(event: Event) -> int:
    return sum(page.editors for page in event.pages)


def _old_news(event: Event) -> Thread:
    return Thread(event.id, int(event.end.timestamp()), 0, UNTOLD, _editors(event), event.level)


class Outbox:
    """What puts a told story right is always sent, also of a muted story and to a route that takes digests only."""

    def __init__(
        self,
        store: Store,
        route: str,
        destinations: Sequence[str],
        wanted: AlertFilter,
        backlog: Backlog,
        *,
        digest_only: bool = False,
        zone: str = "UTC",
    ) -> None:
        self._store, self._sql, self._threads, self._backlog = store, store.sql, Threads(store, route), backlog
        self._route, self._destinations, self._wanted, self._digest_only = route, destinations, wanted, digest_only
        self._zone = zone

    def consider(self, event: Event) -> None:
        if event.merged_into:
            self._merge(event, event.merged_into)
            return
        newer = self.put_right(event)
        if event.status == "retracted":
            return
        if (told := self._threads.get(event.id)) is None:
            if not self._digest_only and self._is_wanted(event):
                self._open_unless_told(event)
        elif self._digest_only or self._is_muted(event):
            self._skip_ahead(event, told)
        elif RANK[event.level] > RANK[told.level]:
            self._rise(event, told)
        elif told.silent and self._in_backlog(event.end):
            if event.end.timestamp() > told.told_until and self._wanted.passes(event):
                self._threads.miss(event.id, event.end)
            self._threads.set(event.id, told._replace(editors=_editors(event), told_until=int(event.end.timestamp())))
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
        if event.merged_into or (told := self._threads.get(event.id)) is None:
            return []
        if (event.status == "retracted") != bool(told.turns % 2):
            self._threads.set(event.id, told._replace(turns=told.turns + 1, quoted=()))
            if told.silent != UNTOLD:
                kind: AlertKind = "reinstatement" if told.turns % 2 else "retraction"
                self._queue(f"{told.thread}-{kind}-{told.turns // 2 + 1}", kind, told.thread, event, event.end)
            return []
        if not told.quoted:
            return []
        standing, fallen, newer = review(told.quoted, event, told.newest_claim)
        told = told._replace(
            quoted=standing, corrections=told.corrections + bool(fallen), newest_claim=newest_claim(event)
        )
        self._threads.set(event.id, told)
        if not fallen:
            return newer
        withdrawn = tuple(dict.fromkeys(quoted.withdrawal for quoted in fallen))
        key, at = f"{told.thread}-correction-{told.corrections}", max(event.end, *(item.at for item in withdrawn))
        self._queue(key, "correction", told.thread, event, at, withdrawn=withdrawn)
        return []

    def pass_over(self, event: Event) -> None:
        """Treat a story as old news: only its next development is told."""
        if self._threads.get(event.id) is None:
            self._threads.set(event.id, _old_news(event))

    def join(self) -> None:
        """The running stories that a new or changed route has not heard of go into one briefing."""
        for event in select_events(self._store, "status = 'active'"):
            if self._is_unheard(event) and not self._digest_only and self._is_wanted(event):
                self.pass_over(event)
                self._threads.miss(event.id, event.detected_at)

    def resume(self, left_at: int) -> None:
        """Put right what changed while the route was not given, and keep the news for one briefing."""
        for event in select_events(self._store, "change > ? AND status = 'merged' ORDER BY change", (left_at,)):
            self.consider(event)
        for event in select_events(self._store, "change > ? AND status != 'merged' ORDER BY change", (left_at,)):
            self.put_right(event)
            if told := self._threads.get(event.id):
                if event.end.timestamp() > told.told_until and not self._digest_only and self._is_wanted(event):
                    self._threads.miss(event.id, moment(told.told_until))
                self._skip_ahead(event, told)

    def _is_muted(self, event: Event) -> bool:
        return is_muted(self._store.path, event.id) or self._wanted.mutes.matches(event)

    def _is_wanted(self, event: Event) -> bool:
        return self._wanted.passes(event) and not self._is_muted(event)

    def _skip_ahead(self, event: Event, told: Thread) -> None:
        """What has happened so far will not be told later."""
        until = max(told.told_until, int(event.end.timestamp()))
        level = event.level if RANK[event.level] > RANK[told.level] else told.level
        self._threads.set(event.id, told._replace(told_until=until, level=level, editors=_editors(event)))

    def _merge(self, event: Event, into: str) -> None:
        """The survivor answers for all that was told of either. Muting a tip does not mute the story that it joins."""
        if event.level != "tip" and is_muted(self._store.path, event.id):
            mute(self._store.path, into)
        if (told := self._threads.get(event.id)) is None:
            return
        survivor = self._threads.get(into)
        if survivor is None or (survivor.silent and not told.silent):
            kept = told
        else:
            is_higher = RANK[told.level] > RANK[survivor.level] and (survivor.silent or not told.silent)
            kept = survivor._replace(level=told.level) if is_higher else survivor
            if told.level == "tip" and not told.silent and not told.turns % 2 and not self._is_muted(event):
                at = max(event.end, event.detected_at)
                self._queue(f"{told.thread}-confirmation", "confirmation", told.thread, event, at)
                self._threads.set(event.id, told._replace(level="notable"))
        quoted = joined(survivor.quoted if survivor else (), told.quoted)
        # The joint list of claims may have no room for all.
        self._threads.set(into, kept._replace(quoted=quoted, newest_claim=0))
        if since := self._threads.missed.get(event.id):
            self._threads.miss(into, moment(since))

    def _rise(self, event: Event, told: Thread) -> None:
        at = event.breaking_at or event.detected_at
        told = told._replace(level=event.level)
        if self._in_backlog(at):
            self._threads.set(event.id, told._replace(editors=_editors(event)))
            if not told.silent or self._wanted.passes(event):
                self._threads.miss(event.id, at)
        elif not told.silent:
            self._threads.set(event.id, told._replace(told_until=max(told.told_until, int(at.timestamp()))))
            kind: AlertKind = "breaking" if event.level == "breaking" else "confirmation"
            self._queue(f"{told.thread}-{kind}", kind, told.thread, event, at)
        elif self._wanted.passes(event):
            self._open(event)

    def brief(self, closed: int) -> None:
        """Queue one alert for all the old news."""
        if not (missed := self._threads.missed):
            return
        self._threads.missed = {}
        standing = "id IN (SELECT value FROM json_each(?)) AND status IN ('active', 'ended')"
        events = select_events(self._store, standing, (json.dumps(list(missed)),))
        events = [event for event in events if not self._is_muted(event)]
        if not events:
            return
        since = moment(min(missed[event.id] for event in events))
        events = briefing_order(events, since)
        for event in events[:BRIEFED]:
            self._note_briefed(event)
        first, ids = events[0], tuple(event.id for event in events)
        thread = told.thread if (told := self._threads.get(first.id)) else first.id
        briefing = Briefing(since=since, ids=ids, zone=self._zone)
        self._queue(f"{thread}-briefing-{closed}", "briefing", thread, first, moment(closed), briefing=briefing)

    def digest(self, since: int, closed: int) -> None:
        """Queue one alert for what is new in the route's stories, if anything is."""
        recent = "status = 'active' OR status = 'ended' AND max(end, detected_at) >= ?"
        wanted = [event for event in select_events(self._store, recent, (since,)) if self._is_wanted(event)]
        news = {event.id: event for event in whats_new(wanted, moment(since), BRIEFED)}
        news |= {event.id: event for event in whats_new(wanted, moment(since))}
        # An older story may have come to pass the filter only now.
        news |= {event.id: event for event in wanted if event.end.timestamp() >= since and self._is_unheard(event)}
        if not (events := list(news.values())):
            return
        for event in events:
            self.pass_over(event)
        for event in events[:BRIEFED]:
            self._note_briefed(event)
        first, briefing = events[0], Briefing(since=moment(since), ids=tuple(news), zone=self._zone)
        thread = told.thread if (told := self._threads.get(first.id)) else first.id
        self._queue(f"{thread}-digest-{closed}", "digest", thread, first, moment(closed), briefing=briefing)

    def _is_unheard(self, event: Event) -> bool:
        return not self._threads.get(event.id) and not self._levels_told_by_other_methods(event)

    def _note_briefed(self, event: Event) -> None:
        if (told := self._threads.get(event.id) or _old_news(event)).silent:
            self._threads.set(event.id, told._replace(silent=IN_A_BRIEFING))

    def _levels_told_by_other_methods(self, event: Event) -> set[Level]:
        query = """SELECT threads.level FROM event_pages JOIN threads USING (event) JOIN events ON id = event
            WHERE title = ? AND wiki = ? AND route = ? AND method != ? AND (status = 'active' OR end >= ?)"""
        lead = event.pages[0]
        rows = self._sql.execute(query, (lead.title, lead.wiki, self._route, event.method, event.start.timestamp()))
        return {level for (level,) in rows} - {"tip"}

    def _open_unless_told(self, event: Event) -> None:
        """If another method has told a story with this lead page while this one ran, only its breaking is news."""
        levels = self._levels_told_by_other_methods(event)
        if not levels:
            self._open(event)
        elif event.level == "breaking" and "breaking" not in levels:
            self._open(event, "breaking")

    def _open(self, event: Event, kind: AlertKind = "story") -> None:
        at = max(event.end, event.detected_at, event.breaking_at or event.end)
        silent = self._in_backlog(at)
        told = self._threads.get(event.id) or _old_news(event)
        told = told._replace(told_until=int(at.timestamp()), silent=silent, editors=_editors(event), level=event.level)
        self._threads.set(event.id, told._replace(thread=event.id))
        if silent:
            self._threads.miss(event.id, event.detected_at)
        else:
            self._queue(f"{event.id}-{kind}", kind, event.id, event, at)

    def _update(self, event: Event, told: Thread, newer: Sequence[Claim]) -> None:
        """A new figure in what was quoted does not wait for the gap between updates."""
        for development in event.developments:
            at = int(development.at.timestamp())
            is_newer = any(claim.sentence and claim.sentence in development.summary for claim in newer)
            if at < told.told_until + (1 if told.silent or is_newer else _UPDATE_GAP_SECONDS):
                continue
            is_wanted, is_old = not told.silent or self._wanted.passes(event), self._in_backlog(development.at)
            silent = told.silent if is_old or not is_wanted else 0
            self._threads.set(event.id, told._replace(told_until=at, silent=silent))
            if is_wanted and is_old:
                self._threads.miss(event.id, development.at)
            elif is_wanted:
                kind: AlertKind = "story" if told.silent else "update"
                key = f"{told.thread}-story" if told.silent else f"{told.thread}-update-{at}"
                self._queue(key, kind, told.thread, event, development.at, development)
            told = self._threads.get(event.id) or told

    def _in_backlog(self, at: datetime) -> bool:
        return self._backlog.is_old(at.timestamp())

    def _note_quotes(self, alert: Alert, event: Event) -> None:
        if (told := self._threads.get(event.id)) and (quoted := quoted_in(alert, event)):
            self._threads.set(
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
        if kind == "story" and event.id in (missed := self._threads.missed):
            del missed[event.id]
            self._threads.missed = missed
        quote = None if kind in ("retraction", "briefing", "digest") else quote_of(event)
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
            zone=self._zone,
        )
        if briefing:
            for id_ in briefing.ids[:BRIEFED]:
                self._note_quotes(alert, *select_events(self._store, "id = ?", (id_,)))
        elif kind != "retraction":
            self._note_quotes(alert, event)
        row = f"{key} {self._route}".rstrip(), self._route, msgspec.json.encode(alert)
        cursor = self._sql.execute("INSERT OR IGNORE INTO alerts (key, route, ready_at, body) VALUES (?, ?, 0, ?)", row)
        if cursor.rowcount:
            self._sql.executemany(
                "INSERT INTO deliveries VALUES (?, ?)", [(to, cursor.lastrowid) for to in self._destinations]
            )
