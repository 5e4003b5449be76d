"""A slow iterator run in a thread, so that its consumer can do other things and stop at any time."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_POLL_SECONDS = 0.1


class Background(Generic[_Item]):
    """The thread waits while `capacity` items are untaken."""

    def __init__(self, produce: Callable[[], Iterator[_Item]], capacity: int) -> None:
        self._queue: queue.Queue[_Item | BaseException] = queue.Queue(capacity)
        self._closed = threading.Event()
        threading.Thread(target=self._run, args=[produce], name="wikiquake-feed", daemon=True).start()

    @property
    def drained(self) -> bool:
        return self._queue.empty()

    def take(self, timeout: float) -> _Item | None:
        """The next item, or None if none comes in time. Raises what the iterator raised, StopIteration included."""
        try:
            item = self._queue.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        return item

    def close(self) -> None:
        self._closed.set()

    def _run(self, produce: Callable[[], Iterator[_Item]]) -> None:
        try:
            items = iter(produce())
            while self._put(next(items)):
                pass
            if isinstance(items, Generator):
                items.close()
        except BaseException as error:  # A panic inside Polars is not an Exception.
            self._put(error)

    def _put(self, item: _Item | BaseException) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(item, timeout=_POLL_SECONDS)
                return True
        return False
