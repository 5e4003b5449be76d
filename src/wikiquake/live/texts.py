"""The watch loop's side of reading text: which edits to ask about, and what the answers add to the log."""

import json
import time
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

import polars as pl

from wikiquake.live.claim_log import Amendment, amend, repeats_hidden
from wikiquake.live.health import Problems
from wikiquake.live.store import Store
from wikiquake.live.text_queue import MOST_WAITING, Revision, TextQueue
from wikiquake.live.tombstones import Tombstones
from wikiquake.model.claims import MAX_TEXT_DELAY, Assertion
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import moment
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.reports import fresh_sources, reported
from wikiquake.sources.api.texts import unread
from wikiquake.sources.api.triage import Priority, priorities
from wikiquake.sources.feed import Batch, LinksAdded
from wikiquake.sources.tables.store_log import LOG_COLUMNS, from_log
from wikiquake.wikitext.claims import Said

_Page = tuple[str, str]
_MICROSECONDS = 1_000_000
# An edit is weighed among its page's others of this long.
_CONTEXT_SECONDS = 3 * 3600
# A fresh source stands in for an edit's text that has not come in this time.
LINK_PATIENCE_SECONDS = 90.0
# Later than this after the edit whose id it carries, a link comes from a template's change.
_MAX_LINK_LAG_SECONDS = 300
# Edits are this long on their way, so the clock is moved no closer to the present than that.
_TRANSIT_SECONDS = 2
_CAUGHT_UP_SECONDS = 60
_STATUS_SECONDS = 5
_SELECT = f"SELECT {', '.join(LOG_COLUMNS)} FROM edits WHERE"
_LATEST = f"seq > (SELECT max(seq) FROM edits) - {MOST_WAITING}"


class Texts:
    def __init__(self, store: Store, queue: TextQueue, problems: Problems) -> None:
        self._store, self._queue, self._problems = store, queue, problems
        # Edits that were asked about, so that none is asked about twice. The values mean nothing.
        self._asked: OrderedDict[Revision, None] = OrderedDict()
        # Edits that added a freshly dated source, with when that was heard.
        self._cited: dict[Revision, tuple[float, LinksAdded]] = {}
        self._skew, self._reported_at, self._has_resumed = 0.0, time.monotonic(), False
        self._claiming: set[_Page] = set()

    def _present(self) -> int:
        return int(time.time() + self._skew)

    def arrived(self, batch: Batch, closed: int | None, counts: Counter[str], graves: Tombstones) -> list[Amendment]:
        """Log the text that has come. It counts from a second that detection has not finished with."""
        if batch.now is not None:
            self._skew = batch.now + 0.5 - time.time()
        self._queue.present = present = self._present()
        if closed is None or not (answers := [*self._answers(counts), *self._sources_alone()]):
            return []
        at = present if closed < present < closed + _CAUGHT_UP_SECONDS else closed + 1
        query = """SELECT title, known_at FROM edits WHERE wiki = ?1 AND identity = ?2 AND namespace = 0
            AND claims IS NULL AND NOT EXISTS (SELECT 1 FROM erased WHERE wiki = ?1 AND rev_id = ?2)"""
        amendments, is_hidden = dict[Revision, Amendment](), repeats_hidden(self._store)
        for (wiki, rev_id), said in answers:
            row = self._store.sql.execute(query, (wiki, rev_id)).fetchone()
            if row and at <= row[1] // _MICROSECONDS + MAX_TEXT_DELAY:
                claims = [each for each in said.claims if not (is_hidden(each) or graves.are_named(wiki, row[0], each))]
                new = Amendment(wiki, rev_id, claims, said.withdrawn, at * _MICROSECONDS)
                amendments.setdefault((wiki, rev_id), new)
                self._claiming.update([(wiki, row[0])] * bool(claims))
        amend(self._store, amendments.values())
        if amendments:
            self._store.set(text_due=at)
        return list(amendments.values())

    def until(self, batch: Batch, closed: int | None) -> int | None:
        """As the batch's. But in a quiet source only this moves the clock on, to where arrived text counts."""
        due = min(self._store.get("text_due", 0), self._present() - _TRANSIT_SECONDS)
        if closed is None or due <= closed or not batch.edits.is_empty() or batch.trouble:
            return batch.until
        return max(due, batch.until or 0)

    def _answers(self, counts: Counter[str]) -> Iterator[tuple[Revision, Said]]:
        while not self._queue.answers.empty():
            edit, said = self._queue.answers.get()
            counts["unread" if said is None else "read"] += 1
            if said is not None:
                yield (edit.wiki, edit.rev_id), said

    def _sources_alone(self) -> Iterator[tuple[Revision, Said]]:
        before = time.monotonic() - LINK_PATIENCE_SECONDS
        for revision in [revision for revision, (heard, _) in self._cited.items() if heard < before]:
            _, news = self._cited.pop(revision)
            edits = self._select("wiki = ? AND identity = ? AND claims IS NULL AND bot IS NOT 1", revision)
            if edits.is_empty() or _reports(edits):
                continue
            made: datetime = edits["timestamp"][0]
            sources = fresh_sources(" ".join(news.sources), made.date())
            if sources and abs(news.at - made.timestamp()) <= _MAX_LINK_LAG_SECONDS:
                self._queue.cancel(revision)
                yield revision, Said([Assertion(key=sources[0], basis="source", sources=sources)], [])

    def ask(self, edits: pl.DataFrame, batch: Batch, closed: int | None) -> None:
        """Weigh the newly logged `edits`, and again the unread edits of every page of which something is new."""
        pages, self._claiming = self._claiming, set()
        for news in batch.news:
            if isinstance(news, LinksAdded) and fresh_sources(" ".join(news.sources), moment(news.at).date()):
                self._cited[news.wiki, news.rev_id] = time.monotonic(), news
                pages.add((news.wiki, news.title))
        if not edits.is_empty():
            articles = edits.filter(namespace=ARTICLE_NAMESPACE)
            pages.update(articles["wiki", "title"].iter_rows())
            if items := articles.filter(wiki=WIKIDATA)["title"].to_list():
                query = f"SELECT wiki, title FROM edits WHERE {_LATEST} AND item IN (SELECT value FROM json_each(?))"
                pages.update(self._store.sql.execute(query, (json.dumps(items),)))
        if not self._has_resumed:
            self._has_resumed = True
            since = ((closed or 0) - MAX_TEXT_DELAY) * _MICROSECONDS
            self._weigh(self._select(f"{_LATEST} AND namespace = 0 AND known_at > ?", (since,)))
        if pages:
            seconds = [*edits["timestamp"].dt.epoch("s"), closed or self._present()]
            self._weigh(self._edits_of(pages, min(seconds)))
        self._report()

    def _select(self, condition: str, values: Sequence[object]) -> pl.DataFrame:
        return from_log(self._store.sql.execute(f"{_SELECT} {condition}", values).fetchall())

    def _edits_of(self, pages: Iterable[_Page], second: int) -> pl.DataFrame:
        """With the dates of death that their items were given."""
        query = f"{_SELECT} wiki = ? AND title = ? AND namespace = 0 AND timestamp > ?"
        since, item = (second - _CONTEXT_SECONDS) * _MICROSECONDS, LOG_COLUMNS.index("item")
        rows = [row for page in pages for row in self._store.sql.execute(query, (*page, since))]
        items = {row[item] for row in rows} - {None}
        return from_log(rows + [row for id_ in items for row in self._store.sql.execute(query, (WIKIDATA, id_, since))])

    def _followed(self, edits: pl.DataFrame) -> Collection[_Page]:
        query = """SELECT 1 FROM event_pages JOIN events ON id = event
            WHERE wiki = ? AND title = ? AND (status = 'active' OR (status = 'retracted' AND end > ?))"""
        since = self._store.get("closed", 0) or 0
        pages = set(edits["wiki", "title"].iter_rows())
        told = {page for page in pages if self._store.sql.execute(query, (*page, since - MAX_TEXT_DELAY)).fetchone()}
        return told.union(edits.filter(pl.col("claims").list.len() > 0)["wiki", "title"].iter_rows())

    def _weigh(self, edits: pl.DataFrame) -> None:
        weighed = edits.with_columns(priorities(edits, self._followed(edits)))
        wanted = weighed.filter(pl.col("claims").is_null(), pl.col("priority") > Priority.NEVER.value)
        for edit, priority in zip(unread(wanted), wanted["priority"], strict=True):
            revision = edit.wiki, edit.rev_id
            if revision in self._queue or revision not in self._asked:
                self._asked[revision] = None
                self._queue.put(edit, Priority.URGENT if revision in self._cited else Priority(priority))
        while len(self._asked) > 2 * MOST_WAITING:
            self._asked.popitem(last=False)

    def _report(self) -> None:
        self._problems.report("text", self._queue.trouble)
        if time.monotonic() - self._reported_at > _STATUS_SECONDS:
            self._reported_at = time.monotonic()
            self._store.set(text_delay=self._queue.delay())


def _reports(edits: pl.DataFrame) -> list[Assertion]:
    """What they claim without their text."""
    rows = edits["wiki", "title", "timestamp", "comment", "new", "delta", "links"].iter_rows()
    return [
        claim
        for wiki, title, made, comment, new, delta, links in rows
        for claim in reported(wiki, title, made.date(), comment, new, delta, links or ())
    ]
