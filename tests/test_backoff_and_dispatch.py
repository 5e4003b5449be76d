from collections import deque
from concurrent.futures import Future

from wikiquake._support.backoff import backoff_seconds
from wikiquake._support.dispatch import dispatch


def test_waits_double_up_to_the_longest_however_long_the_outage():
    assert [backoff_seconds(failures, 2, 10) for failures in (1, 2, 3, 4, 100_000)] == [2, 4, 8, 10, 10]


def submitter(futures, ended):
    def submit(task):
        futures[task] = Future()
        if task in ended:
            futures[task].set_result(task)
        return futures[task]

    return submit


def test_a_slow_task_holds_up_no_other_and_cleared_tasks_never_start():
    waiting, futures = deque("abcd"), {}
    tasks = dispatch(waiting, submitter(futures, "bcd"), lambda: 2)
    assert [next(tasks)[0], next(tasks)[0]] == ["b", "c"]
    waiting.clear()
    futures["a"].set_result("a")
    assert [task for task, _ in tasks] == ["a"]
    assert list(futures) == ["a", "b", "c"]


def test_in_order_only_as_many_tasks_as_slots_are_started_ahead():
    futures = {}
    tasks = dispatch(deque("abcd"), submitter(futures, "bcd"), lambda: 2, in_order=True)
    assert [(task, len(futures)) for task, _ in tasks] == [("a", 2), ("b", 3), ("c", 4), ("d", 4)]
