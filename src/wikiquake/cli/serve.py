"""`wikiquake serve`, and the dashboard's options for the other commands that serve it."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wikiquake.cli.reporting import say

LOOPBACK = "127.0.0.1"
PortOption = Annotated[
    int | None, Option(metavar="N", min=0, max=65535, help="The dashboard's. Default: 8642, or any free one.")
]
HostOption = Annotated[str, Option(metavar="ADDRESS", help="Where it listens. Off loopback, judging needs --token.")]
AllowHostOption = Annotated[
    list[str] | None, Option(metavar="NAME", help="A name under which it is reached, as behind a proxy.")
]
TokenOption = Annotated[str | None, Option(metavar="SECRET", envvar="WIKIQUAKE_TOKEN", help="What a judge must give.")]


def serve(
    source: Annotated[
        Path, Argument(metavar="STORE_OR_EVENTS", help="A watch's store, or events as JSON Lines or Parquet.")
    ],
    port: PortOption = None,
    host: HostOption = LOOPBACK,
    allow_host: AllowHostOption = None,
    token: TokenOption = None,
) -> None:
    """Browse and judge events in the dashboard, and serve the JSON API."""
    stop = stop_on_signals()
    with announced_dashboard(source, host=host, port=port, allowed_hosts=allow_host or (), token=token):
        wait_for(stop)


@contextmanager
def announced_dashboard(
    source: Path, *, host: str, port: int | None, allowed_hosts: Sequence[str], token: str | None, judging: bool = True
) -> Iterator[str]:
    from wikiquake.web.server import dashboard

    with dashboard(source, host=host, port=port, allowed_hosts=allowed_hosts, token=token, judging=judging) as url:
        say(f"the dashboard is at {url}")
        yield url


def wait_for(stop: threading.Event) -> None:
    """In short waits, because on Windows a long one does not notice Ctrl-C."""
    while not stop.wait(0.5):
        pass


def stop_on_signals() -> threading.Event:
    """Ctrl-C or a service manager ends the work after its current commit. A second signal ends it at once."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
