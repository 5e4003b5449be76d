"""The three tables of some pages, from their listed edits and their texts, by the same reading as a dump's."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import msgspec
import polars as pl

from wikiquake.model.edits import FACT_COLUMNS
from wikiquake.model.history import REDIRECT_SCHEMA, History
from wikiquake.sources.api.revisions import IDS_A_REQUEST, StoredRevision, in_requests, read_revisions
from wikiquake.sources.api.site import Site
from wikiquake.sources.dump import records
from wikiquake.sources.dump.pages import Output, PageHistory, PageState
from wikiquake.sources.dump.tables import Tables
from wikiquake.sources.dump.text import Text
from wikiquake.sources.merge import concatenate
from wikiquake.sources.options import ReadOptions

_FROM_TEXTS = ("links", "links_touched", "words", "claims", "withdrawn", *FACT_COLUMNS)
# How many hidden revisions are passed over, a request each, to find the text that an edit changed.
_MAX_HIDDEN = 20
# The parent is another revision than the row before.
NEEDS_PARENT = (pl.col("parent_id") > 0).fill_null(False) & pl.col("parent_id").ne_missing(pl.col("rev_id").shift())


def read_pages(site: Site, edits: pl.DataFrame, options: ReadOptions) -> History:
    """`edits` holds whole days of each page's edits, in order of page and then of time."""
    batches: list[History] = []
    output = Output(records.SiteInfo(site.wiki, None, {}, []), options, Tables(batches.append), rules=site.rules)
    edits = edits.with_columns(needs_parent=NEEDS_PARENT)
    ids = edits.select(pl.concat_list(pl.when("needs_parent").then("parent_id"), "rev_id").explode().drop_nulls())
    stored = read_revisions(site, ids.to_series().to_list(), text=True)
    for (page_id, namespace, title), page_edits in edits.group_by("page_id", "namespace", "title", maintain_order=True):
        history = PageHistory(records.DumpPage(page_id, namespace, title, None), output)
        for edit in page_edits.iter_rows(named=True):
            if edit["needs_parent"]:
                history.remember(_parent_state(site, edit["parent_id"], next(stored)))
            text = _escaped(next(stored))
            ids_and_time = edit["rev_id"], edit["parent_id"], edit["timestamp"]
            revision = records.Revision(*ids_and_time, None, False, None, True, None, edit["size"], text)
            output.add_day(history.page, history.add(revision))
        output.add_day(history.page, history.day)
    output.tables.flush()
    read = concatenate(batches)
    edits = edits.drop("needs_parent").with_columns(
        *read.edits.select(_FROM_TEXTS), pl.col("delta").fill_null(read.edits["delta"])
    )
    return History(edits, read.page_days, _redirects(site, edits))


def _parent_state(site: Site, rev_id: int, parent: StoredRevision | None) -> PageState:
    visible = parent
    for _ in range(_MAX_HIDDEN):
        if visible is None or visible.wikitext is not None or not visible.parentid:
            break
        (visible,) = read_revisions(site, [visible.parentid], text=True)
    # Before a hidden first revision there was no page.
    text = b"" if visible and visible.wikitext is None and not visible.parentid else _escaped(visible)
    time = parent.timestamp if parent else datetime.min.replace(tzinfo=UTC)
    return PageState(rev_id, time, parent.size if parent else None, None, None if text is None else Text(text))


def _escaped(revision: StoredRevision | None) -> bytes | None:
    text = revision.wikitext if revision else None
    return None if text is None else escape(text, {'"': "&quot;"}).encode()


class _Title(msgspec.Struct):
    title: str = ""


class _Target(_Title):
    redirects: list[_Title] = []


class _Followed(msgspec.Struct):
    to: str
    title: str = msgspec.field(name="from")
    tointerwiki: str | None = None


class _Query(msgspec.Struct):
    redirects: list[_Followed] = []
    pages: list[_Target] = []


def _redirects(site: Site, edits: pl.DataFrame) -> pl.DataFrame:
    """Those among the pages, and those that lead to them. A large wiki has too many to ask for all."""
    rows = sorted(set(_ask_redirects(site, edits["page_id"].unique().sort().to_list())))
    return pl.DataFrame([(site.wiki, *row) for row in rows], schema=REDIRECT_SCHEMA, orient="row")


def redirects_among(site: Site, titles: Sequence[str]) -> pl.DataFrame:
    rows = set()
    for first in range(0, len(titles), IDS_A_REQUEST):
        for reply in site.api.query({"titles": titles[first : first + IDS_A_REQUEST], "redirects": 1}):
            followed = site.understood(reply.get("query", {}), _Query).redirects
            rows |= {(site.wiki, each.title, each.to) for each in followed if not each.tointerwiki}
    return pl.DataFrame(sorted(rows), schema=REDIRECT_SCHEMA, orient="row")


def _ask_redirects(site: Site, page_ids: list[int]) -> Iterator[tuple[str, str]]:
    for batch in in_requests(page_ids):
        params = {"prop": "redirects", "rdprop": "title", "rdlimit": "max"}
        for reply in site.api.query({**params, "pageids": batch, "redirects": 1}):
            query = site.understood(reply.get("query", {}), _Query)
            yield from ((each.title, each.to) for each in query.redirects if not each.tointerwiki)
            yield from ((each.title, page.title) for page in query.pages for each in page.redirects)
