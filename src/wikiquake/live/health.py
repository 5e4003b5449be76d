"""What is wrong with a watch: said when it begins and ends, and kept in the store for anyone who asks."""

import shutil
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Literal

import msgspec

from wikiquake._support.phrases import counted, duration
from wikiquake.live.store import Store
from wikiquake.model.events import moment

# A running watch writes its status every second or so.
_SILENT_SECONDS = 30
BEHIND_SECONDS = 180
_FULL_DISK_BYTES = 10 << 20
_GAPS_SHOWN = _SET_ASIDE_SHOWN = 3
_SET_ASIDE_KEPT = 100

State = Literal["live", "catching up", "replaying", "in trouble", "stopped"]


class Problems:
    """The current problem of each part of a watch. Any thread may report."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self._current: dict[tuple[str, object], str] = {}
        self._lock = threading.Lock()

    def report(self, part: str, problem: str | None, *, reporter: object = None) -> None:
        """Only the same `reporter` can end a problem, since two parts may have one name."""
        with self._lock:
            before = self._current.pop((part, reporter), None)
            if problem:
                self._current[part, reporter] = problem
        if problem and problem != before:
            self.say(f"{part}: {problem}")
        elif before and not problem:
            self.say(f"{part}: working again")

    def forget(self, part: str, *, reporter: object) -> None:
        with self._lock:
            self._current.pop((part, reporter), None)

    def current(self) -> list[str]:
        with self._lock:
            return [f"{part}: {problem}" for (part, _), problem in self._current.items()]


class Missing(msgspec.Struct, frozen=True):
    start: datetime
    end: datetime
    cause: str

    def __str__(self) -> str:
        return f"edits are missing from {self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M} UTC: {self.cause}"


class Status(msgspec.Struct, frozen=True, kw_only=True):
    state: State
    source: str | None
    simulated: bool
    # The time up to which edits have been read.
    clock: datetime | None
    problems: list[str]
    gaps: list[Missing]
    pending_alerts: int
    refused_alerts: int
    # Edits stored; copies, malformed and too old ones left out; and those whose text was read or stays unread.
    counts: dict[str, int]
    # The latest things that made the watch fail, and that it went on without.
    set_aside: list[str] = []
    # What is missed because text comes too slowly.
    text_delay: str | None = None

    def lines(self) -> list[str]:
        phrases = [f"watch is {self.state}", counted(self.counts.get("edits", 0), "edit")]
        if self.clock:
            phrases[-1] += f" up to {self.clock:%Y-%m-%d %H:%M} UTC"
        if self.clock and self.state == "catching up":
            phrases.append(f"{duration(int(time.time() - self.clock.timestamp()))} behind")
        for name, noun in (("malformed", "malformed event"), ("too_old", "expired edit")):
            if self.counts.get(name):
                phrases.append(f"{counted(self.counts[name], noun)} left out")
        if self.counts.get("read"):
            phrases.append(f"text read of {self.counts['read']:,}")
        if self.counts.get("unread"):
            phrases.append(f"no text for {self.counts['unread']:,}")
        if self.pending_alerts:
            phrases.append(f"{counted(self.pending_alerts, 'alert')} not yet delivered")
        if self.refused_alerts:
            phrases.append(f"{counted(self.refused_alerts, 'alert')} refused by a webhook")
        set_aside = (f"set aside after a failure: {name}" for name in self.set_aside[-_SET_ASIDE_SHOWN:])
        return [
            ", ".join(phrases),
            *self.problems,
            *filter(None, [self.text_delay]),
            *map(str, self.gaps[-_GAPS_SHOWN:]),
            *set_aside,
        ]


def note_set_aside(store: Store, name: str) -> bool:
    """Returns whether that is news."""
    known = store.get("set_aside", [])
    store.set(set_aside=[*(other for other in known if other != name), name][-_SET_ASIDE_KEPT:])
    return name not in known


def write_status(store: Store, problems: Problems, *, running: bool = True) -> None:
    store.set(heartbeat=time.time() if running else None, problems=problems.current() if running else [])


def read_status(store: Store) -> Status:
    heartbeat, closed, problems = store.get("heartbeat"), store.get("closed"), store.get("problems", [])
    state: State
    if heartbeat is None:
        state = "stopped"
    elif (silence := abs(time.time() - heartbeat)) > _SILENT_SECONDS:
        state, problems = (
            "stopped",
            [f"watch has written nothing for {duration(int(silence))}, and did not stop cleanly"],
        )
    elif problems:
        state = "in trouble"
    elif store.get("replay"):
        state = "replaying"
    else:
        state = "live" if closed and time.time() - closed < BEHIND_SECONDS else "catching up"
    # A full disk cannot be recorded on that disk.
    if heartbeat is not None and shutil.disk_usage(store.path).free < _FULL_DISK_BYTES:
        state, problems = "in trouble" if state != "stopped" else state, [*problems, "the store's disk is full"]
    gaps = store.sql.execute("SELECT start, end, cause FROM gaps ORDER BY start")
    return Status(
        state=state,
        source=store.get("source"),
        simulated=store.get("simulated", False),
        clock=None if closed is None else moment(closed),
        problems=problems,
        gaps=[Missing(moment(start), moment(end), cause) for start, end, cause in gaps],
        pending_alerts=store.sql.execute("SELECT count(*) FROM alerts").fetchone()[0],
        refused_alerts=store.get("refused", 0),
        counts=store.get("counts", {}),
        set_aside=store.get("set_aside", []),
        text_delay=None if state == "stopped" else store.get("text_delay"),
    )
