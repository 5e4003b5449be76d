"""Running tasks in this process and in others. It imports nothing heavy, so that the others can start early."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from multiprocessing import Pipe, resource_tracker
from threading import Lock, Thread
from typing import Any, Protocol, TypeVar

from wikiquake._support.dispatch import dispatch

T = TypeVar("T")
R = TypeVar("R")

MIN_SHARE_BYTES = 64 << 20
# Each share skims the whole file, so more shares gain little.
_MAX_SHARES = 4


def share_count(size: int, cores: int) -> int:
    """How many processes an uncompressed dump is worth."""
    return max(1, min(cores, _MAX_SHARES, size // MIN_SHARE_BYTES))


class Runner(Protocol):
    @property
    def jobs(self) -> int:
        """How many tasks run at a time."""

    def run(
        self,
        work: Callable[[T], R],
        tasks: Sequence[T],
        finish: Callable[[T, R], None],
        here: Callable[[T], R] | None = None,
    ) -> None:
        """Call `finish` with each result, one at a time. After a failure, only the running tasks are completed.

        `here` takes the place of `work` for tasks that run in this process.
        """


class Workers:
    """At most `jobs` processes, of which this is one."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._pool: Any = None

    def start(self, count: int) -> None:
        """Have `count` processes in all, unless others have been started already."""
        if self._pool is None and count > 1:
            # Unlike multiprocessing, loky neither forks Polars' threads nor runs the caller's script again.
            from loky import ProcessPoolExecutor

            lifeline, self._lifeline = Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(count - 1, initializer=_prepare, initargs=(lifeline, gc.get_threshold()))
            with _blocking_interrupts():
                self._pool.submit(_import_the_work)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def run(
        self,
        work: Callable[[T], R],
        tasks: Sequence[T],
        finish: Callable[[T, R], None],
        here: Callable[[T], R] | None = None,
    ) -> None:
        from wikiquake.wikitext.cues.files import with_these_cues

        waiting, lock = deque(tasks[1:]), Lock()
        failures: list[Exception] = []

        @contextmanager
        def noting_failure() -> Iterator[None]:
            try:
                yield
            except Exception as error:
                killed = OSError("a worker was killed, perhaps for memory. Resume with fewer --jobs.")
                failures.append(killed if isinstance(error, BrokenExecutor) else error)
                waiting.clear()

        def run_elsewhere(pool: Any) -> None:
            with noting_failure():
                submit = partial(pool.submit, with_these_cues(work))
                for task, future in dispatch(waiting, submit, lambda: self.jobs - 1):
                    with noting_failure(), lock:
                        finish(task, future.result())

        def run_here(task: T) -> None:
            with noting_failure():
                result = (here or work)(task)
                with lock:
                    finish(task, result)

        self.start(min(self.jobs, len(tasks)))
        # This process works in its main thread, where Ctrl-C reaches it, so another thread serves the pool.
        with ThreadPoolExecutor(1) as thread:
            try:
                others = [thread.submit(run_elsewhere, self._pool)] if waiting and self._pool else []
                for task in tasks[:1]:
                    run_here(task)
                with suppress(IndexError):
                    while True:
                        run_here(waiting.popleft())
                wait(others)
            finally:
                waiting.clear()
                self.close()
        if failures:
            raise failures[0]


@contextmanager
def _blocking_interrupts() -> Iterator[None]:
    """Processes started meanwhile never see Ctrl-C, which would have each print a traceback. Windows cannot do this."""
    if sys.platform == "win32":
        yield
    else:
        # Its own start would lift the block.
        resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(lifeline: Any, thresholds: tuple[int, int, int]) -> None:
    """Collect garbage as the parent does, and end with it: however it ends, its side of the pipe closes."""
    gc.set_threshold(*thresholds)

    def watch() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def _import_the_work() -> None:
    import_module("wikiquake.extraction.task")
