"""Suppressed titles, kept as keyed hashes for a day, so that what arrives late does not bring one back."""

from datetime import datetime

import polars as pl

from wikiquake.edits import ARTICLE_NAMESPACE
from wikiquake.live.anonymity import opaque
from wikiquake.live.store import Store
from wikiquake.methods.suppression import SUPPRESSED

_KEPT_SECONDS = 24 * 3600
# A suppressed page's edits stay in the log, so that their copies are known, but as no article's.
BLANKED = {"namespace": -1, "title": SUPPRESSED, "comment": None, "links": None, "item": None}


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
        return blanked(edits, pl.Series(hidden)) if late else edits
