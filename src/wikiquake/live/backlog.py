"""Which news is old, at a first start or after a long stop, by a machine's clock that may be wrong."""

import math
import time

from wikiquake._support.phrases import duration
from wikiquake.live.health import BEHIND_SECONDS, Problems
from wikiquake.live.store import Store

OLD_SECONDS = 30 * 60
# No stream keeps more history. One that starts so long before the time asked for is playing a recording.
_RECORDING_SECONDS = 31 * 24 * 3600
# A source whose time passes as fast as ours, for this long and to within this share, has no backlog left.
_PACE_SECONDS, _PACE_TOLERANCE = 15, 0.25
# Longer than a stalled connection takes to be reported as trouble.
_DRAINED_SECONDS = 90
# An alert that has waited this long, through a stop or its destination's outage, is no longer news.
_STALE_SECONDS = 6 * 3600


def stale_seconds(store: Store) -> range:
    """The times of the queued alerts that are too old to be sent as news."""
    if not (rewind := store.get("backlog")):
        return range(0)
    return range(rewind[0] - _RECORDING_SECONDS, int(time.time()) - store.get("clock_lead", 0) - _STALE_SECONDS)


class Backlog:
    """The store's `backlog` is the span of the first start's rewind. A replay has none, and so no old news.

    Its `clock_lead` is how far this machine's clock was found to be ahead of the source's present.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._paced_from: tuple[int, float] | None = None
        self._closed: int | None = None
        self._moved_at = time.monotonic()
        self._old = range(0)
        self._slow_by = 0

    def is_old(self, second: float) -> bool:
        return int(second) in self._old

    @property
    def is_behind(self) -> bool:
        return bool(self._old)

    @property
    def is_over(self) -> bool:
        """Whether all the old news that the source has is in."""
        return not self._old or time.monotonic() - self._moved_at > _DRAINED_SECONDS

    def locate(self, closed: int | None, source_now: int | None = None) -> None:
        """Find what is old now, when detection has come as far as the second `closed`."""
        if source_now is not None:
            self._slow_by = max(source_now - int(time.time()), 0)
        if not (rewind := self._store.get("backlog")):
            return
        since, started = rewind
        present = int(time.time()) + self._slow_by - self._store.get("clock_lead", 0)
        if started > present and closed is not None and abs(present - closed) < BEHIND_SECONDS:
            started = closed  # The first start's clock was fast.
            self._store.set(backlog=[min(since, started), started])
        end = max(started, present - OLD_SECONDS)
        self._old = range(since - _RECORDING_SECONDS, end) if closed is None or closed < end else range(0)

    def follow(self, closed: int | None, is_troubled: bool, problems: Problems) -> None:
        """After each batch."""
        if closed is None or not self._store.get("backlog"):
            self._moved_at = time.monotonic()
            return
        now, lag = time.monotonic(), int(time.time()) - closed
        lead = known_lead = self._store.get("clock_lead", 0)
        if lag < lead - BEHIND_SECONDS or (lead and lag < BEHIND_SECONDS // 2):
            lead = 0  # The clock was corrected, or the source did have a backlog.
        if is_troubled or self._closed is None:
            self._paced_from, self._moved_at = None, now
        elif closed != self._closed:
            self._moved_at = now
            if self._keeps_pace(closed, now) and lag > lead + BEHIND_SECONDS:
                lead = lag
        self._closed = closed
        if lead != known_lead:
            self._store.set(clock_lead=lead)
        problems.report("clock", _fast_clock(lead) if lead else None)
        self.locate(closed)

    def _keeps_pace(self, closed: int, now: float) -> bool:
        self._paced_from = first, began = self._paced_from or (closed, now)
        if now - began < _PACE_SECONDS:
            return False
        self._paced_from = closed, now
        return math.isclose(closed - first, now - began, rel_tol=_PACE_TOLERANCE)


def _fast_clock(lead: int) -> str:
    return (
        f"this machine's clock is {duration(lead)} ahead of the newest edits, so it is fast or the source is delayed. "
        "Alerts go by the source's time. Check the clock."
    )
