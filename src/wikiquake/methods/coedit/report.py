"""A dense subgraph, told as an event."""

import numpy as np

from wikiquake._support.arrays import Ints
from wikiquake._support.phrases import counted
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.coedit.slot import Slot
from wikiquake.model.events import Edge, Event, Page, Status, event_id, moment
from wikiquake.model.wikis import page_url

METHOD = "coedit"
# A sweep of 5,000 pages has 12 million edges, so only those among the leading pages are listed.
MAX_PAGES_WITH_EDGES = 30
_DECIMALS = 6


def lead_first(slot: Slot, subgraph: CoeditGraph) -> Ints:
    """The lead page has the most attention from its editors; then the most edits and the earliest edit decide."""
    attention = slot.page_attention[subgraph.pages].round(_DECIMALS)
    return np.lexsort((-slot.page_edits[subgraph.pages], -attention))


def report(slot: Slot, subgraph: CoeditGraph, slot_end: int, status: Status) -> Event:
    order = lead_first(slot, subgraph)
    pages = _pages(slot, subgraph.pages[order])
    return Event(
        id=event_id(METHOD, pages[0].wiki, pages[0].title, slot_end),
        method=METHOD,
        title=pages[0].title,
        score=round(subgraph.density, _DECIMALS),
        status=status,
        start=moment(int(slot.page_start[subgraph.pages].min())),
        end=moment(int(slot.page_end[subgraph.pages].max())),
        detected_at=moment(slot_end),
        pages=pages,
        edges=_edges(subgraph, order[:MAX_PAGES_WITH_EDGES]),
        evidence=_evidence(subgraph, pages[0]),
    )


def _pages(slot: Slot, numbers: Ints) -> tuple[Page, ...]:
    latest = slot.edits[slot.page_last_row[numbers]]
    names = (latest[column].to_list() for column in ("wiki", "title", "page_id", "item"))
    rows = zip(*names, slot.page_edits[numbers].tolist(), slot.page_editors[numbers].tolist(), strict=True)
    return tuple(
        Page(wiki=wiki, title=title, url=page_url(wiki, title), page_id=id_, item=item, edits=edits, editors=editors)
        for wiki, title, id_, item, edits, editors in rows
    )


def _edges(subgraph: CoeditGraph, positions: Ints) -> tuple[Edge, ...]:
    weights = np.triu(subgraph.weights_among(positions), 1)
    sources, targets = weights.nonzero()
    rows = zip(sources.tolist(), targets.tolist(), weights[sources, targets].round(_DECIMALS).tolist(), strict=True)
    return tuple(Edge(source, target, METHOD, weight) for source, target, weight in rows)


def _evidence(subgraph: CoeditGraph, lead: Page) -> tuple[str, ...]:
    pages, widest = len(subgraph), int(np.bincount(subgraph.entry_editor).max())
    joining = counted(len(subgraph.editors), "editor")
    if pages == 2 or len(subgraph.editors) == 1:
        shared = f"{joining} edited {'both' if pages == 2 else f'all {pages:,}'} pages"
    else:
        shared = f"{joining} edited two or more of these {pages:,} pages, the busiest {widest:,} of them"
    return f"{counted(lead.editors, 'editor')} made {counted(lead.edits, 'edit')} to the lead page", shared
