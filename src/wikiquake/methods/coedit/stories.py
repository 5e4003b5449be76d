"""One wiki's dense subgraphs from tick to tick, followed as events that grow, merge, are retracted and end."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from wikiquake.methods.coedit.densest import reaches
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.report import lead_first, report
from wikiquake.methods.coedit.slot import Slot
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event, moment

# A page is close to the lead page if the edge between them has this share of the lead's heaviest.
_CLOSE_SHARE = 0.5


@dataclass(eq=False)
class DenseGroup:
    life: LifeCycle
    event: Event
    # The subgraph that the event shows: its tick, density and page keys, lead page first.
    shown_at: int
    density: float
    pages: list[int]
    # How many of the edits that the event shows are not reverted.
    standing: int
    # When the latest edit of its latest subgraph was known.
    last_known_at: int = 0
    # The same for each page that has been at its heart, so that a part which comes loose is not news again.
    had: dict[int, int] = field(default_factory=dict)


@dataclass
class DenseGroups:
    # Earliest first.
    active: list[DenseGroup] = field(default_factory=list)

    def revert(self, page: int, known_at: int) -> None:
        """Note that an edit which counted was undone."""
        for story in self.active:
            if known_at < story.shown_at and page in story.pages:
                story.standing -= 1

    def follow(self, slot: Slot, subgraphs: list[CoeditGraph], tick: int) -> Iterator[Event]:
        """Give each subgraph, densest first, to the story that it continues or to a new one."""
        continued: list[DenseGroup] = []
        for subgraph in subgraphs:
            pages = _heart(slot, subgraph)
            sharing = [story for story in self.active if not pages.isdisjoint(story.had)]
            free = [story for story in sharing if story not in continued]
            if sharing and not free:
                continue
            # A shared side page is too little to merge two stories.
            heirs = [story for story in free if story.pages[0] in pages] or free[:1]
            if heirs:
                story, before = heirs[0], heirs[0].event
                # A story that only fades goes on showing its peak.
                fading = not reaches(subgraph.density, story.density) and pages.issubset(story.pages)
                if heirs[1:] or not fading or not story.standing:
                    story = self._show(story, _story(slot, subgraph, tick))
            else:
                story, before = _story(slot, subgraph, tick), None
                self.active.append(story)
            story.last_known_at = slot.edits["at"][int(slot.page_last_row[subgraph.pages].max())]
            end = moment(int(slot.page_end[subgraph.pages].max()))
            story.event = replace(story.event, end=max(story.event.end, end))
            for other in heirs[1:]:
                story.had |= other.had
                story.event = replace(story.event, start=min(story.event.start, other.event.start))
                other.life.merge_into(story.life)
                yield self._close(other)
            story.had |= dict.fromkeys(pages, story.last_known_at)
            continued.append(story)
            if story.event != before:
                yield story.event

    def close(self, slot_start: int) -> Iterator[Event]:
        """Retract the stories that reverts left nothing of, and end those whose edits have left the slot."""
        for story in self.active.copy():
            story.had = {page: at for page, at in story.had.items() if at >= slot_start}
            if not story.standing:
                story.life.retract()
                yield self._close(story)
            elif story.last_known_at < slot_start:
                yield self._close(story)

    def forget(self, suppressed: SuppressedPage) -> None:
        for story in self.active:
            pages = zip(story.pages, story.event.pages, strict=True)
            story.pages = [key for key, page in pages if suppressed.title_of(page.wiki, page.title, page.page_id)]
            story.event = suppressed.out_of(story.event)
        self.active = [story for story in self.active if story.pages]

    def _show(self, story: DenseGroup, fresh: DenseGroup) -> DenseGroup:
        old, new = story.event, fresh.event
        start, end = min(old.start, new.start), max(old.end, new.end)
        fresh.event = story.life.stamp(replace(new, start=start, end=end))
        fresh.life, fresh.had = story.life, story.had
        self.active[self.active.index(story)] = fresh
        return fresh

    def _close(self, story: DenseGroup) -> Event:
        self.active.remove(story)
        story.life.end()
        return story.life.stamp(story.event)


def _heart(slot: Slot, subgraph: CoeditGraph) -> set[int]:
    """The lead page and those closest to it. The fringe comes and goes, and would chain unrelated stories."""
    lead = lead_first(slot, subgraph)[0]
    weights = np.zeros(len(subgraph.editors))
    editors = subgraph.entry_editor[subgraph.entry_page == lead]
    weights[editors] = subgraph.editor_weights[editors]
    ties = np.bincount(subgraph.entry_page, weights[subgraph.entry_editor])
    close = ties >= _CLOSE_SHARE * np.delete(ties, lead).max()
    return set(slot.page_keys[subgraph.pages[close]].tolist())


def _story(slot: Slot, subgraph: CoeditGraph, tick: int) -> DenseGroup:
    pages = slot.page_keys[subgraph.pages[lead_first(slot, subgraph)]].tolist()
    edits = int(slot.page_edits[subgraph.pages].sum())
    event = report(slot, subgraph, tick, "active")
    return DenseGroup(LifeCycle(event.id, tick), event, tick, subgraph.density, pages, edits)
