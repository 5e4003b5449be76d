"""Scoring each edit of the pages that stories may be following, without knowing the stories."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from wikiquake.methods.fused.context import HOUR, WINDOW
from wikiquake.methods.fused.features import IS_CROWDED
from wikiquake.methods.fused.model import Logistic
from wikiquake.methods.fused.observer import Observer
from wikiquake.methods.fused.pages import Sighting
from wikiquake.methods.fused.stories import LONGEST_FOLLOWED

# Below this a page can neither found a story nor join one.
FOLLOWING_CONFIDENCE = 0.3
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
_COLUMNS = [name for name in Sighting._fields if name != "window_start"]


@dataclass(frozen=True)
class Sightings:
    """Edits page by page; `row` orders the new ones. `since` is the time of the oldest edit in view."""

    since: int | None
    edits: pl.DataFrame | None = None

    def of_interest(self, followed: Collection[int]) -> tuple[list[Sighting], list[int]]:
        """The edits of pages that are or will be followed, and the new ones' positions in order of arrival."""
        if self.edits is None:
            return [], []
        pages = pl.concat([self.edits["page"].filter(self.edits["warm"]), pl.Series(list(followed), dtype=pl.UInt64)])
        edits = self.edits.filter(pl.col("page").is_in(pages.implode())).with_columns(
            window_start=pl.int_range(pl.len()) + 1 - pl.col("window_edits")
        )
        arrivals = edits["row"].arg_sort(nulls_last=True).head(edits["row"].count())
        columns = (edits[name].to_list() for name in Sighting._fields)
        return list(map(Sighting._make, zip(*columns, strict=True))), arrivals.to_list()


class Scout:
    _model: Logistic
    _observer: Observer
    # Each page that was warm recently enough to be followed still, and when.
    _warm: pl.DataFrame

    def __init__(self, model: Logistic) -> None:
        self._model = model
        self._observer = Observer()
        self._warm = pl.DataFrame(schema={"page": pl.UInt64, "at": pl.Int64})

    def sight(self, recent: pl.DataFrame, first_new: int) -> Sightings:
        since = recent["at"][0] if recent.height else None
        evidence = self._observer.observe(recent, first_new, self._warm["page"])
        if evidence is None:
            return Sightings(since)
        edits = evidence.edits.with_columns(
            log_odds=pl.Series(self._model.log_odds(evidence.features)) + _WORLDWIDE,
            made_at=pl.col("timestamp").dt.epoch("s"),
        ).with_columns(warm=_IS_WARM)
        if edits["warm"].any():
            warm = pl.concat([self._warm, edits.select("page", "at").filter(edits["warm"])]).group_by("page").max()
            self._warm = warm.filter(pl.col("at") >= recent["at"][first_new] - LONGEST_FOLLOWED)
        return Sightings(
            since, edits.select("row", *_COLUMNS).filter(pl.col("page").is_in(self._warm["page"].implode()))
        )
