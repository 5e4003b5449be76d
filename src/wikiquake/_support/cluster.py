"""Connecting to a Dask distributed cluster that is fit to run wikiquake."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wikiquake._support.locations import Location, accessing, shown
from wikiquake._support.version import __version__
from wikiquake.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
WORKER_SECONDS = 30


@contextmanager
def connect(address: str) -> Iterator["Client"]:
    """A client whose scheduler has workers, all with this version. The cluster's failures become OSError."""
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise InputError("--scheduler needs Dask. Install the `cluster` extra: pip install '.[cluster]'") from None

    name = f"--scheduler {shown(address)}"
    if not address.strip() or "@" in address:
        raise InputError("--scheduler: give the address that `dask scheduler` prints, such as tcp://10.0.0.1:8786.")
    try:
        # In a thread, because a notebook's own loop is already running.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _greet(address)).result()
        client: Any = Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{name}: no scheduler answers there. Start `dask scheduler` and give the tcp:// address that it prints."
        ) from error
    with _without_tracebacks(), client:
        try:
            _check(client, name)
            yield client
        except KilledWorker as error:
            raise OSError("a task killed several workers, perhaps for memory. Give each more and run again.") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise OSError(f"{name}: the connection was lost. Run the same command again.") from error


async def _greet(address: str) -> None:
    """A Client waits for ever on a port that accepts it and stays silent, as the scheduler's dashboard does."""
    from distributed import Security
    from distributed.comm import core

    security = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    connecting = core.connect(address, CONNECT_SECONDS, **security)  # type: ignore[no-untyped-call]
    await (await asyncio.wait_for(connecting, CONNECT_SECONDS)).close()


def require_visible(client: "Client", locations: Sequence[Location], inside: str = "") -> None:
    """Refuse unless every worker finds all of these, or the file `inside` each. Local paths must be absolute."""
    for worker, missing in client.run(_first_missing, locations, inside, on_error="ignore").items():
        if missing is not None:
            is_local = isinstance(missing, Path)
            fix = (
                "Mount it at that path on every machine, or use a URL."
                if is_local
                else "Check its credentials and extras."
            )
            raise InputError(f"{shown(missing)}: the worker {worker} cannot see this. {fix}")


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs one for a lost connection, which `connect` reports in a line."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_plain)
    try:
        yield
    finally:
        logger.removeFilter(is_plain)


def _first_missing(locations: Sequence[Location], inside: str) -> "Location | None":
    for location in locations:
        try:
            with accessing(location):
                (location / inside if inside else location).stat()
        except (OSError, InputError):
            return location
    return None


def _check(client: Any, name: str) -> None:
    # Nested, so that it is sent whole to machines that cannot import it.
    def installed() -> str:
        try:
            import wikiquake
        except ImportError:
            return "no wikiquake"
        return f"wikiquake {wikiquake.__version__}"

    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"{name}: it has no workers. Start `dask worker` with that address.") from None
    # A worker that dies just now is no reason to stop.
    found = {f"the worker {worker}": version for worker, version in client.run(installed, on_error="ignore").items()}
    for machine, version in (found | {"the scheduler": client.run_on_scheduler(installed)}).items():
        if version != f"wikiquake {__version__}":
            raise InputError(f"{name}: {machine} has {version}. Install wikiquake {__version__} there and restart it.")
