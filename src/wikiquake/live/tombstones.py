"""Suppressed titles, kept as keyed hashes for a day, so that what arrives late does not bring one back."""

import re
from collections.abc import Collection
from datetime import datetime

import polars as pl

from wikiquake.live.anonymity import opaque
from wikiquake.live.store import Store
from wikiquake.methods.suppression import SUPPRESSED, SuppressedPage
from wikiquake.model.claims import Assertion
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.sources.tables.store_log import LIST_SEPARATOR

_KEPT_SECONDS = 24 * 3600
_LINK_TARGET = re.compile(r"\[\[:?([^\[\]|#]+)")
# A suppressed page's edits stay in the log, so that their copies are known, but as no article's.
BLANKED = {
    "namespace": -1,
    "title": SUPPRESSED,
    "comment": None,
    "links": None,
    "item": None,
    "claims": None,
    "withdrawn": None,
    "page_description": None,
    "page_categories": None,
    "page_links": None,
    "page_languages": None,
}


def blanked(edits: pl.DataFrame, hidden: pl.Series) -> pl.DataFrame:
    kept = edits[list(BLANKED)].with_columns(
        pl.when(hidden).then(pl.lit(value, edits.schema[name])).otherwise(name).alias(name)
        for name, value in BLANKED.items()
    )
    return edits.with_columns(*kept)


def blank_in_log(store: Store, wiki: str, title: str, condition: str, value: object) -> None:
    store.sql.execute(
        f"""UPDATE edits SET {", ".join(f"{name} = ?" for name in BLANKED)}
        WHERE wiki = ? AND title = ? AND namespace = 0 AND {condition}""",
        (*BLANKED.values(), wiki, title, value),
    )


class Tombstones:
    def __init__(self, store: Store) -> None:
        self._store, self._secret = store, bytes.fromhex(store.get("secret"))
        # An answer about a page can be under way only in the run that asked.
        self._of_this_run: dict[str, tuple[str, str]] = {}

    def _key(self, wiki: str, title: str) -> str:
        return opaque(f"{wiki}\n{title}", self._secret)

    def add(self, wiki: str, title: str, at: int) -> None:
        self._store.set(tombstones=self._store.get("tombstones", {}) | {self._key(wiki, title): at})
        self._of_this_run[self._key(wiki, title)] = wiki, title

    def lift(self, wiki: str, title: str) -> None:
        """The wiki shows a page of this title again."""
        if (stones := self._store.get("tombstones", {})).pop(self._key(wiki, title), None) is not None:
            self._store.set(tombstones=stones)

    @property
    def pages(self) -> list[SuppressedPage]:
        """Those that an answer still under way could name."""
        return [SuppressedPage(*page) for page in self._of_this_run.values()]

    def are_named(self, wiki: str, title: str, claim: Assertion) -> bool:
        """Whether a claim that has just been read on the page `title` names a suppressed one."""
        stones = self._store.get("tombstones", {})
        if claim.subject and self._key(wiki, claim.subject) in stones:
            return True
        pages = (SuppressedPage(*page) for key, page in self._of_this_run.items() if key in stones)
        return any(page.is_named_in(claim, title) for page in pages)

    def hide(self, edits: pl.DataFrame, now: int | None) -> pl.DataFrame:
        """Blank the late edits of suppressed pages, in the log too, where `edits` have just been put."""
        if not (stones := self._store.get("tombstones")):
            return edits
        kept = {key: at for key, at in stones.items() if at > (now or 0) - _KEPT_SECONDS}
        hidden, late = list[bool](), dict[tuple[str, str], datetime]()
        for wiki, title, namespace, new, made in edits["wiki", "title", "namespace", "new", "timestamp"].iter_rows():
            key = self._key(wiki, title) if namespace == ARTICLE_NAMESPACE else None
            if key in kept and new and made.timestamp() > kept[key]:
                del kept[key]
            hidden.append(key in kept)
            if key in kept:
                late[wiki, title] = max(late.get((wiki, title), made), made)
        if kept != stones:
            self._store.set(tombstones=kept)
        self._of_this_run = {key: page for key, page in self._of_this_run.items() if key in kept}
        for table in ("lookups", "pending_links"):
            self._store.sql.executemany(f"DELETE FROM {table} WHERE wiki = ? AND title = ?", self._of_this_run.values())
        for (wiki, title), made in late.items():
            blank_in_log(self._store, wiki, title, "timestamp <= ?", round(made.timestamp() * 1e6))
        return self._without_mentions(blanked(edits, pl.Series(hidden)) if late else edits, kept)

    def _without_mentions(self, edits: pl.DataFrame, stones: Collection[str]) -> pl.DataFrame:
        """After a restart only the hashes are left, so a title is then known only where it is linked."""
        known = self.pages
        comments, all_links, is_changed = [], [], False
        for wiki, title, comment, links in edits["wiki", "title", "comment", "links"].iter_rows():
            targets = (" ".join(text.replace("_", " ").split()) for text in _LINK_TARGET.findall(comment or ""))
            names = {name for text in targets for name in (text, text[:1].upper() + text[1:])}.union(links or ())
            gone = {name for name in names if self._key(wiki, name) in stones}
            clean = comment
            for page in (*known, *(SuppressedPage(wiki, name) for name in sorted(gone))):
                clean = clean and page.masked(clean)
            left = links and [link for link in links if link not in gone]
            update = "UPDATE edits SET {0} = ? WHERE wiki = ? AND title = ? AND {0} = ?"
            if clean != comment:
                self._store.sql.execute(update.format("comment"), (clean, wiki, title, comment))
            if left != links:
                values = LIST_SEPARATOR.join(left), wiki, title, LIST_SEPARATOR.join(links)
                self._store.sql.execute(update.format("links"), values)
            is_changed |= (clean, left) != (comment, links)
            comments.append(clean)
            all_links.append(left)
        if not is_changed:
            return edits
        return edits.with_columns(
            pl.Series("comment", comments, edits.schema["comment"]),
            pl.Series("links", all_links, edits.schema["links"]),
        )
