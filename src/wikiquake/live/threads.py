"""What one route has been told of each story."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from wikiquake.live.quoted import Quoted
from wikiquake.live.store import Store
from wikiquake.model.events import Level

# A thread's `silent` is 0 once it has had an alert of its own.
UNTOLD, IN_A_BRIEFING = 1, 2


class Thread(NamedTuple):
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


COLUMNS = ", ".join(Thread._fields)
_decode_quoted = msgspec.json.Decoder(list[Quoted]).decode


class Threads:
    def __init__(self, store: Store, route: str) -> None:
        self._store, self._route = store, route

    def get(self, event_id: str) -> Thread | None:
        query = f"SELECT {COLUMNS} FROM threads WHERE event = ? AND route = ?"
        row = self._store.sql.execute(query, (event_id, self._route)).fetchone()
        return Thread._make((*row[:-1], _decode_quoted(row[-1]))) if row else None

    def set(self, event_id: str, told: Thread) -> None:
        row = event_id, self._route, *told[:-1], msgspec.json.encode(told.quoted).decode()
        self._store.sql.execute(
            f"INSERT OR REPLACE INTO threads (event, route, {COLUMNS}) VALUES (?, ?{', ?' * len(told)})", row
        )

    @property
    def missed(self) -> dict[str, int]:
        """The stories that wait for the next catch-up briefing, each with the second of its first missed news."""
        return dict(self._store.get(f"missed {self._route}", {}))

    @missed.setter
    def missed(self, stories: dict[str, int]) -> None:
        self._store.set(**{f"missed {self._route}": stories})

    def miss(self, event_id: str, at: datetime) -> None:
        if event_id not in (missed := self.missed):
            self.missed = missed | {event_id: int(at.timestamp())}
