"""One wiki's period as the paper models it: pages, days, and what each day's edits added."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl

from wikiquake.arrays import Ints
from wikiquake.history import History
from wikiquake.signals.editors import IS_HUMAN
from wikiquake.signals.links import follow_redirects
from wikiquake.signals.marks import mark
from wikiquake.signals.reverts import NEVER

Content = Literal["links", "words"]


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which edits count, and which reading of their content."""

    content: Content
    # The paper's edit: a day's net difference, with the links that it "added or updated".
    net_of_day: bool
    ignore_reverts: bool
    ignore_bots: bool
    resolve_redirects: bool


@dataclass(frozen=True)
class Activity:
    """Pages are numbered in order of title, and days from 0."""

    wiki: str
    first_day: datetime
    # page, title, page_id, item, edits (all of them, counted or not)
    pages: pl.DataFrame
    # page, day, editor: one row for each edit that counts
    edits: pl.DataFrame
    # page, day, token (a title), target (its number, if it was edited), editor (the first, if known): each once
    links: pl.DataFrame
    # page, day, words (a list)
    words: pl.DataFrame
    daily_edits: Ints


def summarise(history: History, selection: Selection) -> Activity:
    """`history` holds one wiki's articles."""
    edits = mark(None, history.edits, hash_window=NEVER)
    first_day, days = _span(edits)
    edits = edits.with_columns(day=(pl.col("timestamp") - first_day).dt.total_days().cast(pl.Int32), key="page")
    latest = (pl.col(name).drop_nulls().last() for name in ("title", "page_id", "item"))
    pages = edits.group_by("key").agg(*latest, edits=pl.len()).sort("title", "page_id").with_row_index("page")
    edits = edits.drop("page").join(pages.select("key", "page"), on="key", maintain_order="left")
    # A link may use any title that the page had.
    titles = edits.select("title", "page").unique("title", keep="last")

    counted = edits.filter(_counts(selection))
    if selection.net_of_day and history.page_days.height and counted.height == edits.height:
        day = (pl.col("day") - first_day.date()).dt.total_days().cast(pl.Int32)
        changes = (
            history.page_days.with_columns(day, editor=pl.lit(None, pl.UInt64))
            .filter(pl.col("day").is_between(0, days - 1))
            .join(titles, on="title")
        )
    else:
        changes = counted
    links = _links(changes if selection.content == "links" else changes.clear(), titles, history.redirects, selection)
    words = changes.select("page", "day", "words")
    daily_edits = np.bincount(counted["day"].to_numpy(), minlength=days)
    return Activity(
        edits["wiki"][0],
        first_day,
        pages.drop("key"),
        counted.select("page", "day", "editor"),
        links,
        words,
        daily_edits,
    )


def _span(edits: pl.DataFrame) -> tuple[datetime, int]:
    """The first midnight and the number of days."""
    first, last = edits.select(pl.col("timestamp").min(), last=pl.col("timestamp").max()).row(0)
    first_day = first.replace(hour=0, minute=0, second=0, microsecond=0)
    return first_day, (last - first_day) // timedelta(days=1) + 1


def _counts(selection: Selection) -> pl.Expr:
    stands = ~pl.col("revert") & (pl.col("reverted_at") == NEVER)
    return (stands | (not selection.ignore_reverts)) & (IS_HUMAN | (not selection.ignore_bots))


def _links(changes: pl.DataFrame, titles: pl.DataFrame, redirects: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    preferred = ("links_touched", "links") if selection.net_of_day else ("links", "links_touched")
    links = changes.select("wiki", "page", "day", "editor", link=pl.coalesce(preferred)).explode("link").drop_nulls()
    if selection.resolve_redirects:
        links = follow_redirects(links, redirects)
    links = links.group_by("page", "day", token="link").agg(pl.first("editor"))
    links = links.join(titles.rename({"title": "token", "page": "target"}), on="token", how="left")
    return links.filter(pl.col("target").ne_missing(pl.col("page")))
