"""The feed of changes. One task reads the store for all clients, so their number costs the watch nothing."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator

import msgspec

from wikiquake.model.events import Event
from wikiquake.outputs.jsonl import json_lines
from wikiquake.web.catalogue import Catalogue

MAX_CLIENTS = 1000
_POLL_SECONDS, _STATUS_SECONDS = 0.25, 2.0
_CHANGES_A_READ = 200
# A client this many polls behind is dropped. It reconnects, and catches up from the store.
_BACKLOG = 100


def _frames(changes: list[tuple[int, Event]]) -> bytes:
    return b"".join(b"event: change\nid: %d\ndata: %s\n" % (number, json_lines([event])) for number, event in changes)


class Broadcast:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self.clients: set[asyncio.Queue[bytes | None]] = set()
        self._sent = catalogue.latest_change()

    async def run(self) -> None:
        status_due = 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                changes = await asyncio.to_thread(self._catalogue.changes, self._sent, _CHANGES_A_READ)
                frames = _frames(changes) if self.clients else b""
                if self.clients and time.monotonic() >= status_due:
                    frames += await self._status()
                    status_due = time.monotonic() + _STATUS_SECONDS
            except sqlite3.Error:
                self.end()  # Clients show a lost connection, and retry.
                continue
            self._sent = changes[-1][0] if changes else self._sent
            for client in list(self.clients) if frames else ():
                if client.qsize() < _BACKLOG:
                    client.put_nowait(frames)
                else:
                    self._drop(client)

    def end(self) -> None:
        for client in list(self.clients):
            self._drop(client)

    async def stream(self, after: int | None) -> AsyncIterator[bytes]:
        """Every change after a number, or from now on. An event that changed several times comes once."""
        client: asyncio.Queue[bytes | None] = asyncio.Queue()
        self.clients.add(client)
        try:
            joined = self._sent
            yield b"retry: 2000\nid: %d\n\n" % (joined if after is None else min(after, joined)) + await self._status()
            while after is not None and after < joined:
                missed = await asyncio.to_thread(self._catalogue.changes, after, _CHANGES_A_READ)
                after = missed[-1][0] if missed else joined
                if frames := _frames([change for change in missed if change[0] <= joined]):
                    yield frames
            while (queued := await client.get()) is not None:
                yield queued
        finally:
            self.clients.discard(client)

    async def _status(self) -> bytes:
        return b"event: status\ndata: %s\n\n" % msgspec.json.encode(await asyncio.to_thread(self._catalogue.status))

    def _drop(self, client: asyncio.Queue[bytes | None]) -> None:
        self.clients.discard(client)
        client.put_nowait(None)
