"""Sharing the files among the few connections that are allowed."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait

from wikiquake._support.dispatch import dispatch
from wikiquake.fetching.downloads.local import LocalCopy
from wikiquake.fetching.downloads.server import CONNECTIONS, GaveUpError, Server

_PARTING_SECONDS = 1.0


def complete_all(copies: Iterable[LocalCopy], server: Server, report: Callable[[], None]) -> None:
    """Stops at the first failure. `report` is called now and then, on the caller's thread."""
    waiting, connections = deque(copies), CONNECTIONS
    running: set[Future[None]] = set()

    def complete(copy: LocalCopy, future: Future[None]) -> None:
        try:
            copy.complete(server)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(None)

    def start(copy: LocalCopy) -> Future[None]:
        running.add(future := Future[None]())
        # Not a pool, which would hold up Ctrl-C until a stalled read timed out. Once stopped, a thread writes nothing.
        threading.Thread(target=complete, args=(copy, future), daemon=True).start()
        return future

    def allowed() -> int:
        return connections

    try:
        for copy, future in dispatch(waiting, start, allowed, tick=report):
            running.remove(future)
            if isinstance(future.exception(), GaveUpError) and running:
                # Someone else at this address may hold one of the connections, so go on with fewer.
                connections = len(running)
                waiting.appendleft(copy)
            else:
                future.result()
    finally:
        server.stop()
        wait(running, _PARTING_SECONDS)
    report()
