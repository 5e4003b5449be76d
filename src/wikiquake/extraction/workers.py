"""Running tasks in this process and in others."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from threading import Lock

from wikiquake.errors import InputError
from wikiquake.extraction.task import Result, Task, run_task


def run_tasks(
    tasks: Sequence[Task], jobs: int, finish: Callable[[Task, Result], None], report: Callable[[Task, int], None]
) -> None:
    """Call `finish` with each result, one at a time. After bad input, only the running tasks are completed.

    This process is one of the `jobs`, since it needs no time to start.
    """
    waiting, lock = deque(tasks), Lock()
    failures: list[InputError] = []

    def work(run: Callable[[Task], Result], task: Task | None) -> None:
        try:
            while task:
                result = run(task)
                with lock:
                    finish(task, result)
                    task = waiting.popleft() if waiting and not failures else None
        except InputError as error:
            failures.append(error)

    if not tasks:
        return
    own, *others = [waiting.popleft() for _ in range(min(jobs, len(tasks)))]
    with ExitStack() as stack:
        feeders = []
        if others:
            # Unlike multiprocessing, loky neither forks Polars' threads nor runs the caller's script again.
            from loky import ProcessPoolExecutor

            threads, pool = stack.enter_context(ThreadPoolExecutor(len(others))), ProcessPoolExecutor(len(others))
            stack.callback(pool.shutdown, kill_workers=True)
            # Started here: once this thread is busy, the feeders wait for the interpreter at every step.
            first_results = {id(task): pool.submit(run_task, task) for task in others}

            def run_elsewhere(task: Task) -> Result:
                result: Result = (first_results.pop(id(task), None) or pool.submit(run_task, task)).result()
                return result

            feeders = [threads.submit(work, run_elsewhere, task) for task in others]
        work(lambda task: run_task(task, lambda offset: report(task, offset)), own)
        try:
            for feeder in feeders:
                feeder.result()
        except BrokenExecutor as error:
            raise OSError("a worker was killed, perhaps for memory. Run again to resume, with fewer --jobs.") from error
    if failures:
        raise failures[0]
