"""How far the edit stream has got, by the times of its events."""

import time

from wikiquake.sources.stream.position import FUTURE_SECONDS

# When this many events in a row are from the future, it is this machine's clock that is wrong.
_FUTURE_EVENTS_BELIEVED = 20
# Kafka hands over each topic in runs of a megabyte, some hundreds of events.
_IDLE_AFTER_EVENTS = 2000


class StreamClock:
    """After a datacentre switch two topics are read side by side, hours apart, and the slower one counts."""

    def __init__(self) -> None:
        self._times: dict[str | None, int] = {}
        self._last_heard: dict[str | None, int] = {}
        self._events = 0
        self._from_future = 0

    def see(self, topic: str | None, second: int) -> bool:
        """Note an event, and say whether its time is to be believed."""
        self._from_future = self._from_future + 1 if second > time.time() + FUTURE_SECONDS else 0
        if 0 < self._from_future < _FUTURE_EVENTS_BELIEVED:
            return False
        self._events += 1
        self._last_heard[topic] = self._events
        self._times[topic] = max(second, self._times.get(topic, second))
        return True

    def span(self) -> tuple[int, int] | None:
        """The times of the slowest and the fastest topic in use."""
        for topic in [topic for topic, at in self._last_heard.items() if self._events - at > _IDLE_AFTER_EVENTS]:
            del self._last_heard[topic], self._times[topic]
        return (min(self._times.values()), max(self._times.values())) if self._times else None
