"""Running tasks on a Dask cluster."""

import secrets
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from wikiquake._support.cluster import require_visible
from wikiquake._support.locations import Location
from wikiquake.extraction import storage
from wikiquake.extraction.workers import R, T

# How soon a new worker is given a task.
_WATCH_SECONDS = 2


class ClusterWorkers:
    """Dask runs a task again if its worker dies. At most `limit` tasks run at a time."""

    def __init__(self, client: Any, limit: int | None) -> None:
        self._client, self._limit = client, limit

    @property
    def jobs(self) -> int:
        """Workers may come and go."""
        slots = max(1, sum(self._client.nthreads().values()))
        return min(slots, self._limit or slots)

    def check(self, inputs: Iterable[Location], output: Location) -> None:
        """Each machine may have a folder of the output's name, so they look for a file that is new."""
        require_visible(self._client, [file for file in inputs if isinstance(file, Path)])
        probe = f".wikiquake-{secrets.token_hex(8)}.part"
        storage.make_folder(output)
        storage.write_bytes(output / probe, b"")
        try:
            require_visible(self._client, [output], probe)
        finally:
            storage.remove(output, [probe])

    def run(
        self,
        work: Callable[[T], R],
        tasks: Sequence[T],
        finish: Callable[[T, R], None],
        here: Callable[[T], R] | None = None,
    ) -> None:
        waiting = deque(tasks)
        running: dict[Any, T] = {}
        done: SimpleQueue[Any] = SimpleQueue()
        failures: list[Exception] = []
        while running or (waiting and not failures):
            # Holding tasks back keeps the scheduler small, and leaves none queued after a failure.
            for _ in range(0 if failures else min(len(waiting), self.jobs - len(running))):
                future = self._client.submit(work, waiting[0], pure=False)
                running[future] = waiting.popleft()
                future.add_done_callback(done.put)
            try:
                future = done.get(timeout=_WATCH_SECONDS)
            except Empty:
                continue
            try:
                finish(running.pop(future), future.result())
            except Exception as error:
                failures.append(error)
            # Or else Dask would run it again when the worker that holds the result dies.
            future.release()
        if failures:
            raise failures[0]
