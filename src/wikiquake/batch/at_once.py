"""A method on edits that are all in memory."""

from dataclasses import replace
from functools import partial

from wikiquake._support.progress import Progress
from wikiquake.batch import Found
from wikiquake.knowledge import Knowledge
from wikiquake.knowledge.enrichment import known_redirects, with_items
from wikiquake.methods import causal
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import Method
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.model.history import History
from wikiquake.signals.links import with_links_resolved
from wikiquake.signals.story_details import stories_from_edits
from wikiquake.sources import LoadedEdits
from wikiquake.sources.selection import Scope
from wikiquake.sources.slices import SLICE_ROWS


def find_at_once(
    method: Method,
    loaded: LoadedEdits,
    selection: Scope,
    knowledge: Knowledge | None,
    progress: Progress,
    *,
    sparing: bool,
) -> Found:
    """A `sparing` run asks the knowledge as little as it can."""
    loaded, tally = selection.of(loaded)
    history = History(loaded.edits, loaded.page_days, loaded.redirects)
    if knowledge and isinstance(method, Fused) and tally.has_several_wikis:
        history = replace(history, edits=with_items(history.edits, knowledge, sparing=sparing))
        tally = tally.with_columns_of(history.edits)
    if knowledge and not sparing:
        history = replace(history, redirects=known_redirects(history, knowledge))
    progress("Detecting", 0, None)
    if isinstance(method, Retrospective):
        events = method.detect(history, knowledge)
    else:
        chunks = with_links_resolved(history).iter_slices(SLICE_ROWS)
        events = causal.run(method.tracker(), (chunk.rechunk() for chunk in chunks))
    return Found(events, loaded.inputs, tally, partial(stories_from_edits, edits=history.edits))
