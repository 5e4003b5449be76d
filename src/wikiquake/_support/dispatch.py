"""Handing tasks to threads, processes or a cluster a few at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Task = TypeVar("Task")

_TICK_SECONDS = 0.25


def dispatch(
    waiting: deque[Task],
    submit: Callable[[Task], Any],
    slots: Callable[[], int],
    *,
    in_order: bool = False,
    tick: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Task, Any]]:
    """Each task with the future that `submit` gave for it: as it ends, or at once in the order of `waiting`.

    An executor would queue all the tasks. Here they stay in `waiting` until a slot is free, so the caller may take
    some, put one back or clear the rest, and `slots` may change. `tick` is called now and then.
    """
    running: dict[Any, Task] = {}
    ended: SimpleQueue[Any] = SimpleQueue()
    tick_at = time.monotonic() + _TICK_SECONDS
    while True:
        for _ in range(slots() - len(running) if waiting else 0):
            try:
                task = waiting.popleft()
            except IndexError:
                break
            running[future := submit(task)] = task
            if not in_order:
                future.add_done_callback(ended.put)
        if not running:
            return
        future = next(iter(running)) if in_order else None
        if future is None:
            with suppress(Empty):
                future = ended.get(timeout=max(tick_at - time.monotonic(), 0))
        if future is not None:
            yield running.pop(future), future
        if time.monotonic() >= tick_at:
            tick()
            tick_at = time.monotonic() + _TICK_SECONDS
