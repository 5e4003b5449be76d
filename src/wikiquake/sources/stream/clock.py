"""The stream's time: events in order of it, and none dated beyond what the server's clock and other events support."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from wikiquake.sources.feed import FUTURE_SECONDS

_Event = TypeVar("_Event")

# Kafka hands over each topic in runs of a megabyte, some hundreds of events.
LOOKAHEAD = 2000
# A leap is false if, within this many events, its topic is back behind it for a few in a row, or most of the last few.
_WITNESSES, _FEW, _MOST = 100, 5, 3
_RECENT_SECONDS = 300


def _wall_clock() -> float:
    return time.time()


@dataclass(frozen=True)
class Present:
    """A server's clock, which runs on from the moment when it was read."""

    read: float = field(default_factory=_wall_clock)
    _wall: float = field(default_factory=_wall_clock)
    _monotonic: float = field(default_factory=time.monotonic)

    @property
    def skew(self) -> int:
        """How far it is ahead of this machine's."""
        return round(self.read - self._wall)

    def now(self) -> int:
        # The wall clock can be set back, and the monotonic one stands still while the machine sleeps.
        return int(self.read + max(time.time() - self._wall, time.monotonic() - self._monotonic))


class Dated(NamedTuple, Generic[_Event]):
    event: _Event
    # The event's own time if that is believed, else the stream's. None for an event that came without one.
    second: int | None
    is_believed: bool


class _Held(NamedTuple, Generic[_Event]):
    number: int
    second: int
    event: _Event


class StreamClock(Generic[_Event]):
    """An event that leaps ahead of the clock waits, with the rest of its topic, for what comes next.

    The leap may be a pause in the stream. It may be a wrong date, and then the topic comes back. Or the topic is that
    of the datacentre that took over, read side by side with the old one, whose events must go first.
    """

    def __init__(self, second: int | None, start: int | None) -> None:
        """`second` is how far the stream had got, and `start` the time from which it was asked for."""
        self.second, self._start = second, start
        self.present = Present()
        self.misdated_in_a_row = 0
        self._topics: dict[str | None, deque[_Held[_Event]]] = {}
        self._undated: deque[_Held[_Event]] = deque()
        # The last event let go of each topic, with the time that the topic had truly reached.
        self._last_released: dict[str | None, _Held[_Event]] = {}
        self._added = 0
        # The topic that the clock has been following on this connection, if any.
        self._leading: set[str | None] = set()

    @property
    def held(self) -> int:
        return len(self._undated) + sum(map(len, self._topics.values()))

    @property
    def is_repeating(self) -> bool:
        """Whether a topic was resumed far behind the clock, as Kafka does from an event dated in the future."""
        return any(self._topics_behind(self._kept_up))

    @property
    def _kept_up(self) -> int:
        return (self.second or 0) - 2 * FUTURE_SECONDS

    def add(self, event: _Event, topic: str | None, second: int | None) -> None:
        if second is None:
            self._undated.append(_Held(self._added, 0, event))
            return
        self._added += 1
        self._topics.setdefault(topic, deque()).append(_Held(self._added, second, event))

    def forget_held(self) -> None:
        self._topics, self._undated, self._last_released = {}, deque(), {}
        self._leading = set()

    def release(self, lookahead: int) -> Iterator[Dated[_Event]]:
        """The events whose turn has come. None waits for more than `lookahead` others."""
        horizon = self.present.now() + FUTURE_SECONDS
        while self._topics:
            turns = {topic: self._turn(queue, horizon) for topic, queue in self._topics.items()}
            topic = min(turns, key=lambda topic: (turns[topic], self._topics[topic][0].number))
            queue = self._topics[topic]
            number, second, event = queue[0]
            if second <= horizon and self._must_wait(topic, turns[topic], lookahead, horizon):
                return
            yield from self._undated_before(number)
            queue.popleft()
            if not queue:
                del self._topics[topic]
            if is_believed := turns[topic] == second:
                if second >= (self.second or 0):
                    self._leading = {topic}
                self.second, self.misdated_in_a_row = max(second, self.second or 0), 0
            else:
                self.misdated_in_a_row += 1
                second = self._best_guess(horizon)
            before = None if is_believed else self._last_released.get(topic)
            self._last_released[topic] = _Held(number, before.second if before else second, event)
            yield Dated(event, second, is_believed)
        yield from self._undated_before(math.inf)

    def _must_wait(self, topic: str | None, turn: int, lookahead: int, horizon: int) -> bool:
        queue = self._topics[topic]
        number, second, _ = queue[0]
        # Exact order costs a backlog nothing, but would delay news.
        overtaken = second - (FUTURE_SECONDS if second > horizon - _RECENT_SECONDS else 0)
        awaited = [number] if self._lacks_witnesses(queue) else []
        if turn == second or self.second is None:
            awaited += self._awaited_of_others(topic, overtaken)
        return bool(awaited) and self._added - max(awaited) < lookahead

    def _awaited_of_others(self, topic: str | None, second: int) -> list[int]:
        """The numbers of the events after which another topic may yet bring some from before `second`."""
        if topic in self._leading or second <= (self.second or 0):
            return [last.number for last in self._topics_behind(second) if last.second >= self._kept_up]
        # This topic would take the clock over. Another may be catching up, behind a wrong date, or yet to speak.
        others = [queue for other, queue in self._topics.items() if other != topic]
        unsure = [queue[-1] for queue in others if self._lacks_witnesses(queue)] if others else [self._topics[topic][0]]
        return [held.number for held in (*self._topics_behind(second), *unsure)]

    def _lacks_witnesses(self, queue: deque[_Held[_Event]]) -> bool:
        return self._leaps(queue[0].second) and len(queue) < _WITNESSES

    def _leaps(self, second: int) -> bool:
        return self.second is None or second > self.second + FUTURE_SECONDS

    def _topics_behind(self, second: int) -> Iterator[_Held[_Event]]:
        """The last event of each topic that has none waiting, and may have more before `second`."""
        for topic, last in self._last_released.items():
            if topic not in self._topics and last.second < second:
                yield last

    def _turn(self, queue: deque[_Held[_Event]], horizon: int) -> int:
        """The time of a topic's next event, or -1 if that is wrong."""
        second = queue[0].second
        if second > horizon:
            return -1
        if not self._leaps(second):
            return second
        behind = bytes(held.second < second - FUTURE_SECONDS for held in islice(queue, 1, _WITNESSES))
        return -1 if bytes([True] * _FEW) in behind or sum(behind[-_FEW:]) >= _MOST else second

    def _best_guess(self, horizon: int) -> int:
        if self.second is not None:
            return self.second
        following = (held.second for queue in self._topics.values() for held in queue)
        return min([horizon - FUTURE_SECONDS, self._start or horizon, *following])

    def _undated_before(self, number: float) -> Iterator[Dated[_Event]]:
        while self._undated and self._undated[0].number < number:
            yield Dated(self._undated.popleft().event, None, is_believed=False)
