"""Revisions by id, for what a list of edits lacks: the size or the text before and after."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec
import polars as pl

from wikiquake.sources.api.site import Site
from wikiquake.wikitext import TextReader

IDS_A_REQUEST = 50


class _Slot(msgspec.Struct):
    contentmodel: str = "wikitext"
    content: str | None = None


class StoredRevision(msgspec.Struct):
    revid: int
    timestamp: datetime
    parentid: int = 0
    size: int | None = None
    slots: dict[str, _Slot] = {}

    @property
    def wikitext(self) -> str | None:
        """None where the text is hidden, lost or of another kind."""
        slot = self.slots.get("main")
        return slot.content if slot and slot.contentmodel == "wikitext" else None


class _Page(msgspec.Struct):
    revisions: list[StoredRevision] = []


class _Query(msgspec.Struct):
    pages: list[_Page] = []


def in_requests(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[first : first + IDS_A_REQUEST] for first in range(0, len(ids), IDS_A_REQUEST))


def read_revisions(site: Site, ids: Sequence[int], *, text: bool) -> Iterator[StoredRevision | None]:
    """One for each id, in order; None for a deleted one."""
    fields = ("ids", "timestamp", "size", *(("content", "contentmodel") if text else ()))
    for batch in in_requests(ids):
        found = {
            revision.revid: revision
            for reply in site.api.query({"prop": "revisions", "revids": batch, "rvprop": fields, "rvslots": "main"})
            for page in site.understood(reply.get("query", {}), _Query).pages
            for revision in page.revisions
        }
        yield from map(found.get, batch)


def with_deltas(site: Site, edits: pl.DataFrame, wanted: pl.Series | bool = True) -> pl.DataFrame:
    """Complete `delta`, asking for the size of each `wanted` edit's parent that is not among the edits."""
    sizes = {0: 0} | dict(edits.select("rev_id", "size").iter_rows())
    parents = edits.filter(pl.col("delta").is_null() & wanted)["parent_id"].drop_nulls().unique().sort()
    asked = read_revisions(site, [parent for parent in parents if parent not in sizes], text=False)
    known = sizes | {parent.revid: parent.size for parent in asked if parent}
    before = pl.Series([known.get(parent) for parent in edits["parent_id"]], dtype=pl.Int64)
    return edits.with_columns(pl.col("delta").fill_null(pl.col("size") - before))


def with_links(site: Site, edits: pl.DataFrame, rev_ids: Sequence[int]) -> pl.DataFrame:
    """Give these edits their `links` and `links_touched`, where their own text and their parent's can be seen."""
    parents = dict(edits.select("rev_id", "parent_id").iter_rows())
    ids = list(dict.fromkeys(each for rev_id in rev_ids for each in (parents[rev_id], rev_id) if each))
    texts = {0: ""} | {each.revid: each.wikitext for each in read_revisions(site, ids, text=True) if each}
    reader, changes = TextReader(site.rules), {}
    for rev_id in rev_ids:
        before, after = texts.get(parents[rev_id]), texts.get(rev_id)
        if before is not None and after is not None:
            old = reader.read(before.encode())
            changes[rev_id] = reader.change(old, reader.read(after.encode(), old))
    return edits.with_columns(
        pl.Series(name, [getattr(changes.get(rev_id), name, None) for rev_id in edits["rev_id"]], edits.schema[name])
        for name in ("links", "links_touched")
    )
