"""A watch's helper threads. Whatever goes wrong in one shows in the status, and it starts again."""

import threading
import time
from collections.abc import Callable, Iterable

from polars.exceptions import PanicException

from wikiquake._support.backoff import backoff_seconds
from wikiquake.errors import InputError
from wikiquake.live.health import Problems

Job = Callable[[], Iterable[None]]
"""Yields after each round of work that went well."""

# A panic inside Polars is not an Exception.
FAILURES = (Exception, PanicException)
_FIRST_RETRY_SECONDS = 1.0
_MAX_CAUSE_CHARACTERS = 300


def cause_of(error: BaseException) -> str:
    text = str(error) if isinstance(error, OSError | InputError) else f"{type(error).__name__}: {error}"
    return text[:_MAX_CAUSE_CHARACTERS].rstrip(".: ")


class Supervisor:
    def __init__(self, problems: Problems) -> None:
        self.problems, self.done = problems, threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, part: str, job: Job, *, awaited: bool = False) -> threading.Thread:
        """Run a job to its end, or until `close`, which waits for it if it is `awaited`."""
        thread = threading.Thread(target=self._keep_at, args=(part, job), name=part, daemon=True)
        thread.start()
        if awaited:
            self._threads.append(thread)
        return thread

    def close(self, patience: float) -> None:
        self.done.set()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _keep_at(self, part: str, job: Job) -> None:
        failures = 0
        while not self.done.is_set():
            try:
                for _ in job():
                    self.problems.report(part, None, reporter=job)
                    failures = 0
                    if self.done.is_set():
                        break
                break
            except FAILURES as error:
                self.problems.report(part, f"{cause_of(error)}. Retrying; the rest goes on.", reporter=job)
                failures += 1
                self.done.wait(backoff_seconds(failures, _FIRST_RETRY_SECONDS))
        self.problems.forget(part, reporter=job)
