"""Working out an iterator's next item while the last one is being used."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def ahead(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """The same items, made in another thread. Leaving the block waits for that thread, and closes a generator."""
    source = iter(items)

    def following() -> list[Item]:
        return next(([item] for item in source), [])

    def results() -> Iterator[Item]:
        pending = pool.submit(following)
        while made := pending.result():
            pending = pool.submit(following)
            yield made.pop()

    try:
        with ThreadPoolExecutor(1) as pool:
            yield results()
    finally:
        # After a second Ctrl-C the thread is still inside it.
        if isinstance(source, Generator) and not getattr(source, "gi_running", False):
            source.close()
