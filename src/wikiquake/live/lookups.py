"""The facts of followed pages: asked in the background, cached, and used once they arrive."""

import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import polars as pl

from wikiquake.live.store import Store
from wikiquake.live.supervisor import Supervisor
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.page_facts import PAGE_FACT_SCHEMA, language_link
from wikiquake.signals.links import HOPS
from wikiquake.sources.api.page_facts import BATCH_TITLES, PageFacts
from wikiquake.sources.tables.store_log import LIST_SEPARATOR

LookUp = Callable[[str, Sequence[str], Mapping[str, Sequence[str]]], Iterable[PageFacts]]
"""Answers for some titles of a wiki, given each wiki's leading pages. Raises OSError when it cannot."""

_PageName = tuple[str, str]
_KEPT_SECONDS = 3 * 24 * 3600
# A new page soon gets its item.
_KEPT_WITHOUT_ITEM_SECONDS = 3600
# A story's page changes by the minute.
_KEPT_IN_STORY_SECONDS = 900
# Of one wiki in one round, so that most of the allowance is left for text. The others wait for a later round.
_MOST_WAITING = 2 * BATCH_TITLES
# Wikis are asked one after another, but none waits longer than this for the one before.
_TURN_SECONDS = 1.0
# No detection rests on these, so they are logged at once, with the page's latest edit.
_DESCRIBE = """UPDATE edits SET page_description = ?, page_categories = ? WHERE seq = (
    SELECT seq FROM edits WHERE wiki = ? AND title = ? AND namespace = 0 AND bot IS NOT 1
    ORDER BY timestamp DESC LIMIT 1)"""


def without_page(facts: PageFacts, wiki: str, page: SuppressedPage) -> PageFacts:
    """Facts from `wiki` that no longer name a suppressed page."""
    titles = page.titles if wiki == page.wiki else []
    elsewhere = [language_link(page.wiki, title) for title in page.titles]
    return msgspec.structs.replace(
        facts,
        redirects=[title for title in facts.redirects if title not in titles],
        links=[title for title in facts.links if title not in titles],
        languages=[link for link in facts.languages if link not in elsewhere],
        description=facts.description and page.masked(facts.description),
        categories=[name for name in facts.categories if page.masked(name) == name],
    )


class Lookups:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql
        self._questions: queue.SimpleQueue[_PageName] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[tuple[str, PageFacts]] = queue.SimpleQueue()
        self._waiting: set[_PageName] = set()
        self._put_off: dict[str, list[str]] = {}
        self._leading: Mapping[str, Sequence[str]] = {}
        self.load()

    def load(self) -> None:
        self._answered_at: dict[_PageName, int] = {}
        self._facts: dict[_PageName, dict[str, Any]] = {}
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
        rows: dict[_PageName, dict[str, Any]] = {}
        for _ in range(HOPS):
            rows |= {page: self._facts[page] for page in pages if page in self._facts}
            pages = [(row["wiki"], row["redirect"]) for row in rows.values() if "redirect" in row]
        return pl.DataFrame(list(rows.values()), PAGE_FACT_SCHEMA)

    def ask(self, pages: Iterable[_PageName], in_stories: Sequence[_PageName] = ()) -> None:
        """The pages of stories and tips go first, and otherwise the order given counts."""
        now, told = time.time(), set(in_stories)
        waiting = Counter(wiki for wiki, _ in self._waiting.copy())
        leading: dict[str, list[str]] = defaultdict(list)
        new, stale = [], []
        for page in dict.fromkeys([*in_stories, *pages]):
            leading[page[0]].append(page[1])
            if page in self._waiting:
                continue
            if (at := self._answered_at.get(page)) is None:
                new.append(page)
            elif now - at > (_KEPT_IN_STORY_SECONDS if page in told else _KEPT_WITHOUT_ITEM_SECONDS) and (
                page in told or "item" not in self._facts[page]
            ):
                stale.append(page)
        self._leading = dict(leading)
        # A story of a thousand pages must not keep all others from a first answer.
        for page in (*new, *stale):
            waiting[page[0]] += 1
            if waiting[page[0]] <= _MOST_WAITING:
                self._waiting.add(page)
                self._questions.put(page)

    def collect(self, suppressed: Sequence[SuppressedPage] = ()) -> list[_PageName]:
        """Take in the answers that have come, without waiting for any. Returns the pages now described otherwise."""
        described = []
        while not self._answers.empty():
            (wiki, facts), now = self._answers.get(), int(time.time())
            self._waiting.discard((wiki, facts.title))
            if any(page.wiki == wiki and facts.title in page.titles for page in suppressed):
                continue
            for page in suppressed:
                facts = without_page(facts, wiki, page)
            before = self._description_of(wiki, facts.title)
            self._learn(wiki, now, facts)
            row = wiki, facts.title, now, msgspec.json.encode(facts)
            self._sql.execute("INSERT OR REPLACE INTO lookups VALUES (?, ?, ?, ?)", row)
            if (after := self._description_of(wiki, facts.title)) != before:
                self._sql.execute(_DESCRIBE, (*after, wiki, facts.title))
                described.append((wiki, facts.title))
        return described

    def _description_of(self, wiki: str, title: str) -> tuple[str | None, str | None]:
        known = self._facts.get((wiki, title), {})
        return known.get("description"), LIST_SEPARATOR.join(known.get("categories", ())) or None

    def prune(self) -> None:
        if self._sql.execute("DELETE FROM lookups WHERE at < ?", (time.time() - _KEPT_SECONDS,)).rowcount:
            self.load()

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
            for facts in look_up(wiki, titles, self._leading):
                self._answers.put((wiki, facts))
        except BaseException:
            # The newest candidates are tried next, so that one bad title does not hold up its wiki for ever.
            self._waiting.difference_update((wiki, title) for title in titles)
            titles[:] = self._put_off.pop(wiki, titles)
            raise
        yield
