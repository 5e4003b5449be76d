"""The details of stories, from their edits: the one reckoning behind both the report and the dashboard."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Event
from wikiquake.model.story_details import BIN_SECONDS, CHARTED_PAGES, LEAD_IN_SECONDS, Remark, StoryDetails
from wikiquake.signals.editors import IS_ESTABLISHED, IS_HUMAN
from wikiquake.signals.marks import mark
from wikiquake.signals.names import without_names
from wikiquake.signals.remarks import is_apparatus, remark
from wikiquake.signals.reverts import NEVER
from wikiquake.signals.words import section

_SECTIONS, _REMARKS = 5, 3
_NAME_WORDS = 3
_PUNCTUATION = ".,:;!?()\"'"


def _digest(
    comments: Sequence[dict[str, Any]], editors: set[str], user_of: Callable[[str], str]
) -> tuple[list[tuple[str, int]], list[Remark]]:
    """The `sections` and `remarks` of the comments on edits that stand, less any that names one of their editors."""

    def names_no_one(text: str) -> bool:
        words = [word.strip(_PUNCTUATION).removesuffix("'s") for word in text.split()]
        runs = (words[first : first + length] for length in range(1, _NAME_WORDS + 1) for first in range(len(words)))
        return not any(user_of(name[:1].upper() + name[1:]) in editors for name in map(" ".join, runs))

    sections = Counter(name for edit in comments if (name := section(edit["comment"])) and not is_apparatus(name))
    said: dict[str, tuple[float, Remark]] = {}
    for edit in comments:
        if edit["trusted"] and (found := remark(edit["comment"])):
            weight, text = found
            made = Remark(text=text, page=edit["position"], at=edit["second"], rev_id=edit["rev_id"])
            said.setdefault(text, (weight, made))
    telling = filter(names_no_one, sorted(said, key=lambda text: -said[text][0]))
    remarks = sorted((said[text][1] for text in islice(telling, _REMARKS)), key=lambda made: made.at)
    busiest = (item for item in sections.most_common() if names_no_one(item[0]))
    return list(islice(busiest, _SECTIONS)), remarks


def on_pages_of(events: Sequence[Event]) -> pl.Expr:
    """Whether an edit is one that `stories_from_edits` may need."""
    pages = [page for event in events for page in event.pages[:CHARTED_PAGES]]
    titles, ids = pl.Series([page.title for page in pages], dtype=pl.String), [page.page_id for page in pages]
    known = pl.col("title").is_in(titles.implode()) | pl.col("page_id").is_in(pl.Series(ids, dtype=pl.Int64).implode())
    return known & (pl.col("namespace") == ARTICLE_NAMESPACE)


def stories_from_edits(
    events: Sequence[Event], edits: pl.DataFrame, user_of: Callable[[str], str] = str
) -> list[StoryDetails]:
    """`user_of` gives the `user` under which the edits have an account's name."""
    rows = [
        (
            number,
            position,
            page.wiki,
            page.title,
            page.page_id,
            int(event.start.timestamp()),
            int(event.end.timestamp()),
        )
        for number, event in enumerate(events)
        for position, page in enumerate(event.pages[:CHARTED_PAGES])
    ]
    types = {"event": pl.Int64, "position": pl.Int64, "wiki": pl.String, "title": pl.String}
    pages = pl.DataFrame(rows, types | dict.fromkeys(("page_id", "start", "end"), pl.Int64), orient="row")
    marked = mark(None, edits.filter(on_pages_of(events))).filter(IS_HUMAN)
    second = pl.col("timestamp").dt.epoch("s")
    shown = (
        # A moved page's earlier edits go under its latest title.
        marked.with_columns(pl.last("title").over("page"))
        .join(pages, on=["wiki", "title"], maintain_order="left")
        .filter(second.is_between(pl.col("start") - LEAD_IN_SECONDS, pl.col("end")))
    )
    activity = [[list[tuple[int, int]]() for _ in event.pages[:CHARTED_PAGES]] for event in events]
    bins = shown.group_by("event", "position", bin=second // BIN_SECONDS * BIN_SECONDS).len().sort("bin")
    for number, position, start, count in bins.iter_rows():
        activity[number][position].append((start, count))
    standing = shown.filter(~pl.col("revert"), pl.col("reverted_at") == NEVER, second >= pl.col("start"))
    # Vandalism that nobody has undone yet comes from new and logged-out editors.
    comment = pl.struct(without_names(pl.col("comment")), "position", "rev_id", second=second, trusted=IS_ESTABLISHED)
    comments = dict(standing.drop_nulls("comment").group_by("event").agg(comment).iter_rows())
    editors = dict(shown.group_by("event").agg(pl.col("user").unique()).iter_rows())
    digests = (
        _digest(comments.get(number, ()), set(editors.get(number, ())), user_of) for number in range(len(events))
    )
    return [
        StoryDetails(event=event, activity=series, sections=sections, remarks=remarks)
        for event, series, (sections, remarks) in zip(events, activity, digests, strict=True)
    ]
