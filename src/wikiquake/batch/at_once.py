"""A method on edits that are all in memory."""

from dataclasses import replace
from functools import partial

import polars as pl

from wikiquake._support.progress import Progress
from wikiquake.batch import Found, descriptions
from wikiquake.batch.survey import Preparation, Survey
from wikiquake.knowledge import Knowledge
from wikiquake.knowledge.page_facts import link_facts
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import Method
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.model.history import History
from wikiquake.model.page_facts import PAGE_KEY, page_facts
from wikiquake.signals.links import redirects_in
from wikiquake.signals.story_details import stories_from_edits
from wikiquake.sources import LoadedEdits
from wikiquake.sources.selection import Scope, Tally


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
    unselected = loaded.edits
    loaded, tally = selection.of(loaded)
    progress("Detecting", 0, None)
    if isinstance(method, Retrospective):
        events, facts = method.detect(_history(loaded, knowledge), knowledge), page_facts()
    else:
        is_fused = isinstance(method, Fused)
        preparation = Preparation(selection, loaded.redirects, knowledge if is_fused else None, sparing, is_fused)
        survey = preparation.survey([unselected]) if preparation.needs_survey else Survey()
        tallies: list[Tally] = []
        events, facts = descriptions.run(method.tracker(), preparation.chunks(unselected, survey, tallies))
        tally = replace(tally, columns=tallies[0].columns)
    return Found(events, loaded.inputs, tally, partial(stories_from_edits, edits=loaded.edits), facts)


def _history(loaded: LoadedEdits, knowledge: Knowledge | None) -> History:
    """A retrospective method follows redirects itself, in its other tables too."""
    redirects = loaded.redirects
    if knowledge:
        found = redirects_in(link_facts(loaded.edits, redirects, knowledge))
        redirects = pl.concat([found.join(redirects, on=PAGE_KEY, how="anti"), redirects])
    return History(loaded.edits, loaded.page_days, redirects)
