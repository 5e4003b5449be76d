"""Running tasks on a Dask cluster."""

import secrets
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from wikiquake._support.cluster import require_visible
from wikiquake._support.dispatch import dispatch
from wikiquake._support.locations import Location
from wikiquake.extraction import storage
from wikiquake.extraction.workers import R, T
from wikiquake.wikitext.cues.files import with_these_cues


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
        failures: list[Exception] = []
        submit = partial(self._client.submit, with_these_cues(work), pure=False)
        for task, future in dispatch(waiting, submit, lambda: self.jobs):
            try:
                finish(task, future.result())
            except Exception as error:
                failures.append(error)
                waiting.clear()
            # Or else Dask would run it again when the worker that holds the result dies.
            future.release()
        if failures:
            raise failures[0]
