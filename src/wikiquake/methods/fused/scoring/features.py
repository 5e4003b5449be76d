"""The evidence on each crowded page, as it stood at each of the page's edits."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from wikiquake._support.arrays import Floats, Ints, Mask, group_order, group_starts, mix
from wikiquake.methods.fused.scoring.context import CROWD, HOUR, WINDOW
from wikiquake.methods.fused.scoring.traffic import WikiTraffic
from wikiquake.signals.windows import Timeline
from wikiquake.wikitext.cues import list_pattern, pattern, phrase_pattern

# Fractions are summed as whole thousandths, so that no total depends on where a chunk began.
_UNIT = 1000
BUSY_PAGES = 10
_SMALL_BYTES = 10
_TOOL_LINK = r"\[\[:?[^\]|:]+:[^ ]"
# A page with two editors counts when this many more edit it in other languages.
_CROWD_ELSEWHERE = 4

# In a whole wiki, or a sample of one, a fifth or more of the editors go on to a second article.
_MIN_ROAMING_SHARE = 0.12

IS_CROWDED = (pl.col("crowd") >= CROWD) | ((pl.col("crowd") == CROWD - 1) & (pl.col("elsewhere") >= _CROWD_ELSEWHERE))
FOCUS = (1 + pl.col("other_pages")).pow(-0.5)
"""An editor's weight: 1 for someone who edits this page alone, falling with each other page."""


@dataclass(frozen=True)
class Evidence:
    """Edits page by page in order of time, with the counts and the model's features at each."""

    edits: pl.DataFrame
    features: dict[str, Floats]


def gather_evidence(edits: pl.DataFrame, traffic: WikiTraffic) -> Evidence:
    """`edits` are the edits of some articles, with their context and the window before them."""
    pages = Timeline(edits["page"].to_numpy(), edits["at"].to_numpy())
    edits = edits[pages.order]
    sums = _WindowSums(edits, pages)
    wiki = traffic.measure(edits)
    cues = _read_cues(edits)

    def column(name: str) -> Floats:
        return edits[name].to_numpy()

    def editors_whose_other_pages_are(kind: str) -> Floats:
        return np.log1p(sums.over_editors(column(kind) / (column("other_pages") + 1)))

    def editors_who(cue: str) -> Floats:
        return np.log1p(sums.editors_with(cues[cue].to_numpy()))

    unreverted_editors, hour_editors, half_day_editors = (
        sums.editors_until(pages.at + span) for span in (WINDOW, HOUR, 12 * HOUR)
    )
    count, reverts = np.maximum(sums.over_edits(sums.everything), 1), sums.over_edits(edits["revert"].to_numpy())
    crowd = np.maximum(column("crowd"), 1, dtype=np.float64)
    busy_at = edits["busy_at"].to_numpy()
    focus = sums.over_editors(cues["focus"].to_numpy())
    features = {
        "editors": np.log(crowd),
        "focused_editors": np.log1p(focus),
        "editors_this_hour": np.log1p(hour_editors),
        "major_editors": editors_who("major"),
        "editors_in_other_languages": np.log1p(column("elsewhere"), dtype=np.float64),
        "busy_editors": (unreverted_editors - sums.editors_until(busy_at)) / (unreverted_editors + 1),
        "edits_per_editor": np.log(count / crowd),
        "reverts": reverts / count,
        "small_changes": sums.over_standing(cues["small"].to_numpy()) / (sums.over_standing(sums.everything) + 1),
        "editors_of_dated_pages": editors_whose_other_pages_are("other_dated"),
        "editors_of_happenings": editors_whose_other_pages_are("other_happenings"),
        "editors_of_crowded_pages": editors_whose_other_pages_are("other_crowded"),
        "current_year_in_title": column("dated"),
        "other_year_in_title": (cues["year"] & ~edits["dated"]).to_numpy(),
        "happening_in_title": column("happening"),
        "list": cues["list"].to_numpy(),
        "section_edits": editors_who("section"),
        "news_sections": editors_who("news_section"),
        "news_comments": editors_who("news_comment"),
        "death_comments": editors_who("death"),
        "chores": sums.over_edits(cues["chore"].to_numpy()) / count,
        "tool_editors": editors_who("tool"),
        # Until a wiki has shown its own rate, a typical one stands in.
        "crowding": np.log((wiki["shared_visits"].to_numpy() + 10) / (wiki["visits"].to_numpy() + 100) * 10),
    }
    counts = {
        "unreverted_editors": unreverted_editors,
        "hour_editors": hour_editors,
        "half_day_editors": half_day_editors,
        "focused": focus,
        "devoted": sums.editors_until(np.where(cues["chore"].to_numpy(), pages.at, busy_at)),
        "window_reverts": reverts,
        "window_edits": count,
        "window_rows": sums.over_edits(np.ones(edits.height, dtype=np.bool_)),
    }
    edits = edits.with_columns(
        cues["focus"],
        cues["list"].alias("is_list"),
        cues["chore"],
        (wiki["visits"] * HOUR / WINDOW).alias("wiki_rate"),
        (wiki["second_visits"] < _MIN_ROAMING_SHARE * (wiki["first_visits"] + 1)).alias("few_pages"),
        *(pl.Series(*pair) for pair in counts.items()),
    )
    return Evidence(edits, features)


def _read_cues(edits: pl.DataFrame) -> pl.DataFrame:
    cues = {
        "chore": pl.col("says_chore") | (pl.col("tool") & ~pl.col("revert")),
        "major": ~pl.col("minor").fill_null(False),
        "small": pl.col("delta").abs() < _SMALL_BYTES,
        "year": pl.col("title").str.contains(r"(?:^|[^0-9])(?:1[5-9]|20)[0-9]{2}(?:$|[^0-9])"),
        "list": pl.col("title").str.contains(list_pattern()),
    }
    worded = _read_comments(edits.select(pl.col("comment").unique()))
    edits = edits.select("comment", "title", "revert", "minor", "delta", "other_pages")
    edits = edits.join(worded, on="comment", how="left", maintain_order="left")
    return edits.with_columns(focus=FOCUS, **cues).with_columns(pl.col(pl.Boolean).fill_null(False))


def _read_comments(comments: pl.DataFrame) -> pl.DataFrame:
    comment = pl.col("comment")
    heading, words = comment.str.extract(r"/\* ?([^*]+?) ?\*/"), comment.str.replace(r"/\*[^*]*\*/ *", "")
    # Word boundaries are slow on text that is not ASCII, so the exact pattern sees only what passes without them.
    loose = re.sub(r"(?<!\\)\\b", "", pattern("reports_death"))
    hints = pl.when(words.str.contains(loose)).then(words)
    return comments.with_columns(
        section=comment.str.contains("/*", literal=True),
        news_section=comment.str.contains(r"/\*[^*]*" + phrase_pattern("news_section") + r"[^*]*\*/"),
        news_comment=comment.str.contains(r"(?:^|\*/)[^*]*" + phrase_pattern("news_comment") + r"[^*]*$"),
        says_chore=comment.str.contains(phrase_pattern("chore")),
        death=heading.str.contains(pattern("death_section")) | hints.str.contains(pattern("reports_death")),
        tool=comment.str.contains(_TOOL_LINK),
    )


class _WindowSums:
    """Sums over a page's window at each of its edits.

    An edit *stands* while it is in the window, is no revert and has not been reverted. An editor is *unreverted*
    while their latest edit stands.
    """

    def __init__(self, edits: pl.DataFrame, pages: Timeline) -> None:
        self._pages = pages
        # A notice has a row so that it gets the counts of its moment, but it is no edit.
        self.everything: Mask = edits["notice"].is_null().to_numpy()
        self._expiry = pages.reaching(pages.at + WINDOW)
        undone = self._from(edits["reverted_at"].to_numpy())
        self._standing = np.where(
            edits["revert"].to_numpy() | ~self.everything, pages.positions, np.minimum(undone, self._expiry)
        )
        visits = mix(edits["page"].to_numpy(), edits["editor"].to_numpy())
        self._by_visit = group_order(visits)
        self._visit = np.cumsum(group_starts(visits[self._by_visit]))
        self._counted_until = self._until_replaced(self.everything)

    def _until_replaced(self, chosen: Mask) -> Ints:
        """When each chosen edit stops standing, or its editor's next chosen edit takes its place."""
        kept = chosen[self._by_visit]
        rows, visit = self._by_visit[kept], self._visit[kept]
        replaced = visit[:-1] == visit[1:]
        ends = self._standing.copy()
        ends[rows[:-1][replaced]] = np.minimum(ends[rows[:-1][replaced]], rows[1:][replaced])
        return ends

    def over_edits(self, chosen: Mask) -> Ints:
        return self._pages.count(chosen, self._expiry)

    def over_standing(self, chosen: Mask) -> Ints:
        return self._pages.count(chosen, self._standing)

    def over_editors(self, values: Floats) -> Floats:
        return self._pages.total(np.rint(values * _UNIT), self._counted_until) / _UNIT

    def editors_until(self, times: Ints) -> Ints:
        return self._pages.count(self.everything, np.minimum(self._counted_until, self._from(times)))

    def _from(self, times: Ints) -> Ints:
        """The first position, from each edit's own, at which a time has come."""
        return np.maximum(self._pages.reaching(times), self._pages.positions)

    def editors_with(self, chosen: Mask) -> Ints:
        return self._pages.count(chosen, self._until_replaced(chosen))
