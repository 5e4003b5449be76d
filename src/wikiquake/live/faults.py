"""Finding what makes a batch fail every time: the checkpoint, or single edits and news, which are set aside."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from wikiquake.live.health import Problems, note_set_aside, write_status
from wikiquake.live.store import Store, is_store_failure
from wikiquake.live.supervisor import FAILURES
from wikiquake.model.edits import AT
from wikiquake.sources.feed import Batch, PageNews

# If more stored edits than this fail, the fault is not theirs.
_MAX_STORED_SET_ASIDE = 200


def is_fault(error: BaseException) -> bool:
    """Whether an event or the state can be to blame, rather than the machine."""
    return not (is_store_failure(error) or isinstance(error, MemoryError))


def name_of(news: PageNews) -> str:
    """Without the title, which the wiki may yet suppress."""
    return f"news of a page on {news.wiki} ({type(news).__name__})"


@dataclass(frozen=True)
class Remedy:
    """What is left of a batch, and what must go from the store, for the batch to pass."""

    batch: Batch
    drops_checkpoint: bool = False
    stored_edits: tuple[int, ...] = ()
    set_aside: tuple[str, ...] = ()

    def apply(self, store: Store) -> None:
        if self.drops_checkpoint:
            store.sql.execute("DELETE FROM checkpoint")
        query = "DELETE FROM edits WHERE seq IN (SELECT value FROM json_each(?))"
        store.sql.execute(query, (json.dumps(self.stored_edits),))
        for name in self.set_aside:
            note_set_aside(store, name)


class Search:
    """The suspects stand in a row: the stored edits by `seq`, the batch's edits, and its news.

    `rehearse` restores detection from the store and gives it a batch. Whatever it writes is rolled back.
    """

    def __init__(self, store: Store, problems: Problems, rehearse: Callable[[Batch], None]) -> None:
        self._store, self._problems, self._rehearse = store, problems, rehearse
        self._stored: int = store.sql.execute("SELECT coalesce(max(seq), 0) FROM edits").fetchone()[0]

    def remedy(self, batch: Batch) -> Remedy:
        """The least loss with which the batch passes."""
        remedy = Remedy(batch)
        rebuilt = replace(remedy, drops_checkpoint=True)
        for lossless in (remedy, rebuilt):
            if self._passes(lossless):
                return lossless
        timeless = Remedy(replace(batch, until=None, gaps=()), set_aside=("a batch's time",))
        for remedy in (Remedy(batch), rebuilt, timeless):
            if (passing := self._passing_start(remedy)) is not None:
                break
        else:
            raise RuntimeError("detection fails even with no edits")
        while not self._passes(remedy):
            passing = self._last_passing(remedy, passing)
            remedy = self._without(remedy, passing + 1)
            if len(remedy.stored_edits) > _MAX_STORED_SET_ASIDE:
                raise RuntimeError("detection fails on too many of the stored edits")
        return remedy

    def _passing_start(self, remedy: Remedy) -> int | None:
        """A number of suspects that pass. The latest are the likeliest to be at fault."""
        count, stride = self._stored, 1
        while not self._passes(remedy, count):
            if not count:
                return None
            count, stride = max(count - stride, 0), 4 * stride
        return count

    def _last_passing(self, remedy: Remedy, passing: int) -> int:
        failing = self._stored + remedy.batch.edits.height + len(remedy.batch.news)
        # Faults come in runs, so the next suspect is tried first.
        middle = passing + 1
        while failing - passing > 1:
            passing, failing = (middle, failing) if self._passes(remedy, middle) else (passing, middle)
            middle = (passing + failing) // 2
        return passing

    def _without(self, remedy: Remedy, suspect: int) -> Remedy:
        batch, row = remedy.batch, suspect - self._stored - 1
        if row < 0:
            found = self._store.sql.execute("SELECT wiki, rev_id FROM edits WHERE seq = ?", (suspect,)).fetchone()
            name, remedy = _edit_name(*found), replace(remedy, stored_edits=(*remedy.stored_edits, suspect))
        elif row < batch.edits.height:
            name = _edit_name(batch.edits["wiki"][row], batch.edits["rev_id"][row])
            news = [replace(item, after=item.after - (item.after > row)) for item in batch.news]
            batch = replace(batch, edits=pl.concat([batch.edits[:row], batch.edits[row + 1 :]]), news=news)
        else:
            news = list(batch.news)
            name, batch = name_of(news.pop(row - batch.edits.height)), replace(batch, news=news)
        return replace(remedy, batch=batch, set_aside=(*remedy.set_aside, name))

    def _passes(self, remedy: Remedy, suspects: int | None = None) -> bool:
        store, batch = self._store, remedy.batch
        write_status(store, self._problems)
        store.sql.execute("BEGIN IMMEDIATE")
        try:
            remedy.apply(store)
            if suspects is not None:
                store.sql.execute("DELETE FROM edits WHERE seq > ?", (suspects,))
                batch = _start_of(batch, max(suspects - self._stored, 0))
            self._rehearse(batch)
        except FAILURES as error:
            if not is_fault(error):
                raise
            return False
        finally:
            store.sql.rollback()
        return True


def _start_of(batch: Batch, count: int) -> Batch:
    """Time passes as in the whole batch, so that no edit is blamed merely for moving the clock."""
    until = batch.edits.select(AT.max()).item() if batch.until is None else batch.until
    news = batch.news[: max(count - batch.edits.height, 0)]
    return replace(batch, edits=batch.edits.head(count), news=news, until=until)


def _edit_name(wiki: str, rev_id: int | None) -> str:
    return f"revision {rev_id} of {wiki}" if rev_id else f"an edit of {wiki}"
