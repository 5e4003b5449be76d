"""Which of the listed edits are worth more requests, and what to tell the user of their cost."""

import math
from collections.abc import Iterator

import polars as pl

from wikiquake._support.phrases import counted, duration
from wikiquake.action_api import ANONYMOUS_REQUESTS_A_MINUTE, IDENTIFIED_REQUESTS_A_MINUTE
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.sources.api.pages import NEEDS_PARENT
from wikiquake.sources.api.revisions import IDS_A_REQUEST
from wikiquake.sources.tables.folder_manifest import Fetched
from wikiquake.wikitext.cues import is_reporting

# A history of up to so many edits is read whole, in ten requests.
SHORT_HISTORY = 500
# So many editors within 24 hours make their days worth reading.
_CROWD = 3
# An edit that needs no request counts this much towards a part's size.
_FREE_EDIT = 0.01


def planned(edits: pl.DataFrame, choice: Fetched) -> pl.DataFrame:
    """Add `read`, for the edits whose text is wanted, and `sized`, for the others whose delta is.

    The edits are in order of page and then of time.
    """
    of_page = pl.len().over("page_id")
    read, sized = pl.lit(choice.text), pl.lit(True)
    if choice.over_edits:
        # Deltas tell the reverts, which the daily totals leave out. A page's only edit has no revert to find.
        read, sized = (of_page > choice.over_edits) & (pl.col("namespace") == ARTICLE_NAMESPACE), of_page > 1
    elif choice.busy_days:
        read = (of_page <= SHORT_HISTORY) | _on_busy_days(edits)
    return edits.with_columns(read=read, sized=sized & ~read)


def _on_busy_days(edits: pl.DataFrame) -> pl.Series:
    """Whole UTC days, so that a day's net change is right: those of a crowd, or of a summary that tells of news."""
    windows = edits.rolling("timestamp", period="24h", group_by="page_id").agg(
        editors=pl.col("user").n_unique(), since=pl.min("timestamp")
    )
    crowds = windows.filter(pl.col("editors") >= _CROWD)
    reports = edits.filter(is_reporting(pl.col("comment")))
    times = (crowds, "since"), (crowds, "timestamp"), (reports, "timestamp")
    busy = pl.concat(rows.select("page_id", day=pl.col(time).dt.date()) for rows, time in times).unique()
    days = edits.select("page_id", day=pl.col("timestamp").dt.date())
    marked = days.join(busy.with_columns(busy=True), on=["page_id", "day"], how="left", maintain_order="left")
    return marked["busy"].is_not_null()


def parts(edits: pl.DataFrame, size: int) -> Iterator[pl.DataFrame]:
    """Whole pages of the planned edits, with about `size` texts or sizes to ask for."""
    work = pl.when(pl.col("read") | _lacks_size()).then(1.0).otherwise(_FREE_EDIT)
    pages = edits.with_columns(work=work).group_by("page_id", maintain_order=True).agg(pl.len(), pl.sum("work"))
    first, end, load = 0, 0, 0.0
    for rows, its_work in pages.select("len", "work").iter_rows():
        end, load = end + rows, load + its_work
        if load >= size or end == edits.height:
            yield edits[first:end]
            first, load = end, 0.0


def requests_for(part: pl.DataFrame) -> int:
    """For a part's texts, redirects and sizes. Long texts take more, and so do the redirects of links."""
    read = part.filter("read")
    texts = read.height + read.select(NEEDS_PARENT.sum()).item()
    counts = texts, read["page_id"].n_unique(), part.select(_lacks_size().sum()).item()
    return sum(math.ceil(count / IDS_A_REQUEST) for count in counts)


def _lacks_size() -> pl.Expr:
    return pl.col("sized") & pl.col("delta").is_null() & NEEDS_PARENT


def cost(requests: int, interval: float, latency: float) -> str:
    """`interval` is the rate limit's least time between requests, and `latency` how long the wiki took over one."""
    pace = "at Wikimedia's rate limit" if interval > latency else "at this wiki's pace"
    message = f"{counted(requests, 'request')}, or {duration(round(requests * max(interval, latency)))} {pace}."
    faster = duration(requests * 60 // IDENTIFIED_REQUESTS_A_MINUTE)
    if interval >= 60 / ANONYMOUS_REQUESTS_A_MINUTE:
        message += f" With --contact it could take as little as {faster}."
    return f"{message} You can interrupt it and run it again to resume."
