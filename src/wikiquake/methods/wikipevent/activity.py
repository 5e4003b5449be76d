"""One wiki's period as the paper models it: pages, days, and what each day's edits added."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.history import History
from wikiquake.signals.editors import IS_HUMAN
from wikiquake.signals.links import follow_redirects, lasting_redirects
from wikiquake.signals.marks import mark_singly
from wikiquake.signals.reverts import stand_in_the_end

Content = Literal["links", "words"]
COLUMNS = {"links": ("links", "links_touched"), "words": ("words",)}


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which edits count, and which reading of their content."""

    content: Content
    # The paper's edit: a day's net difference, with the links that it "added or updated".
    net_of_day: bool
    ignore_reverts: bool
    ignore_bots: bool
    resolve_redirects: bool
    # Only the content of pages with more edits is read. The others still count in the daily totals.
    over_edits: int = 0


@dataclass(frozen=True)
class Activity:
    """Pages are numbered in order of title, and days from 0."""

    wiki: str
    first_day: datetime
    # page, title, page_id, item, edits (all of them, counted or not)
    pages: pl.DataFrame
    # page, day, editor: one row for each edit that counts
    edits: pl.DataFrame
    # For words: page, day, words (a list). For links, each once a day: page, day, token (a title), target (its
    # number, if it was edited), editor (the first, if known).
    added: pl.DataFrame
    daily_edits: Ints


def summarise(history: History, wiki: str, selection: Selection) -> Activity:
    # The lists are most of the table, so they stay behind until it is known which rows need theirs.
    edits = history.edits.lazy().drop(*COLUMNS["links"], *COLUMNS["words"]).with_row_index("row")
    marked = mark_singly(edits.filter(wiki=wiki, namespace=ARTICLE_NAMESPACE).collect())
    counts = IS_HUMAN | (not selection.ignore_bots)
    if selection.ignore_reverts:
        counts &= stand_in_the_end(marked)
    first_day, days = _span(marked)
    day = (pl.col("timestamp") - first_day).dt.total_days().cast(pl.Int32)
    marked = marked.select("row", "title", "page_id", "item", "editor", key="page", day=day, counts=counts)
    latest = (pl.col(name).last(ignore_nulls=True) for name in ("title", "page_id", "item"))
    pages = marked.group_by("key").agg(*latest, edits=pl.len()).sort("title", "page_id").with_row_index("page")
    marked = marked.join(pages.select("key", "page"), on="key", maintain_order="left")
    # A link may use any title that the page had.
    titles = marked.select("title", "page").unique("title", keep="last")

    counted = marked.select("row", "page", "day", "editor").filter(marked["counts"])
    page_days = history.page_days.filter(wiki=wiki)
    if selection.net_of_day and page_days.height and counted.height == marked.height:
        day = (pl.col("day") - first_day.date()).dt.total_days().cast(pl.Int32)
        page_days = page_days.with_columns(day, editor=pl.lit(None, pl.UInt64))
        changes = page_days.filter(pl.col("day").is_between(0, days - 1)).join(titles, on="title")
    else:
        changes = counted.hstack(history.edits.select(COLUMNS[selection.content])[counted["row"]])
    if selection.over_edits:
        is_busy = pl.col("page").is_in(pages.filter(pl.col("edits") > selection.over_edits)["page"].implode())
        changes = changes.filter(is_busy)
        history = replace(history, edits=history.edits[marked.filter(is_busy)["row"]])
    if selection.content == "links":
        changes = _links(changes.with_columns(wiki=pl.lit(wiki)), titles, lasting_redirects(history), selection)
    daily_edits = np.bincount(counted["day"].to_numpy(), minlength=days)
    return Activity(wiki, first_day, pages.drop("key"), counted.drop("row"), changes, daily_edits)


def _span(edits: pl.DataFrame) -> tuple[datetime, int]:
    """The first midnight and the number of days."""
    first, last = edits.select(pl.col("timestamp").min(), last=pl.col("timestamp").max()).row(0)
    first_day = first.replace(hour=0, minute=0, second=0, microsecond=0)
    return first_day, (last - first_day) // timedelta(days=1) + 1


def _links(changes: pl.DataFrame, titles: pl.DataFrame, redirects: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    preferred = ("links_touched", "links") if selection.net_of_day else ("links", "links_touched")
    links = (
        changes.select("wiki", "page", "day", "editor", link=pl.coalesce(preferred)).explode("link").drop_nulls("link")
    )
    if selection.resolve_redirects:
        links = follow_redirects(links, redirects)
    links = links.group_by("page", "day", token="link").agg(pl.first("editor"))
    links = links.join(titles.rename({"title": "token", "page": "target"}), on="token", how="left")
    return links.filter(pl.col("target").ne_missing(pl.col("page")))
