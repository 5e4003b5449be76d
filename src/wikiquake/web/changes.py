"""The feed of changes. One task reads the store for all clients, so their number costs the watch nothing."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec

from wikiquake.model.events import RANK, Event, Level
from wikiquake.outputs.jsonl import json_lines
from wikiquake.web.catalogue import Catalogue

MAX_CLIENTS = 1000
_POLL_SECONDS, _STATUS_SECONDS = 0.25, 2.0
_CHANGES_A_READ = 200
# A client this many polls behind is dropped. It reconnects, and catches up from the store.
_BACKLOG = 100


def _frames(changes: list[tuple[int, Event]], least: Level) -> bytes:
    wanted = ((number, event) for number, event in changes if RANK[event.level] >= RANK[least])
    return b"".join(b"event: change\nid: %d\ndata: %s\n" % (number, json_lines([event])) for number, event in wanted)


class Broadcast:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        # With the least level that each has asked for.
        self.clients: dict[asyncio.Queue[bytes | None], Level] = {}
        self._sent = catalogue.latest_change()

    async def run(self) -> None:
        status_due = 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                changes = await asyncio.to_thread(self._catalogue.changes, self._sent, _CHANGES_A_READ)
                status = b""
                if self.clients and time.monotonic() >= status_due:
                    status = await self._status()
                    status_due = time.monotonic() + _STATUS_SECONDS
            except sqlite3.Error:
                self.end()  # Clients show a lost connection, and retry.
                continue
            self._sent = changes[-1][0] if changes else self._sent
            frames = {level: _frames(changes, level) + status for level in set(self.clients.values())}
            for client, level in list(self.clients.items()):
                if client.qsize() >= _BACKLOG:
                    self._drop(client)
                elif frames[level]:
                    client.put_nowait(frames[level])

    async def close(self) -> None:
        """The end of a replay is no lost connection, so its clients are told."""
        with suppress(sqlite3.Error, OSError):
            overview = await asyncio.to_thread(self._catalogue.overview)
            if overview.is_archive and overview.is_replay:
                for client in self.clients:
                    client.put_nowait(b"event: ended\ndata: {}\n\n")
        self.end()

    def end(self) -> None:
        for client in list(self.clients):
            self._drop(client)

    async def stream(self, after: int | None, level: Level = "notable") -> AsyncIterator[bytes]:
        """Every change after a number, or from now on. An event that changed several times comes once."""
        client: asyncio.Queue[bytes | None] = asyncio.Queue()
        self.clients[client] = level
        try:
            joined = self._sent
            yield b"retry: 2000\nid: %d\n\n" % (joined if after is None else min(after, joined)) + await self._status()
            while after is not None and after < joined:
                missed = await asyncio.to_thread(self._catalogue.changes, after, _CHANGES_A_READ)
                after = missed[-1][0] if missed else joined
                if frames := _frames([change for change in missed if change[0] <= joined], level):
                    yield frames
            while (queued := await client.get()) is not None:
                yield queued
        finally:
            self.clients.pop(client, None)

    async def _status(self) -> bytes:
        return b"event: status\ndata: %s\n\n" % msgspec.json.encode(await asyncio.to_thread(self._catalogue.status))

    def _drop(self, client: asyncio.Queue[bytes | None]) -> None:
        self.clients.pop(client, None)
        client.put_nowait(None)
