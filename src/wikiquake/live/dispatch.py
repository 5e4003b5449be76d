"""All of a watch's routes at once, and what becomes of their threads when the routes change between starts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from wikiquake.live.backlog import Backlog
from wikiquake.live.outbox import AlertFilter, Outbox
from wikiquake.live.schedule import Schedule
from wikiquake.live.store import Store
from wikiquake.live.threads import COLUMNS
from wikiquake.model.events import Event

# A route's entries in the store's `meta`, under these words and its name.
_ROUTE_META = ("missed", "digested")
_NO_DIGESTS = Schedule.named((), "UTC")
_AMONG = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True, kw_only=True)
class Desk:
    """A route with its destinations open."""

    name: str = ""
    wanted: AlertFilter
    # The ids of its sinks.
    destinations: Sequence[str]
    schedule: Schedule = _NO_DIGESTS
    digest_only: bool = False
    fingerprint: str = ""


class _Known(TypedDict):
    destinations: list[str]
    # None in a store from before routes.
    fingerprint: str | None
    # The events' latest `change` when the route was removed. None while it is given.
    left_at: int | None


class Dispatcher:
    def __init__(self, store: Store, desks: Sequence[Desk]) -> None:
        self._store, self._desks, self.backlog = store, desks, Backlog(store)
        self._outboxes = [
            Outbox(
                store,
                desk.name,
                desk.destinations,
                desk.wanted,
                self.backlog,
                digest_only=desk.digest_only,
                zone=desk.schedule.zone.key,
            )
            for desk in desks
        ]

    def consider(self, event: Event) -> None:
        for outbox in self._outboxes:
            outbox.consider(event)

    def pass_over(self, event: Event) -> None:
        for outbox in self._outboxes:
            outbox.pass_over(event)

    def brief(self, closed: int | None) -> None:
        """Queue the catch-up briefings and the digests that are due, once the backlog is over."""
        if closed is None or not self.backlog.is_over:
            return
        for desk, outbox in zip(self._desks, self._outboxes, strict=True):
            outbox.brief(closed)
            if desk.schedule.times:
                self._digest(f"digested {desk.name}", desk.schedule, outbox, closed)

    def _digest(self, entry: str, schedule: Schedule, outbox: Outbox, closed: int) -> None:
        """A route's first digest is at its next time, and goes back to the time before. Missed times make one."""
        due, state = schedule.latest(closed), self._store.get(entry)
        if state is None or state["at"] > closed:
            self._store.set(**{entry: {"at": closed, "since": due}})
        elif due > state["at"]:
            outbox.digest(state["since"], closed)
            self._store.set(**{entry: {"at": closed, "since": closed + 1}})

    def take_over(self) -> int:
        """At a start, give each route what its destinations were told, under whatever name.

        Returns how many alerts wait for a destination that is not there.
        """
        store, known = self._store, _known_routes(self._store)
        origins = {desk.name: _origins(desk, known) for desk in self._desks}
        _inherit(store, {name: old for name, old in origins.items() if old != [name]})
        stranded = _readdress(store, self._desks, origins, known)
        for desk, outbox in zip(self._desks, self._outboxes, strict=True):
            before = [known[name] for name in origins[desk.name]]
            if absences := [route["left_at"] for route in before if route["left_at"] is not None]:
                outbox.resume(min(absences))
            if absences or not before or before[0]["fingerprint"] not in (None, desk.fingerprint):
                outbox.join()
        latest = store.sql.execute("SELECT coalesce(max(change), 0) FROM events").fetchone()[0]
        present = {to for desk in self._desks for to in desk.destinations}
        for route in known.values():
            route["destinations"] = [to for to in route["destinations"] if to not in present]
            route["left_at"] = latest if route["left_at"] is None else route["left_at"]
        for desk in self._desks:
            known[desk.name] = _Known(destinations=list(desk.destinations), fingerprint=desk.fingerprint, left_at=None)
        store.set(routes=known)
        return stranded


def put_right(store: Store, events: Sequence[Event]) -> None:
    """Retract or correct what any route was told of these events. No filter applies to that."""
    for name, route in _known_routes(store).items():
        if route["left_at"] is None:
            outbox = Outbox(store, name, route["destinations"], AlertFilter(), Backlog(store))
            for event in events:
                outbox.put_right(event)


def _known_routes(store: Store) -> dict[str, _Known]:
    default = _Known(destinations=store.get("destinations", []), fingerprint=None, left_at=None)
    return dict(store.get("routes", {"": default}))


def _origins(desk: Desk, known: Mapping[str, _Known]) -> list[str]:
    """The routes that had its destinations, or else its namesake, whose address has been corrected."""
    sharing = [name for name, route in known.items() if set(route["destinations"]) & set(desk.destinations)]
    return sorted(sharing, key=lambda name: name != desk.name) or [desk.name] * (desk.name in known)


def _inherit(store: Store, origins: Mapping[str, Sequence[str]]) -> None:
    """All is read before anything is written, since two routes may swap names."""
    threads = f"SELECT event, {COLUMNS} FROM threads WHERE route {_AMONG} ORDER BY silent = 0 DESC, silent DESC"
    rows = [(name, *row) for name, old in origins.items() for row in store.sql.execute(threads, (json.dumps(old),))]
    meta = {
        f"{word} {name}": store.get(f"{word} {old[0]}") for name, old in origins.items() if old for word in _ROUTE_META
    }
    store.sql.execute(f"DELETE FROM threads WHERE route {_AMONG}", (json.dumps(list(origins)),))
    for row in rows:
        store.sql.execute(
            f"INSERT OR IGNORE INTO threads (route, event, {COLUMNS}) VALUES (?{', ?' * len(row[1:])})", row
        )
    store.sql.execute(f"DELETE FROM meta WHERE name {_AMONG}", (json.dumps(list(meta)),))
    store.set(**{entry: value for entry, value in meta.items() if value is not None})


def _readdress(
    store: Store, desks: Sequence[Desk], origins: Mapping[str, Sequence[str]], known: Mapping[str, _Known]
) -> int:
    """A route's new destination inherits what waits for one that it has lost, as when an address is corrected."""
    sql, seen = store.sql, {to for route in known.values() for to in route["destinations"]}
    present = json.dumps([to for desk in desks for to in desk.destinations])
    gone = f"FROM deliveries WHERE destination NOT {_AMONG}"
    lost = f"{gone} AND alert IN (SELECT seq FROM alerts WHERE route {_AMONG})"
    for desk in desks:
        values = present, json.dumps(origins[desk.name])
        if new := [to for to in desk.destinations if to not in seen]:
            for destination in new:
                sql.execute(f"INSERT OR IGNORE INTO deliveries SELECT ?, alert {lost}", (destination, *values))
            sql.execute(f"DELETE {lost}", values)
    for desk in desks:
        own = f"SELECT alert FROM deliveries WHERE destination {_AMONG}"
        sql.execute(f"UPDATE alerts SET route = ? WHERE seq IN ({own})", (desk.name, json.dumps(desk.destinations)))
    return int(sql.execute(f"SELECT count(*) {gone}", (present,)).fetchone()[0])
