"""Items, redirects and types of candidate pages: asked in the background, cached, and used once they arrive."""

import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import polars as pl

from wikiquake.live.store import Store
from wikiquake.live.supervisor import Supervisor
from wikiquake.model.page_facts import PAGE_FACT_SCHEMA
from wikiquake.signals.links import HOPS
from wikiquake.sources.api.page_facts import PageFacts

LookUp = Callable[[str, Sequence[str]], Iterable[PageFacts]]
"""Answers for some titles of a wiki. Raises OSError when it cannot."""

_PageName = tuple[str, str]
_KEPT_SECONDS = 3 * 24 * 3600
# A new page soon gets its item.
_KEPT_WITHOUT_ITEM_SECONDS = 3600
# Wikis are asked one after another, but none waits longer than this for the one before.
_TURN_SECONDS = 1.0


class Lookups:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql
        self._questions: queue.SimpleQueue[_PageName] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[str, PageFacts]] = queue.SimpleQueue()
        self._waiting: set[_PageName] = set()
        self._put_off: dict[str, list[str]] = {}
        self._load()

    def _load(self) -> None:
        self._answered_at: dict[_PageName, int] = {}
        self._facts: dict[_PageName, dict[str, str]] = {}
        for wiki, at, body in self._sql.execute("SELECT wiki, at, body FROM lookups"):
            with suppress(msgspec.DecodeError):  # It is asked again.
                self._learn(wiki, at, msgspec.json.decode(body, type=PageFacts))

    def _learn(self, wiki: str, at: int, facts: PageFacts) -> None:
        self._answered_at[wiki, facts.title] = at
        for row in facts.rows(wiki):
            self._facts.setdefault((wiki, row["title"]), {}).update(row)

    def facts_about(self, pages: Iterable[_PageName]) -> pl.DataFrame:
        """The page facts of these pages and of those that they redirect to.

        They have no `known_at`: they are in before any edit that is still to be logged, whatever its time.
        """
        rows: dict[_PageName, dict[str, str]] = {}
        for _ in range(HOPS):
            rows |= {page: self._facts[page] for page in pages if page in self._facts}
            pages = [(row["wiki"], row["redirect"]) for row in rows.values() if "redirect" in row]
        return pl.DataFrame(list(rows.values()), PAGE_FACT_SCHEMA)

    def ask(self, pages: Iterable[_PageName]) -> None:
        now = time.time()
        for page in pages:
            at = self._answered_at.get(page)
            is_fresh = at is not None and ("item" in self._facts[page] or now - at < _KEPT_WITHOUT_ITEM_SECONDS)
            if not is_fresh and page not in self._waiting:
                self._waiting.add(page)
                self._questions.put(page)

    def collect(self) -> None:
        """Take in the answers that have come, without waiting for any."""
        while not self._answers.empty():
            (wiki, facts), now = self._answers.get(), int(time.time())
            self._waiting.discard((wiki, facts.title))
            self._learn(wiki, now, facts)
            row = wiki, facts.title, now, msgspec.json.encode(facts)
            self._sql.execute("INSERT OR REPLACE INTO lookups VALUES (?, ?, ?, ?)", row)

    def prune(self) -> None:
        if self._sql.execute("DELETE FROM lookups WHERE at < ?", (time.time() - _KEPT_SECONDS,)).rowcount:
            self._load()

    def serve(self, look_up: LookUp, pause: float, supervisor: Supervisor) -> Iterator[None]:
        """Each wiki's questions get a thread, which lasts until they are answered. They gather during the pause."""
        asking: dict[str, threading.Thread] = {}
        while not supervisor.done.wait(pause):
            titles: dict[str, list[str]] = defaultdict(list)
            while not self._questions.empty():
                wiki, title = self._questions.get()
                titles[wiki].append(title)
            for wiki, asked in titles.items():
                if wiki in asking and asking[wiki].is_alive():
                    # They are asked again if they are still candidates, so an outage piles nothing up.
                    self._waiting.difference_update((wiki, title) for title in asked)
                    self._put_off[wiki] = asked
                else:
                    asking[wiki] = supervisor.start(f"lookups on {wiki}", partial(self._answer, look_up, wiki, asked))
                    asking[wiki].join(min(pause, _TURN_SECONDS))
            yield

    def _answer(self, look_up: LookUp, wiki: str, titles: list[str]) -> Iterator[None]:
        try:
            for facts in look_up(wiki, titles):
                self._answers.put((wiki, facts))
        except BaseException:
            # The newest candidates are tried next, so that one bad title does not hold up its wiki for ever.
            self._waiting.difference_update((wiki, title) for title in titles)
            titles[:] = self._put_off.pop(wiki, titles)
            raise
        yield
