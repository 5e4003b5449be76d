"""The method, and the tracker that runs it at the end of each slot."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

import polars as pl

from wikiquake.methods.causal import Tracker
from wikiquake.methods.coedit.densest import densest_subgraph
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.report import report
from wikiquake.methods.coedit.settings import CoeditSettings
from wikiquake.methods.coedit.sliding import SlidingTracker
from wikiquake.methods.coedit.slot import Recent, Slot, SlotObserver, between, slot_edits
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event, Status


class Coedit(CoeditSettings):
    def tracker(self) -> Tracker:
        settings = CoeditSettings(**asdict(self))
        return SlidingTracker(settings) if self.update_minutes else CoeditTracker(settings)


@dataclass
class CoeditTracker(SlotObserver):
    coedit: CoeditSettings
    # The end of the earliest slot that is not yet reported.
    slot_end: int | None = None

    def advance(self, observed: Recent, now: int) -> list[Event]:
        (recent, first_new), length = observed, self.coedit.slot_seconds
        events: list[Event] = []
        while first_new < recent.height or self.slot_end is not None:
            if self.slot_end is None:
                self.slot_end = (recent["at"][first_new] // length + 1) * length
            if now < self.slot_end:
                break
            events += self._slot_events(recent, self.slot_end, "ended")
            first_new, self.slot_end = recent["at"].search_sorted(self.slot_end, side="left"), None
        return events

    def finish(self, observed: Recent, now: int) -> list[Event]:
        return [] if self.slot_end is None else list(self._slot_events(observed[0], self.slot_end, "active"))

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        """It keeps nothing about pages."""

    def _slot_events(self, recent: pl.DataFrame, end: int, status: Status) -> Iterator[Event]:
        coedit = self.coedit
        edits = slot_edits(coedit, between(recent, end - coedit.slot_seconds, end), end)
        for of_wiki in edits.partition_by("wiki", maintain_order=True):
            slot = Slot(of_wiki)
            for subgraph in islice(self._dense_subgraphs(slot.graph(coedit)), coedit.events_per_slot):
                yield report(slot, subgraph, end, status)

    def _dense_subgraphs(self, graph: CoeditGraph) -> Iterator[CoeditGraph]:
        """Take out the densest subgraph again and again."""
        while len(graph):
            densest = densest_subgraph(graph, self.coedit.peeling_passes)
            yield from densest.components() if self.coedit.split_components else [densest]
            graph = graph.without(densest.pages)
