"""Serving the dashboard in the background, from a store or a file of events."""

import os
import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from wikiquake.errors import InputError
from wikiquake.evaluation.judging import Judgements
from wikiquake.live.event_table import save_event
from wikiquake.live.store import Store
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.saved import is_database, read_events
from wikiquake.web.app import create_app
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.changes import Broadcast
from wikiquake.web.guard import Access

DEFAULT_PORT = 8642


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, broadcast: Broadcast) -> None:
        super().__init__(config)
        self._broadcast = broadcast

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Live clients never hang up by themselves."""
        await self._broadcast.close()
        await super().shutdown(sockets)


@contextmanager
def dashboard(
    source: Path | str | Iterable[Event],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    allowed_hosts: Sequence[str] = (),
    token: str | None = None,
    judging: bool = True,
) -> Iterator[str]:
    """Serve a watch's store, a file of events or any events while the block runs, and give its address.

    Judgements go to SOURCE.judgements, so turn `judging` off for a temporary source. Events in memory
    have no such file, and so no judging.
    """
    with ExitStack() as resources:
        if isinstance(source, str | os.PathLike):
            source = Path(source)
            is_store = source.is_file() and is_database(source)
            store = source if is_store else _as_store(read_events(source), source.name, resources)
        else:
            source = store = _as_store(Detection.of(source), "events from Python", resources)
            judging = False
        catalogue = resources.enter_context(closing(Catalogue(store)))
        broadcast, judgements = Broadcast(catalogue), Judgements(source.with_name(f"{source.name}.judgements"))
        app = create_app(catalogue, judgements, Access(host, allowed_hosts, token, judging), broadcast)
        listener = resources.enter_context(_listen(host, port))
        config = uvicorn.Config(app, log_level="error", server_header=False, timeout_graceful_shutdown=2, ws="none")
        server = _Server(config, broadcast)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        try:
            listener = socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
        except OSError:
            if port is not None:
                raise
            listener = socket.create_server((host, 0), family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"the dashboard cannot listen there: {error}. Choose another --port or --host.") from error
    # Connections inherit it. Otherwise a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _as_store(detection: Detection, name: str, resources: ExitStack) -> Path:
    """Events are loaded into a store of their own, for as long as they are served."""
    path = Path(resources.enter_context(TemporaryDirectory()), "events.db")
    with closing(Store(path, write=True)) as store, store.transaction():
        methods: dict[str, dict[str, object]] = {event.method: {} for event in detection}
        store.set(source=name, methods=methods, simulated=detection.manifest.simulated)
        for event in detection:
            save_event(store, event)
    return path
