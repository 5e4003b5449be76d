"""Which edits an event counts, by each method's own rules."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from wikiquake.errors import InputError
from wikiquake.methods import causal
from wikiquake.methods.coedit import Coedit
from wikiquake.methods.coedit.slot import between, counts_at, is_read
from wikiquake.methods.freire import editor_key
from wikiquake.methods.fused import Fused
from wikiquake.methods.fused.grouping.membership import Membership
from wikiquake.methods.fused.grouping.pages import FollowedPage, Trait
from wikiquake.methods.fused.grouping.stories import Stories
from wikiquake.methods.fused.model import fitted_model
from wikiquake.methods.fused.scoring.scorer import LONGEST_FOLLOWED, ScoredEdit
from wikiquake.methods.registry import Method
from wikiquake.methods.spike import Spike
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.model.edits import ARTICLE_NAMESPACE, AT
from wikiquake.model.events import Event
from wikiquake.signals.editors import IS_HUMAN
from wikiquake.signals.marks import mark, mark_singly, page_key
from wikiquake.signals.reverts import stand_in_the_end

_IS_ARTICLE = pl.col("namespace") == ARTICLE_NAMESPACE


def pages_of(event: Event) -> pl.DataFrame:
    """Each page's key in marked edits, and its position in the event."""
    rows = [(page.wiki, page.title, page.page_id) for page in event.pages]
    pages = pl.DataFrame(rows, {"wiki": pl.String, "title": pl.String, "page_id": pl.Int64}, orient="row")
    return pages.select(page=page_key(pages)).with_row_index("position")


def counted_edits(
    event: Event, method: Method, edits: pl.DataFrame, replay: Callable[[Fused], pl.DataFrame]
) -> pl.DataFrame:
    """Those of the `edits`, which are all of the event's pages', that it counts.

    `replay` gives `followed_edits` of the whole input. Raises InputError unless every page's counts are met.
    """
    edits, pages = edits.with_row_index("row"), pages_of(event)
    choices: Iterable[pl.DataFrame]
    if isinstance(method, Retrospective):
        marked = mark_singly(edits.filter(_IS_ARTICLE))
        marked = marked.filter(stand_in_the_end(marked)) if method.ignore_reverts else marked
        choices = [marked.filter(_during(event), IS_HUMAN | (not method.ignore_bots))]
    elif isinstance(method, Spike):
        marked = mark_singly(edits).filter(method.counts, _during(event))
        choices = [marked.with_columns(editor_key(method.merge_ipv6))]
    elif isinstance(method, Coedit):
        choices = _slots(event, method, mark(None, edits))
    else:
        marked = mark_singly(edits).filter(_IS_ARTICLE, IS_HUMAN, _during(event))
        # In so long a story a page may have lain dormant, and only its scores tell when.
        if (event.end - event.start).total_seconds() > LONGEST_FOLLOWED:
            marked = marked.join(replay(method), on=["page", "at", "editor"], how="semi", maintain_order="left")
        # A page counts from when it was last taken up.
        wanted = pages.with_columns(wanted=pl.Series([page.edits for page in event.pages]))
        marked = marked.join(wanted.drop("position"), on="page", maintain_order="left")
        choices = [marked.filter((pl.len() - pl.int_range(pl.len())).over("page") <= pl.col("wanted"))]
    expected = {(position, page.edits, page.editors) for position, page in enumerate(event.pages) if page.edits}
    for chosen in choices:
        tally = chosen.join(pages, on="page").group_by("position").agg(pl.len(), pl.col("editor").n_unique())
        if set(tally.rows()) == expected:
            return edits[chosen["row"]].drop("row")
    raise InputError(
        f"these edits do not give the counts of the event {event.title!r}. "
        "Give the source, and the keywords such as as_published, that `detect` was given."
    )


def _during(event: Event) -> pl.Expr:
    return pl.col("timestamp").dt.epoch("s").is_between(int(event.start.timestamp()), int(event.end.timestamp()))


def _slots(event: Event, coedit: Coedit, marked: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A sliding story shows one of its slots, and these are the ones with its number of edits, latest first."""
    read = marked.filter(is_read(coedit)).with_columns(editor_key(coedit.merge_ipv6))
    first, length = int(event.detected_at.timestamp()), coedit.slot_seconds
    last = max(first, read.filter(_during(event))["at"].to_numpy().max(initial=0) + length)
    ends = range(first, last + 1, coedit.update_seconds) if coedit.update_minutes else [first]
    at, total = read["at"].to_numpy(), sum(page.edits for page in event.pages)
    for end in reversed(ends):
        if np.ptp(at.searchsorted([end - length, end])) >= total:
            slot = between(read, end - length, end).filter(counts_at(coedit, end))
            if slot.height == slot.filter(_during(event)).height == total:
                yield slot


class _RecordingStories(Stories):
    def __init__(self, members: Membership, min_confidence: float) -> None:
        super().__init__(members, min_confidence)
        self.counted: list[tuple[int, int, int]] = []

    def _absorb(self, page: FollowedPage, edit: ScoredEdit, now: int | None = None) -> list[Trait]:
        self.counted.append((edit.page, edit.at, edit.editor))
        return super()._absorb(page, edit, now)


def followed_edits(fused: Fused, chunks: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The `page`, `at` and `editor` of each edit that `fused` takes in."""
    tracker = fused.tracker()
    state, stories = causal.State(tracker), None
    for chunk in chunks:
        if stories is None and (since := chunk.filter(_IS_ARTICLE).select(AT.min()).item()) is not None:
            stories = tracker.stories = _RecordingStories(Membership(fitted_model(), since), fused.min_confidence)
        state, _ = causal.step(state, chunk)
    causal.finish(state)
    schema = {"page": pl.UInt64, "at": pl.Int64, "editor": pl.UInt64}
    return pl.DataFrame(stories.counted if stories else [], schema, orient="row")
