"""From a feed's batch to the store's log: each edit once, without names, stamped with when it became known."""

import hashlib
from collections import Counter, deque
from typing import Any

import polars as pl

from wikiquake.live.anonymity import anonymised
from wikiquake.live.links import PendingLinks
from wikiquake.live.lookups import Lookups
from wikiquake.live.moves import MovesAndDeletions
from wikiquake.live.store import Store
from wikiquake.model.edits import ARTICLE_NAMESPACE, KNOWN_AT
from wikiquake.signals.page_facts import apply_to_edits
from wikiquake.sources.feed import Batch, Deletion, LinksAdded, Move, PageNews, Suppression
from wikiquake.sources.tables.store_log import ADDED_IN_FORMAT_2, LIST_SEPARATOR, LOG_COLUMNS, from_log, to_log

_MICROSECONDS = 1_000_000
_INSERT = f"INSERT OR IGNORE INTO edits (identity, {', '.join(LOG_COLUMNS)}) VALUES (?{', ?' * len(LOG_COLUMNS)})"
_TIMESTAMP, _WIKI, _NAMESPACE, _TITLE, _NEW, _COMMENT, _PAGE_ID, _LINKS, _KNOWN_AT = map(
    LOG_COLUMNS.index,
    ("timestamp", "wiki", "namespace", "title", "new", "comment", "page_id", "links", "known_at"),
)


class Intake:
    def __init__(self, store: Store, fates: MovesAndDeletions, lookups: Lookups) -> None:
        self._store, self._moves, self._lookups = store, fates, lookups
        self._secret = bytes.fromhex(store.get("secret"))
        self._erased = set(store.sql.execute("SELECT wiki, rev_id FROM erased"))
        self.links = PendingLinks(store)
        self.counts: Counter[str] = Counter(store.get("counts", {}))
        latest = store.sql.execute("SELECT known_at FROM edits ORDER BY seq DESC").fetchone()
        self._latest: int | None = latest and latest[0]

    def take(self, batch: Batch, closed: int | None) -> pl.DataFrame:
        """Log the batch's new edits, and return them as logged. Detection has finished with the second `closed`."""
        self.counts["malformed"] += batch.malformed
        news, logged, identities, titles = deque(batch.news), [], [], []
        # Copies of what has been pruned could not be told from new edits.
        forgotten = self._store.get("pruned_before")
        for number, (identity, row) in enumerate(self._rows(batch.edits)):
            while news and news[0].after <= number:
                self._hear(news.popleft())
            title = row[_TITLE]
            if forgotten is not None and row[_TIMESTAMP] < forgotten * _MICROSECONDS:
                self.counts["too_old"] += 1
            elif self._log(identity, row, closed):
                logged.append(tuple(row))
                identities.append(identity)
                titles.append(title)
        while news:
            self._hear(news.popleft())
        self.counts["edits"] += len(logged)
        self._store.set(counts=self.counts)
        return self._with_facts(from_log(logged), identities, titles)

    def _with_facts(self, edits: pl.DataFrame, identities: list[int], titles: list[str]) -> pl.DataFrame:
        """What the facts change is logged, so that the log alone repeats the watch. `titles` are the wiki's own."""
        wikis = edits["wiki"].to_list()
        linked = (
            (wiki, link) for wiki, links in zip(wikis, edits["links"].to_list(), strict=True) for link in links or ()
        )
        facts = self._lookups.facts_about([*zip(wikis, titles, strict=True), *linked])
        if facts.is_empty():
            return edits
        applied = apply_to_edits(edits.with_columns(title=pl.Series(titles)), facts).with_columns(edits["title"])
        before, after = to_log(edits), to_log(applied)
        for column in LOG_COLUMNS:
            changed = after[column].ne_missing(before[column]).arg_true()
            self._store.sql.executemany(
                f"UPDATE edits SET {column} = ? WHERE identity = ? AND wiki = ?",
                [(after[column][row], identities[row], wikis[row]) for row in changed],
            )
        return applied

    def _rows(self, edits: pl.DataFrame) -> list[tuple[int, list[Any]]]:
        if edits.is_empty():
            return []
        edits = edits.with_columns(known_at=KNOWN_AT)
        identities = edits["rev_id"].to_list()
        if None in identities:
            rows = to_log(edits).drop("known_at", *ADDED_IN_FORMAT_2).iter_rows()
            identities = [
                self._fingerprint(row) if id_ is None else id_ for id_, row in zip(identities, rows, strict=True)
            ]
        return list(zip(identities, map(list, to_log(anonymised(edits, self._secret)).iter_rows()), strict=True))

    def _fingerprint(self, row: tuple[object, ...]) -> int:
        """Negative, so that it is no revision's id."""
        digest = hashlib.blake2b(ascii(row).encode(), key=self._secret, digest_size=8).digest()
        return -1 - (int.from_bytes(digest) >> 1)

    def _log(self, identity: int, row: list[Any], closed: int | None) -> bool:
        known_at = row[_KNOWN_AT] if self._latest is None else max(row[_KNOWN_AT], self._latest)
        if closed is not None and known_at <= closed * _MICROSECONDS:
            known_at = (closed + 1) * _MICROSECONDS
        row[_KNOWN_AT] = known_at
        wiki, is_article = row[_WIKI], row[_NAMESPACE] == ARTICLE_NAMESPACE
        if (wiki, identity) in self._erased:  # While catching up, word of the hiding can come first.
            row[_COMMENT] = None
        if is_article and row[_PAGE_ID] is None and not row[_NEW]:
            row[_TITLE] = self._moves.first_title(wiki, row[_TITLE])
        cursor = self._store.sql.execute(_INSERT, (identity, *row))
        if not cursor.rowcount:
            self.counts["copies"] += 1
            return False
        self._latest = known_at
        if is_article and row[_NEW]:
            self._moves.clear(wiki, row[_TITLE])
        if (
            is_article
            and (wiki, row[_TITLE]) in self.links.pages
            and (links := self.links.take(wiki, row[_TITLE], row[_TIMESTAMP] // _MICROSECONDS))
        ):
            row[_LINKS] = LIST_SEPARATOR.join(links)
            self._store.sql.execute("UPDATE edits SET links = ? WHERE seq = ?", (row[_LINKS], cursor.lastrowid))
        return True

    def _hear(self, news: PageNews) -> None:
        if isinstance(news, LinksAdded) and news.links:
            self.links.add(news, self._moves.first_title(news.wiki, news.title))
        elif isinstance(news, Suppression):
            self._erased.add((news.wiki, news.rev_id))
        elif isinstance(news, Move | Deletion):
            self._moves.note(news, (self._latest or 0) // _MICROSECONDS)
