"""Spike detection (Freire et al. 2016): a page is an event when several editors edit it in quick succession."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints, group_order, group_starts, mix, previous_equal
from wikiquake._support.phrases import counted
from wikiquake.errors import InputError
from wikiquake.methods.causal import Tracker
from wikiquake.methods.freire import editor_key, is_article_edit
from wikiquake.methods.parameters import fill_defaults, require_at_least
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Event, Page, Status, event_id, moment
from wikiquake.model.wikis import page_url

METHOD = "spike"


@dataclass(frozen=True, kw_only=True)
class Spike:
    """The parameters of `spike`, with the paper's values. None takes the corrected or the published default."""

    as_published: bool = False
    min_edits: int = 5
    min_editors: int = 5
    max_gap_minutes: float = 30
    longer_than_bytes: int = 140
    # The paper's `rev_len` is the page's size after the edit; "change" reads it as the bytes added or removed.
    length_of: Literal["page", "change"] = "page"
    ignore_minor: bool = True
    ignore_bots: bool | None = None
    merge_ipv6: bool | None = None

    def __post_init__(self) -> None:
        fill_defaults(self, self.as_published, ignore_bots=(False, True), merge_ipv6=(False, True))
        require_at_least(self, whole=True, min_edits=1, min_editors=1, longer_than_bytes=0)
        require_at_least(self, whole=False, max_gap_minutes=0)
        if self.length_of not in ("page", "change"):
            raise InputError(f"length_of must be 'page' or 'change', not {self.length_of!r}")

    def tracker(self) -> Tracker:
        return SpikeTracker(self)

    @property
    def counts(self) -> pl.Expr:
        """Whether a marked edit counts."""
        length = pl.col("size") if self.length_of == "page" else pl.col("delta").abs()
        counts = is_article_edit(self.ignore_bots) & (length > self.longer_than_bytes).fill_null(True)
        if self.ignore_minor:
            counts &= ~pl.col("minor").fill_null(False)
        return counts

    @property
    def max_gap_seconds(self) -> int:
        return round(self.max_gap_minutes * 60)


@dataclass(slots=True)
class Run:
    """A page's counted edits, each close to the one before. `start` and `end` are when they were made."""

    wiki: str
    title: str
    start: int
    end: int
    last_known_at: int
    page_id: int | None
    item: str | None = None
    edits: int = 0
    editors: set[int] = field(default_factory=set)
    # The event's id and `detected_at`, once the run is a spike.
    report: tuple[str, int] | None = None


@dataclass
class SpikeTracker:
    spike: Spike
    # The open run of each page, longest idle first.
    runs: OrderedDict[int, Run] = field(default_factory=OrderedDict)
    lookback: int = 0
    memory: int = 0

    def observe(self, recent: pl.DataFrame, first_new: int, now: int) -> pl.DataFrame:
        """The new edits that count."""
        spike = self.spike
        made_at = pl.col("timestamp").dt.epoch("s")
        columns = ("page", editor_key(spike.merge_ipv6), "at", made_at, "wiki", "title", "page_id", "item")
        return recent.slice(first_new).lazy().filter(spike.counts).select(columns).collect(engine="in-memory")

    def advance(self, observed: pl.DataFrame, now: int) -> list[Event]:
        candidates = observed[self._promising_rows(observed, now)].rows() if observed.height else []
        changes, grown = [], {}
        for page, editor, at, made_at, wiki, title, page_id, item in candidates:
            changes += self._end_runs(at - 1)
            run = self.runs.get(page) or self.runs.setdefault(page, Run(wiki, title, made_at, made_at, at, page_id))
            self.runs.move_to_end(page)
            run.title, run.item, run.last_known_at = title, item or run.item, at
            run.start, run.end = min(run.start, made_at), max(run.end, made_at)
            run.edits += 1
            run.editors.add(editor)
            if run.edits >= self.spike.min_edits and len(run.editors) >= self.spike.min_editors:
                run.report = run.report or (event_id(METHOD, wiki, title, at), at)
                grown[page] = run
        changes += self._end_runs(now)
        running = (run for page, run in grown.items() if self.runs.get(page) is run)
        return changes + [self._event(run, *run.report, "active") for run in running if run.report]

    def finish(self, observed: pl.DataFrame, now: int) -> list[Event]:
        return []

    def forget(self, page: SuppressedPage, edits: pl.DataFrame) -> None:
        for key, run in list(self.runs.items()):
            if title := page.title_of(run.wiki, run.title, run.page_id):
                run.title = title
            else:
                del self.runs[key]

    def _promising_rows(self, edits: pl.DataFrame, now: int) -> Ints:
        """The rows of the runs that have enough editors or may extend beyond these edits, which are few."""
        gap = self.spike.max_gap_seconds
        pages, known_at = edits["page"].to_numpy(), edits["at"].to_numpy()
        order = group_order(pages)
        at = known_at[order]
        starts = group_starts(pages[order]) | (np.diff(at, prepend=at[0]) > gap)
        runs = np.cumsum(starts) - 1
        new_editor = previous_equal(mix(runs.view(np.uint64), edits["editor"].to_numpy()[order])) < 0
        promising = np.bincount(runs[new_editor]) >= self.spike.min_editors
        promising[runs[(at - gap < known_at[0]) | (at + gap > now)]] = True
        return np.sort(order[promising[runs]])

    def _end_runs(self, now: int) -> list[Event]:
        """Forget the runs that no edit after `now` can extend, and return those that were spikes."""
        ended, idle_since = [], now - self.spike.max_gap_seconds
        while self.runs and next(iter(self.runs.values())).last_known_at <= idle_since:
            _, run = self.runs.popitem(last=False)
            if run.report:
                ended.append(self._event(run, *run.report, "ended"))
        return ended

    def _event(self, run: Run, id_: str, detected_at: int, status: Status) -> Event:
        editors = len(run.editors)
        page = Page(
            wiki=run.wiki,
            title=run.title,
            url=page_url(run.wiki, run.title),
            page_id=run.page_id,
            item=run.item,
            edits=run.edits,
            editors=editors,
        )
        span = counted(max(1, round((run.end - run.start) / 60)), "minute")
        return Event(
            id=id_,
            method=METHOD,
            title=run.title,
            score=float(editors),
            status=status,
            start=moment(run.start),
            end=moment(run.end),
            detected_at=moment(detected_at),
            pages=(page,),
            evidence=(f"{counted(editors, 'editor')} made {counted(run.edits, 'edit')} in {span}",),
        )
