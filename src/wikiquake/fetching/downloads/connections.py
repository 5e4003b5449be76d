"""Sharing the files among the few connections that are allowed."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from wikiquake.fetching.downloads.local import LocalCopy
from wikiquake.fetching.downloads.server import CONNECTIONS, GaveUpError, Server

_REPORT_SECONDS, _PARTING_SECONDS = 0.25, 1.0


def complete_all(copies: Iterable[LocalCopy], server: Server, report: Callable[[], None]) -> None:
    """Stops at the first failure. `report` is called now and then, on the caller's thread."""
    waiting, lock, ended = deque(copies), threading.Lock(), threading.Event()
    errors: list[Exception] = []
    working = CONNECTIONS

    def take() -> LocalCopy | None:
        nonlocal working
        with lock:
            if waiting:
                return waiting.popleft()
            working -= 1
            if not working:
                ended.set()
            return None

    def hand_over(copy: LocalCopy) -> bool:
        """Someone else at this address may hold one of the connections, so go on with fewer."""
        nonlocal working
        with lock:
            if working == 1:
                return False
            working -= 1
            waiting.appendleft(copy)
            return True

    def work() -> None:
        while copy := take():
            try:
                copy.complete(server)
            except Exception as error:
                if not (isinstance(error, GaveUpError) and hand_over(copy)):
                    errors.append(error)
                    ended.set()
                return

    # Not a pool, which would hold up Ctrl-C until a stalled read timed out. Once stopped, a thread writes nothing.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(CONNECTIONS)]
    try:
        for thread in threads:
            thread.start()
        while not ended.wait(_REPORT_SECONDS):
            report()
    finally:
        server.stop()
        deadline = time.monotonic() + _PARTING_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(deadline - time.monotonic())
    if errors:
        raise errors[0]
    report()
