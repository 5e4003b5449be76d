"""Following a stream for ever: reconnecting, saying what is wrong, and filling gaps."""

import math
import random
import threading
import time
import zlib
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Literal

import httpx
import msgspec
import polars as pl

from wikiquake._support.background import Background
from wikiquake._support.backoff import backoff_seconds
from wikiquake._support.http import user_agent
from wikiquake.errors import InputError
from wikiquake.sources.feed import FUTURE_SECONDS, REREAD_SECONDS, Batch, Gap, is_ahead
from wikiquake.sources.stream.clock import LOOKAHEAD, Present
from wikiquake.sources.stream.collector import DISORDER_SECONDS, Collector
from wikiquake.sources.stream.connection import WIKIMEDIA_URL, Address, Connection, Ended
from wikiquake.sources.stream.position import Position

Fill = Callable[[int, int], Iterator[pl.DataFrame]]

EDIT_STREAMS = {"page_change": "mediawiki.page_change.v1", "recentchange": "mediawiki.recentchange"}
LINKS_STREAM = "mediawiki.page-links-change"
# The edit streams do not tell of every hidden revision.
VISIBILITY_STREAM = "mediawiki.revision-visibility-change"
# Larger batches catch up faster, but take a watch past 500 MB.
BATCH_EDITS, BATCH_SECONDS = 5000, 0.2
# A batch has a fixed cost. One with this many edits is of a backlog, which can wait for longer ones.
_BACKLOG_EDITS, _BACKLOG_BATCH_SECONDS = 1000, 1.0
QUIET_SECONDS = 1.0
# On a stream that has caught up, the events that judge a leap in time come too slowly to wait for.
_LONGEST_HOLD_SECONDS = 10.0
# With this many events waiting for an older topic, they are dropped and asked for again.
MOST_HELD = 15_000
# A resumed stream repeats its last event. One that starts this much later instead has lost its history.
GAP_SECONDS = 120
# The repeat may be in another datacentre's topic, a moment behind.
_REPEAT_WAIT_SECONDS = 1.0
_FRUITLESS_CUTS_TOLERATED = 2
# While a topic repeats hours of its events, a cut is likely to come before any new one.
_CUT_REPEATS_TOLERATED = 30
_EXPIRED = "the stream's history does not reach back that far"
# The connection was given up, because it had been asked for the wrong time.
_MOVED = Ended()


class EventStream:
    """Edits of `wikis`, or of every encyclopedia, from Wikimedia or from `url`.

    Wikidata's edits come too if their summary matches the pattern `statements`.
    A first start begins at the second `since`, by this machine's clock.
    `fill(start, end)` gives the edits of a span that the stream has lost.
    `backoff` is the first and the longest wait between failed connections, in seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        stream: Literal["page_change", "recentchange"] = "page_change",
        links: bool = True,
        wikis: Collection[str] = (),
        statements: str | None = None,
        since: int | None = None,
        contact: str | None = None,
        fill: Fill | None = None,
        stall_seconds: float = 60.0,
        backoff: tuple[float, float] = (1.0, 60.0),
    ) -> None:
        streams = [EDIT_STREAMS[stream], *[LINKS_STREAM] * links, VISIBILITY_STREAM]
        self.address = Address(WIKIMEDIA_URL if url is None else url, streams)
        self.wikis, self.since, self.contact, self.fill = wikis, since, contact, fill
        self.statements, self.stall_seconds, self.backoff = statements, stall_seconds, backoff

    @property
    def name(self) -> str:
        return self.address.shown

    def batches(self, position: str | None, stop: threading.Event) -> Generator[Batch, None, None]:
        source = zlib.crc32(f"{self.address.url.host}{self.address.url.path}".encode())
        start = Position(source=source, since=self.since) if position is None else Position.load(position, source)
        return _Follower(self, start, stop).batches()


class _Follower:
    def __init__(self, stream: EventStream, position: Position, stop: threading.Event) -> None:
        self._stream, self._position, self._stop = stream, position, stop
        self._collector = Collector(position, stream.wikis, stream.statements)
        self._tls = httpx.create_ssl_context()
        self._trouble: str | None = None
        # The stream's time at a stall. A repeat of what came before does not end the trouble.
        self._stalled_at: int | None = None
        # The stream's time at a reconnection, until it is known whether there is a gap after it.
        self._resumed_at: int | None = None
        self._is_between_frames = False
        self._present: Present | None = None
        self._received_at = self._taken_at = time.monotonic()
        self._failures = 0
        # Connections that ended with events held, since the last that got anywhere, and whether any was of repeats.
        self._fruitless_cuts, self._was_repeating = 0, False
        # Events have come since the trouble began, which ends once they are no longer held.
        self._is_recovering = False

    def batches(self) -> Generator[Batch, None, None]:
        while not self._stop.is_set():
            latest, began = self._position.latest, time.monotonic()
            with closing(self._connect()) as connection:
                ended = yield from self._follow(connection)
            if ended.forbidden and self._position.latest is None and not self._stream.contact:
                raise InputError(
                    f"{self._stream.name} answered 403 Forbidden. Wikimedia refuses programs that name no contact: "
                    "give --contact with your email address or URL."
                )
            lasted = time.monotonic() - began > self._stream.stall_seconds
            if ended is _MOVED or self._position.latest != latest or (lasted and ended.trouble is None):
                self._failures = 0
                self._fruitless_cuts, self._was_repeating = 0, False
                if ended.trouble is None:
                    continue
            self._failures += 1
            self._fruitless_cuts += self._collector.clock.held > 0
            if ended.stalled:
                self._stalled_at = self._position.latest
            if ended.trouble is None and self._failures > _FRUITLESS_CUTS_TOLERATED:
                self._trouble = self._trouble or f"{self._stream.name} keeps closing the connection with no new events."
            self._trouble = ended.trouble or self._trouble
            # Clients that were cut off together should not return together.
            wait = backoff_seconds(self._failures, *self._stream.backoff) * random.uniform(0.5, 1)
            yield from self._pause(max(ended.retry_after, wait))

    def _connect(self) -> Connection:
        stream, position = self._stream, self._position
        headers = {"User-Agent": user_agent(stream.contact), "Accept": "text/event-stream"}
        if event_id := position.last_event_id:
            headers["Last-Event-ID"] = event_id
        self._collector.resume()
        self._is_recovering = False
        self._collector.earliest, self._resumed_at, self._is_between_frames = None, position.latest, False
        return Connection(stream.address, position.since_parameter, headers, stream.stall_seconds, self._tls)

    def _pause(self, seconds: float) -> Iterator[Batch]:
        end = time.monotonic() + seconds
        while True:
            yield Batch(trouble=self._trouble or self._collector.trouble)
            if self._stop.wait(min(end - time.monotonic(), BATCH_SECONDS)) or time.monotonic() >= end:
                return

    def _follow(self, connection: Connection) -> Generator[Batch, None, Ended]:
        collector, ended, patience = self._collector, None, math.inf
        reached = collector.clock.second
        while ended is None and not self._stop.is_set():
            if (ended := self._collect(connection)) is _MOVED:
                break
            if ended is None and collector.clock.held >= MOST_HELD and self._can_ask_again(reached):
                ended = Ended()
            self._take(self._lookahead(connection, ended, reached))
            if self._resumed_at is not None and collector.earliest is not None:
                if collector.earliest > self._resumed_at + GAP_SECONDS:
                    patience = min(patience, time.monotonic() + _REPEAT_WAIT_SECONDS)
                    if ended is None and not self._is_full and time.monotonic() < patience:
                        yield Batch(trouble=self._trouble)
                        continue
                    yield from self._bridge(self._resumed_at, collector.earliest)
                    if self._stop.is_set():
                        break
                self._resumed_at = None
            is_idle = ended is None and self._is_between_frames and connection.drained
            is_quiet = is_idle and time.monotonic() - collector.heard_at >= QUIET_SECONDS
            batch = collector.flush(is_quiet=is_quiet, trouble=self._trouble, lookahead=LOOKAHEAD)
            if self._stalled_at is not None and self._position.latest != self._stalled_at:
                self._stalled_at = self._trouble = None
                batch = replace(batch, trouble=collector.trouble)
            yield replace(batch, now=self._present.now() if self._present else None)
        return ended or Ended()

    def _take(self, lookahead: int) -> None:
        if self._collector.take(lookahead) or not self._collector.clock.held:
            self._taken_at = time.monotonic()
            if self._is_recovering:
                self._trouble, self._is_recovering = None, False

    def _can_ask_again(self, reached: int | None) -> bool:
        """Whether a new connection would repeat the held events, and get further than this one from `reached`."""
        return self._collector.has_ids and self._collector.clock.second != reached

    def _lookahead(self, connection: Connection, ended: Ended | None, reached: int | None) -> int:
        """How many more events one that leaps ahead can wait for."""
        if ended is not None:
            if self._can_ask_again(reached):
                return LOOKAHEAD
            self._was_repeating |= self._collector.clock.is_repeating
            is_cut_short = self._collector.has_ids and (self._was_repeating or not self._is_between_frames)
            tolerated = _CUT_REPEATS_TOLERATED if self._was_repeating else _FRUITLESS_CUTS_TOLERATED
            return LOOKAHEAD if is_cut_short and self._fruitless_cuts <= tolerated else 0
        now = time.monotonic()
        has_waited = now - self._received_at >= QUIET_SECONDS or now - self._taken_at >= _LONGEST_HOLD_SECONDS
        is_idle = self._is_between_frames and connection.drained
        return 0 if (is_idle and has_waited) or self._collector.clock.held >= MOST_HELD else LOOKAHEAD

    def _set_clock(self, present: Present) -> bool:
        """Go by the server's clock. Returns whether it shows the position to be too late, which is then set back."""
        position, since, now = self._position, self._stream.since, present.now()
        self._present = self._collector.clock.present = present
        if since is not None and present.skew < -FUTURE_SECONDS:
            since += present.skew
        if position.latest is None and since is not None and (position.since or 0) > since + FUTURE_SECONDS:
            since = min(since, now)
        elif is_ahead(position.latest, now) or is_ahead(position.since, now):
            since = since if since is not None and now - REREAD_SECONDS < since < now else now - REREAD_SECONDS
        else:
            return False
        self._position = Position(source=position.source, since=since, told=position.told)
        self._collector = Collector(self._position, self._stream.wikis, self._stream.statements)
        return True

    @property
    def _is_full(self) -> bool:
        return max(len(self._collector.rows), len(self._collector.news)) >= BATCH_EDITS

    def _collect(self, connection: Connection) -> Ended | None:
        """Read for the length of one batch."""
        began = time.monotonic()

        def left() -> float:
            is_backlog = len(self._collector.rows) >= _BACKLOG_EDITS
            return began + (_BACKLOG_BATCH_SECONDS if is_backlog else BATCH_SECONDS) - time.monotonic()

        while not self._is_full and left() > 0 and (chunk := connection.take(min(left(), BATCH_SECONDS))):
            if isinstance(chunk, Ended):
                return chunk
            if chunk.present and self._set_clock(chunk.present):
                return _MOVED
            if not self._is_between_frames and not chunk.mid_frame and not chunk.frames:
                # Quiet is counted from when the connection opened.
                self._collector.heard_at = time.monotonic()
            self._is_between_frames = not chunk.mid_frame
            if not self._collector.clock.held:
                self._taken_at = time.monotonic()
            for frame in chunk.frames:
                if frame.event == b"error":
                    message = self._stream.address.redact(_error_message(frame.data or b""))
                    self._trouble = f"{self._stream.name} reports an error: {message}"
                    self._is_recovering = False
                elif frame.event in (b"message", b""):
                    self._collector.add(frame)
                    self._is_recovering |= self._stalled_at is None and bool(frame.data)
            if chunk.frames:
                self._received_at = time.monotonic()
            self._take(LOOKAHEAD)
            if self._collector.clock.held >= MOST_HELD:
                break
        return None

    def _bridge(self, start: int, end: int) -> Iterator[Batch]:
        """The edits of a span that the stream skipped, or else word that they are missing."""
        fill = self._stream.fill
        if fill is None:
            yield Batch(gaps=[Gap(start, end, _EXPIRED)])
            return
        reached = start
        with closing(Background(lambda: fill(start, end), capacity=1)) as tables:
            while not self._stop.is_set():
                try:
                    table = tables.take(BATCH_SECONDS)
                except StopIteration:
                    return
                except OSError as error:
                    yield Batch(gaps=[Gap(reached, end, f"{_EXPIRED}, and fetching the edits failed: {error}")])
                    return
                if table is None or table.is_empty():
                    yield Batch()
                    continue
                for edits in table.iter_slices(BATCH_EDITS):
                    reached = min(max(reached, edits["timestamp"].dt.epoch("s")[-1]), end)
                    # A restart finds the gap again, less what is done.
                    position = msgspec.structs.replace(self._position, latest=min(reached, end - GAP_SECONDS - 1))
                    yield Batch(edits=edits, position=position.dump(), until=reached - DISORDER_SECONDS)


def _error_message(data: bytes) -> str:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError, KeyError):
        return str(msgspec.json.decode(data, type=dict)["message"])
    return data.decode(errors="replace")
