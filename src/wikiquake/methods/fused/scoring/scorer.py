"""Scoring each edit of the pages that stories may be following, without knowing the stories."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from wikiquake.methods.fused.model import Logistic
from wikiquake.methods.fused.scoring.context import HOUR, WINDOW
from wikiquake.methods.fused.scoring.features import IS_CROWDED
from wikiquake.methods.fused.scoring.notices import Notice, notices_between
from wikiquake.methods.fused.scoring.observer import Observer
from wikiquake.model.edits import ARTICLE_NAMESPACE

# Below this a page can neither found a story nor join one.
FOLLOWING_CONFIDENCE = 0.05
# A page's edits are scored for this long after it was last warm.
LONGEST_FOLLOWED = 14 * 24 * HOUR
# A score looks at a page's window, at its editors' windows, and at the windows of their other pages.
MEMORY = LONGEST_FOLLOWED + 3 * WINDOW + HOUR
# The labelled captures have hardly a topic with over 8 editors in other languages, so this slope is set by hand.
_WORLDWIDE = 2 * (pl.col("elsewhere") / 8).clip(1).log()
_IS_WARM = pl.all_horizontal(
    pl.col("row").is_not_null(),
    IS_CROWDED,
    ~pl.col("revert"),
    pl.col("devoted") > 0,
    pl.col("log_odds") >= math.log(FOLLOWING_CONFIDENCE / (1 - FOLLOWING_CONFIDENCE)),
)


class ScoredEdit(NamedTuple):
    """One edit, and the counts on its page's window at that moment."""

    page: int
    at: int
    made_at: int
    wiki: str
    title: str
    page_id: int | None
    item: str | None
    rev_id: int | None
    editor: int
    person: bool
    new: bool | None
    comment: str | None
    links: list[str] | None
    page_links: list[str] | None
    page_languages: list[str] | None
    revert: bool
    reverted_at: int
    focus: float
    is_list: bool
    window_start: int
    window_edits: int
    window_reverts: int
    unreverted_editors: int
    hour_editors: int
    half_day_editors: int
    focused: float
    devoted: int
    elsewhere: int
    # The wiki's first visits to articles, an hour.
    wiki_rate: float
    log_odds: float
    warm: bool
    established: bool
    chore: bool
    dated: bool
    has_text: bool
    # Editors are seen on one page each, as in the histories of chosen pages.
    few_pages: bool
    # For a row that is no edit, the number of its notice.
    notice: int | None


_COLUMNS = [name for name in ScoredEdit._fields if name != "window_start"]


@dataclass(frozen=True)
class ScoredEdits:
    """Edits page by page; `row` orders the new ones. `since` is the time of the input's first article edit."""

    since: int | None
    edits: pl.DataFrame | None = None
    notices: Sequence[Notice] = ()

    def of_interest(self, followed: Collection[int]) -> tuple[list[ScoredEdit], list[int]]:
        """The edits of pages that are or will be followed, and the new ones' positions in order of arrival."""
        if self.edits is None:
            return [], []
        pages = pl.concat([self.edits["page"].filter(self.edits["warm"]), pl.Series(list(followed), dtype=pl.UInt64)])
        edits = self.edits.filter(pl.col("page").is_in(pages.implode())).with_columns(
            window_start=pl.int_range(pl.len()) + 1 - pl.col("window_rows")
        )
        arrivals = edits["row"].arg_sort(nulls_last=True).head(edits["row"].count())
        columns = (edits[name].to_list() for name in ScoredEdit._fields)
        return list(map(ScoredEdit._make, zip(*columns, strict=True))), arrivals.to_list()


class PageScorer:
    _model: Logistic
    _observer: Observer
    # Each page that was warm recently enough to be followed still, and when.
    _warm: pl.DataFrame
    _now: int | None
    _first_at: int | None

    def __init__(self, model: Logistic) -> None:
        self._model = model
        self._observer = Observer()
        self._warm = pl.DataFrame(schema={"page": pl.UInt64, "at": pl.Int64})
        self._now = self._first_at = None

    def score(self, recent: pl.DataFrame, first_new: int, now: int) -> ScoredEdits:
        if self._first_at is None:
            self._first_at = next(iter(recent["at"].filter(recent["namespace"] == ARTICLE_NAMESPACE).head(1)), None)
        before, self._now = self._now, now
        noticed, notices = notices_between(recent, first_new, before, now)
        evidence = self._observer.observe(recent, first_new, self._warm["page"], noticed)
        if evidence is None:
            return ScoredEdits(self._first_at)
        edits = evidence.edits.with_columns(
            log_odds=pl.Series(self._model.log_odds(evidence.features)) + _WORLDWIDE,
            made_at=pl.col("timestamp").dt.epoch("s"),
        ).with_columns(warm=_IS_WARM | pl.col("notice").is_not_null())
        if edits["warm"].any():
            warm = pl.concat([self._warm, edits.select("page", "at").filter(edits["warm"])]).group_by("page").max()
            self._warm = warm if before is None else warm.filter(pl.col("at") >= before - LONGEST_FOLLOWED)
        edits = edits.select("row", "window_rows", "page_description", "page_categories", *_COLUMNS)
        edits = edits.filter(pl.col("page").is_in(self._warm["page"].implode()))
        return ScoredEdits(self._first_at, edits, notices)
