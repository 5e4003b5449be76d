"""The method's parameters, and the tracker that runs it at the end of each slot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from wikiquake.methods.causal import Tracker
from wikiquake.methods.coedit.densest import densest_subgraph
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.report import report
from wikiquake.methods.coedit.sliding import SlidingTracker
from wikiquake.methods.coedit.slot import Recent, Slot, SlotObserver, between, slot_edits
from wikiquake.methods.parameters import fill_defaults, require_at_least
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event, Status


@dataclass(frozen=True, kw_only=True)
class Coedit:
    """The parameters of `coedit`. None takes the corrected or the published default; see docs/freire.md."""

    as_published: bool = False
    slot_hours: float = 24
    # 0 reports once, at each slot's end.
    update_minutes: float = 0
    events_per_slot: int | None = None
    peeling_passes: int = 1
    min_page_editors: int | None = None
    # 0 is no limit.
    max_editor_pages: int | None = None
    weight_by_focus: bool | None = None
    split_components: bool | None = None
    ignore_reverts: bool | None = None
    ignore_bots: bool | None = None
    merge_ipv6: bool | None = None

    def __post_init__(self) -> None:
        fill_defaults(
            self,
            self.as_published,
            # The paper found 168 events in 17 days.
            events_per_slot=(10, 20),
            min_page_editors=(1, 3),
            # An editor of more pages is sweeping or patrolling, and would tie unrelated stories together.
            max_editor_pages=(0, 30),
            weight_by_focus=(False, True),
            split_components=(False, True),
            ignore_reverts=(False, True),
            ignore_bots=(False, True),
            merge_ipv6=(False, True),
        )
        require_at_least(self, whole=True, events_per_slot=1, peeling_passes=1, min_page_editors=1, max_editor_pages=0)
        require_at_least(self, whole=False, slot_hours=0.01, update_minutes=0)

    def tracker(self) -> Tracker:
        return SlidingTracker(self) if self.update_minutes else CoeditTracker(self)

    @property
    def slot_seconds(self) -> int:
        return round(self.slot_hours * 3600)

    @property
    def update_seconds(self) -> int:
        return max(1, round(self.update_minutes * 60))


@dataclass
class CoeditTracker(SlotObserver):
    coedit: Coedit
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
