"""`watch`: the loop and its background threads, kept going through failures of the store."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from wikiquake._support.phrases import counted
from wikiquake.errors import InputError
from wikiquake.live import courier
from wikiquake.live.dispatch import Dispatcher
from wikiquake.live.health import Problems, write_status
from wikiquake.live.keeper import Keeper, StoreGoneError
from wikiquake.live.settings import WatchSettings
from wikiquake.live.store import Store, damaged, is_damage, is_store_failure, sole_writer
from wikiquake.live.supervisor import FAILURES, Supervisor, cause_of
from wikiquake.live.watcher import Plan, Watcher
from wikiquake.live.wiring import Wikis, open_replay, open_routes
from wikiquake.wikitext.cues.own import using_cues

_Result = TypeVar("_Result")

DEFAULT_STORE = Path("wikiquake.db")
_LOOKUP_PAUSE_SECONDS = {True: 60, False: 2}
_STORE_RETRY_SECONDS = 5
# How long an ending watch waits for an alert to go through. The rest stay in the store.
_PATIENCE_SECONDS = {"stopped": 2, "replayed": 30}


def _ignore(*_: object) -> None:
    pass


def watch(
    settings: WatchSettings,
    *,
    stop: threading.Event | None = None,
    say: Callable[[str], None] = _ignore,
    beside: Callable[[Path], AbstractContextManager[object]] | None = None,
    on_caught_up: Callable[[Store], None] = _ignore,
    on_end: Callable[[Store], None] = _ignore,
) -> None:
    """Follow the wikis until `stop` is set or a replay ends. `say` is told of every problem and recovery.

    `beside` is entered once the store exists, and left at the end: a dashboard, say.
    """
    with using_cues(settings.cues), ExitStack() as resources:
        run = _Run(settings, resources, stop or threading.Event(), Problems(say), on_caught_up)
        path = settings.store or DEFAULT_STORE
        if settings.replay is not None and settings.store is None:
            # A delivery that hangs keeps the store open, and Windows cannot delete an open file.
            path = Path(resources.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)), DEFAULT_STORE)
        while True:
            with sole_writer(path), closing(run.persist(path, lambda: Keeper(path))) as keeper:
                with ExitStack() as companions, suppress(StoreGoneError):
                    return run.persist(path, partial(run.once, path, keeper, _Beside(beside, companions), on_end))
                rescued = run.persist(path, keeper.rescue)
            if rescued:
                raise InputError(
                    f"{path}: another file took this store's place while the watch ran. All that the watch had is now "
                    f"in {rescued}. Start again with either as --store."
                )
            say(f"{path}: the store was deleted while the watch ran, and has been written back with nothing lost")


class _Beside:
    """Entered once for each file that is the store, however often the watch starts over."""

    def __init__(self, beside: Callable[[Path], AbstractContextManager[object]] | None, stack: ExitStack) -> None:
        self._beside, self._stack = beside, stack

    def enter(self, path: Path) -> None:
        if self._beside:
            self._stack.enter_context(self._beside(path))
            self._beside = None


class _Run:
    def __init__(
        self,
        settings: WatchSettings,
        resources: ExitStack,
        stop: threading.Event,
        problems: Problems,
        on_caught_up: Callable[[Store], None],
    ) -> None:
        self.stop, self.problems = stop, problems
        self._settings, self._on_caught_up = settings, on_caught_up
        self._keeper: Keeper | None = None
        self._methods = settings.methods()
        own_wiki = settings.api_url and not settings.stream_url
        self._replay, self._source = None, "a wiki's API" if own_wiki else "an event stream"
        if settings.replay is not None:
            self._replay, self._source, warnings = open_replay(settings)
            for warning in warnings:
                problems.say(f"warning: {warning}")
        self._wikis = Wikis(settings, resources)
        self._desks, self._sinks = open_routes(settings, resources, problems.say)

    def persist(self, path: Path, work: Callable[[], _Result]) -> _Result:
        """Try again after any failure but a mistake of the user's, a refusal of the system's, or a damaged store."""
        while True:
            try:
                return work()
            except (InputError, OSError, MemoryError):
                raise
            except FAILURES as error:
                if is_damage(error):
                    raise damaged(path, error) from error
                part, cause = ("store", f"{path}: {error}") if is_store_failure(error) else ("watch", cause_of(error))
                if self._replay is not None:
                    raise OSError(f"{cause}. All that was committed is kept.") from error
                self.problems.report(part, f"{cause}. Nothing is lost; retrying from the last commit.")
                self._show_problems()
                if self.stop.wait(_STORE_RETRY_SECONDS):
                    self._show_problems(running=False)
                    raise OSError(cause) from error

    def _show_problems(self, *, running: bool = True) -> None:
        if self._keeper:
            with suppress(sqlite3.Error):
                write_status(self._keeper.store, self.problems, running=running)

    def once(self, path: Path, keeper: Keeper, beside: _Beside, on_end: Callable[[Store], None]) -> None:
        self._keeper = keeper
        keeper.check()
        try:
            with closing(Store(path, write=True)) as store:
                self.begin(store)
                beside.enter(path)
                self.follow(store, keeper)
                keeper.check()
                on_end(store)
                self.end(store)
        except FAILURES:
            keeper.check()
            raise

    def begin(self, store: Store) -> None:
        if store.get("source", self._source) != self._source:
            raise InputError(
                f"{store.path}: this store is of {store.get('source')}, not of {self._source}. Give another --store."
            )
        with store.transaction():
            if self._replay and self._replay.is_simulated:
                store.set(simulated=True)
            if self._replay is None and store.get("backlog") is None:
                now = int(time.time())
                store.set(backlog=[now - int(self._settings.rewind.total_seconds()), now])
            methods = {name: asdict(method) for name, method in self._methods.items()}
            if stranded := Dispatcher(store, self._desks).take_over():
                self.problems.say(f"{counted(stranded, 'alert')} kept for a destination that is no longer given")
            store.set(source=self._source, replay=self._replay is not None, methods=methods)

    def follow(self, store: Store, keeper: Keeper) -> None:
        settings, wikis = self._settings, self._wikis
        plan = Plan(
            methods=list(self._methods.values()),
            keep_seconds=int(settings.keep.total_seconds()),
            asks=wikis.can_ask,
            with_addresses=wikis.with_addresses,
            is_watched=wikis.is_watched,
            texts=wikis.text_queue(),
        )
        dispatcher = Dispatcher(store, self._desks)
        watcher = Watcher(store, plan, dispatcher, self.problems)
        since, _ = store.get("backlog") or (0, 0)
        feed = self._replay or wikis.feed(since)
        catching_up = dispatcher.backlog.is_behind
        if self._replay is None:
            wanted = ", ".join(settings.wikis) or "every wiki"
            self.problems.say(
                f"watching {wanted} at {feed.name}, into {store.path}{'; catching up first' * catching_up}"
            )

        def after_batch(closed: int | None) -> None:
            nonlocal catching_up
            keeper.check()
            if catching_up and dispatcher.backlog.is_over:
                catching_up = False
                self._on_caught_up(store)

        supervisor = Supervisor(self.problems)
        jobs = [(f"alerts to {sink.name}", partial(courier.deliver, sink=sink)) for sink in self._sinks]
        try:
            if plan.texts:
                supervisor.start("reading", partial(plan.texts.serve, supervisor.done))
            if wikis.can_ask:
                pause = _LOOKUP_PAUSE_SECONDS[wikis.is_wikimedia]
                supervisor.start("lookups", partial(watcher.lookups.serve, wikis.look_up, pause, supervisor))
            for part, job in jobs:
                supervisor.start(part, partial(self._connected, job, store.path, keeper, supervisor.done), awaited=True)
            watcher.run(feed, self.stop, after_batch)
            self._await_deliveries(store)
        finally:
            supervisor.close(_PATIENCE_SECONDS["stopped"])
            with suppress(sqlite3.Error):
                write_status(store, self.problems, running=False)

    def end(self, store: Store) -> None:
        if left := courier.undelivered(store, self._sinks):
            fate = (
                "they stay in the store"
                if self._replay is None or self._settings.store
                else "give --store to keep them"
            )
            message = f"{counted(left, 'alert')} not delivered; {fate} for the next start"
            if not self.stop.is_set():
                raise OSError(message)
            self.problems.say(message)

    def _connected(
        self, job: Callable[..., Iterator[None]], path: Path, keeper: Keeper, done: threading.Event
    ) -> Iterator[None]:
        """A background job has its own connection."""
        keeper.check()
        try:
            with closing(Store(path, write=True)) as store:
                yield from job(store, problems=self.problems, stop=done)
        except BrokenPipeError:
            self.stop.set()  # Whoever read the alerts has gone.
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise damaged(path, error) from error
            raise

    def _await_deliveries(self, store: Store) -> None:
        """For as long as they make headway."""
        left, moved_at = None, time.monotonic()
        while still := courier.undelivered(store, self._sinks):
            if still != left and not self.stop.is_set():
                left, moved_at = still, time.monotonic()
            if time.monotonic() - moved_at > _PATIENCE_SECONDS["stopped" if self.stop.is_set() else "replayed"]:
                return
            time.sleep(0.02)
