"""`coedit` on a slot that slides: each tick brings the graph up to date and looks for its dense subgraphs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wikiquake.methods.coedit.incidence import Incidence
from wikiquake.methods.coedit.search import Search
from wikiquake.methods.coedit.settings import CoeditSettings
from wikiquake.methods.coedit.slot import Recent, Slot, SlotObserver, between, counts_at, is_read, slot_edits
from wikiquake.methods.coedit.stories import DenseGroups
from wikiquake.methods.freire import editor_key
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event


@dataclass
class Wiki:
    incidence: Incidence
    search: Search
    stories: DenseGroups = field(default_factory=DenseGroups)

    def dense_pages(self) -> list[list[int]]:
        """The page keys of each dense subgraph."""
        keys = list(self.incidence.busy)
        found = self.search.strongest(self.incidence.graph()) if len(keys) > 1 else []
        return [[keys[page] for page in pages.tolist()] for pages in found]


@dataclass
class SlidingTracker(SlotObserver):
    coedit: CoeditSettings
    wikis: dict[str, Wiki] = field(default_factory=dict)
    # The end of the slot that `wikis` hold. Later edits wait in `recent` for the next tick.
    tick: int | None = None

    def advance(self, observed: Recent, now: int) -> list[Event]:
        recent, _ = observed
        if recent.is_empty():
            return []
        update, events = self.coedit.update_seconds, list[Event]()
        tick = recent["at"][0] // update * update if self.tick is None else self.tick
        while tick + update <= now and (due := self._next_change(recent, tick)) is not None and due <= now:
            events += self._slide(recent, due)
            tick = due
        self.tick = now // update * update
        return events

    def finish(self, observed: Recent, now: int) -> list[Event]:
        recent, _ = observed
        if self.tick is None or between(recent, self.tick, now + 1).is_empty():
            return []
        return list(self._slide(recent, self.tick + self.coedit.update_seconds))

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        if self.tick is None or (wiki := self.wikis.get(page.wiki)) is None:
            return
        in_slot = slot_edits(self.coedit, between(edits, self.tick - self.coedit.slot_seconds, self.tick), self.tick)
        for key, editor, counts in in_slot["page", "editor", "counts"].iter_rows():
            wiki.incidence.change(key, editor, -1, -counts)
        wiki.stories.forget(page)
        if not wiki.incidence.pages_of and not wiki.stories.active:
            del self.wikis[page.wiki]

    def _next_change(self, recent: pl.DataFrame, tick: int) -> int | None:
        """The first later tick by which an edit has entered or left the slot."""
        at, update = recent["at"], self.coedit.update_seconds
        times = [
            at[row] + age
            for age in (0, self.coedit.slot_seconds)
            if (row := at.search_sorted(tick - age, side="left")) < len(at)
        ]
        return (min(times) // update + 1) * update if times else None

    def _slide(self, recent: pl.DataFrame, tick: int) -> Iterator[Event]:
        coedit, start = self.coedit, tick - self.coedit.slot_seconds
        changed = self._update(recent, tick)
        dense = {name: pages for name, wiki in changed.items() if (pages := wiki.dense_pages())}
        if dense:
            # Only the pages to be reported are read again, for their titles and times.
            keys = pl.Series([key for found in dense.values() for pages in found for key in pages], dtype=pl.UInt64)
            rows = between(recent, start, tick)
            edits = slot_edits(coedit, rows[rows["page"].is_in(keys.implode()).arg_true()], tick)
            for (name,), of_wiki in edits.partition_by("wiki", maintain_order=True, as_dict=True).items():
                slot = Slot(of_wiki, changed[name].incidence.count_pages)
                graph = slot.graph(coedit)
                page_keys = slot.page_keys[graph.pages]
                subgraphs = [graph.subgraph(np.isin(page_keys, np.array(pages, np.uint64))) for pages in dense[name]]
                yield from changed[name].stories.follow(slot, subgraphs, tick)
        for name, wiki in changed.items():
            yield from wiki.stories.close(start)
            if not wiki.incidence.pages_of:
                del self.wikis[name]

    def _update(self, recent: pl.DataFrame, tick: int) -> dict[str, Wiki]:
        """Apply the edits that arrived, were undone or expired since the tick before; return their wikis."""
        changed: dict[str, Wiki] = {}
        for name, page, editor, at, edits, counted, undone in self._changes(recent, tick).iter_rows():
            if name not in changed:
                changed[name] = self.wikis.setdefault(name, Wiki(Incidence(self.coedit), Search(self.coedit)))
            changed[name].incidence.change(page, editor, edits, counted)
            if undone:
                changed[name].stories.revert(page, at)
        return changed

    def _changes(self, recent: pl.DataFrame, tick: int) -> pl.DataFrame:
        coedit = self.coedit
        before, length = tick - coedit.update_seconds, coedit.slot_seconds
        rows = between(recent, before - length, tick)
        at, reverted_at = rows["at"], rows["reverted_at"]
        touched = (at >= before) | (at < tick - length) | ((reverted_at >= before) & (reverted_at < tick))
        was_in, is_in = (pl.col("at").is_between(end - length, end, closed="left") for end in (before, tick))
        counted, counts = was_in & counts_at(coedit, before), counts_at(coedit, tick)
        changes = rows[touched.arg_true()].lazy().filter(is_read(coedit), was_in | is_in)
        return changes.select(
            "wiki",
            "page",
            editor_key(coedit.merge_ipv6),
            "at",
            edits=is_in.cast(pl.Int8) - was_in.cast(pl.Int8),
            counted=(is_in & counts).cast(pl.Int8) - counted.cast(pl.Int8),
            undone=counted & ~counts,
        ).collect(engine="in-memory")
