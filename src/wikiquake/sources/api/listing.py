"""A period's edits from the API's two lists. A span is a range of seconds since 1970."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
import polars as pl

from wikiquake._support.progress import Progress, silent
from wikiquake.action_api import Params
from wikiquake.errors import SkippedRowsWarning
from wikiquake.model.edits import conform
from wikiquake.sources.api.revisions import with_deltas
from wikiquake.sources.api.site import Site
from wikiquake.sources.problems import IMPORTED, InputProblems
from wikiquake.sources.records.api_replies import ApiReply, api_edit, reply_changes
from wikiquake.sources.records.rows import EditRow, rows_to_frame
from wikiquake.sources.tables import values

ROWS_A_REQUEST = 500
_FIELDS = ("ids", "timestamp", "user", "flags", "comment", "tags", "sha1")
_RECENT_CHANGES: Params = {
    "list": "recentchanges",
    "rcprop": (*_FIELDS, "title", "sizes", "loginfo"),
    "rctype": ("edit", "new"),
    "rclimit": ROWS_A_REQUEST,
    "rcdir": "newer",
}
WITH_LOG: Params = {**_RECENT_CHANGES, "rctype": ("edit", "new", "log"), "curtimestamp": 1}
_ALL_REVISIONS: Params = {
    "list": "allrevisions",
    "arvprop": (*_FIELDS, "size"),
    "arvlimit": ROWS_A_REQUEST,
    "arvdir": "newer",
}
_PAGE_REVISIONS: Params = {
    "prop": "revisions",
    "rvprop": (*_FIELDS, "size"),
    "rvlimit": ROWS_A_REQUEST,
    "rvdir": "newer",
}
# The oldest recent changes may expire before they are asked for. Of Wikimedia's 30 days this is 43 minutes.
_EXPIRING_SHARE = 0.001


class Reach(NamedTuple):
    """Recent changes are complete from `first` on; `now` is by the wiki's clock."""

    first: int
    now: int

    @property
    def lasting(self) -> int:
        """Where they will still be complete in a while."""
        return self.first + max(0, int((self.now - self.first) * _EXPIRING_SHARE))


def read_period(site: Site, start: datetime, end: datetime, progress: Progress = silent) -> Iterator[pl.DataFrame]:
    """The edits from `start` up to but not including `end`, in all namespaces, as tables in order of time.

    They come from recent changes as far as those reach, and before that from the pages' histories.
    """
    span = span_of(start, end)
    stage = f"Reading the edits of {site.wiki}"
    for edits in _read(site, span):
        progress(stage, last_second(edits) - span.start, len(span))
        yield edits
    progress(stage, len(span), len(span))


def _read(site: Site, span: range) -> Iterator[pl.DataFrame]:
    # More recent changes expire while the histories are read.
    while span and span.start < (reach := recent_reach(site)).first:
        older = range(span.start, min(span.stop, reach.lasting))
        yield from (with_deltas(site, edits) for edits in all_revisions(site, older))
        span = range(older.stop, span.stop)
        if reach.first > reach.now:  # Nothing has happened since.
            return
    yield from recent_changes(site, span)


def recent_reach(site: Site) -> Reach:
    reply = site.api.get({"action": "query", **WITH_LOG, "rclimit": 1, "rcprop": "timestamp"})
    now = clock_of(site, reply)
    rows = changes_in(site, reply)
    # Some of the oldest second's changes may be gone.
    return Reach((second_of(site, rows[0].get("timestamp")) if rows else now) + 1, now)


def recent_changes(site: Site, span: range) -> Iterator[pl.DataFrame]:
    """With bot flags and deltas, under the titles of the time."""
    return _listed(site, _RECENT_CHANGES, "rc", span)


def all_revisions(site: Site, span: range) -> Iterator[pl.DataFrame]:
    """What a dump would hold: current titles, and the revisions that moves and protections leave."""
    return _listed(site, _ALL_REVISIONS, "arv", span)


def page_revisions(site: Site, page_id: int, span: range) -> Iterator[pl.DataFrame]:
    """As `all_revisions`, for one page."""
    return _listed(site, {**_PAGE_REVISIONS, "pageids": page_id}, "rv", span)


def _listed(site: Site, params: Params, prefix: str, span: range) -> Iterator[pl.DataFrame]:
    if not span:
        return
    imported = 0
    for reply in site.api.query({**params, f"{prefix}start": spelled(span[0]), f"{prefix}end": spelled(span[-1])}):
        rows = []
        for change in changes_in(site, reply):
            try:
                rows += [row] if (row := api_edit(change)) else []
            except msgspec.ValidationError as error:
                warnings.warn(f"{site.api.url}: skipped a malformed edit ({error})", SkippedRowsWarning, stacklevel=1)
        # No user's name holds ">", which an import puts between the other wiki and the name there.
        local = [row for row in rows if ">" not in (row.user or "")]
        imported += len(rows) - len(local)
        if local:
            yield edit_table(site, local).sort("timestamp", "rev_id")
    if imported:
        summary = InputProblems(left_out=Counter({IMPORTED: imported})).summary(site.api.url, "api", None, 0)
        warnings.warn(summary.warnings()[0], SkippedRowsWarning, stacklevel=1)


def changes_in(site: Site, reply: dict[str, Any]) -> list[dict[str, Any]]:
    return list(reply_changes(site.understood(reply, ApiReply)))


def edit_table(site: Site, rows: Sequence[EditRow]) -> pl.DataFrame:
    """The wiki has normalised the titles itself. Hashes and empty comments become as in a dump."""
    edits = rows_to_frame(rows).with_columns(pl.col("comment").replace("", None))
    return conform(edits.with_columns(wiki=pl.lit(site.wiki, pl.String), sha1=values.hashes(edits["sha1"])))


def span_of(start: datetime, end: datetime) -> range:
    """MediaWiki's times are whole seconds, and it takes 0 to mean now."""
    return range(max(math.ceil(start.timestamp()), 1), math.ceil(end.timestamp()))


def spelled(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%SZ}"


def second_of(site: Site, timestamp: object) -> int:
    return int(site.understood(timestamp, datetime).timestamp())


def clock_of(site: Site, reply: dict[str, Any]) -> int:
    return second_of(site, reply.get("curtimestamp"))


def last_second(edits: pl.DataFrame) -> int:
    return int(edits["timestamp"][-1].timestamp())
