"""What edits claim, read from a wiki's API in batches. Every request may raise ApiError."""

import html
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
import polars as pl

from wikiquake.action_api import ApiError
from wikiquake.sources.api.revisions import IDS_A_REQUEST, read_revisions
from wikiquake.sources.api.site import Site
from wikiquake.wikitext.claims import ClaimReader, Said

# A longer reply is likely to take over a second, after which Wikimedia asks for a pause of five.
_BYTES_A_REQUEST = 2_000_000
_CHARACTERS_KEPT = 24_000_000
_USUAL_PAGE_BYTES = 50_000
_CHANGED_LINE = re.compile(r'<td[^<>]* class="[^"]*\bdiff-(deleted|added)line\b[^<>]*>(.*?)</td>', re.DOTALL)
_TAG = re.compile("<[^<>]*>")
_UNREADABLE = ("nosuchrevid", "missingcontent", "permissiondenied", "nosuchfromrevid", "nosuchtorevid")


class Unread(NamedTuple):
    """An edit, by the columns of the edit table."""

    wiki: str
    title: str
    rev_id: int
    parent_id: int | None
    timestamp: datetime
    size: int | None

    @property
    def page_bytes(self) -> int:
        return _USUAL_PAGE_BYTES if self.size is None else self.size


def unread(edits: pl.DataFrame) -> list[Unread]:
    parent = pl.when("new").then(0).otherwise("parent_id").alias("parent_id")
    return [Unread(*row) for row in edits.with_columns(parent).select(Unread._fields).iter_rows()]


class RecentTexts:
    """The latest texts of any wikis. One edit's text is the next one's parent."""

    def __init__(self) -> None:
        self._texts: OrderedDict[tuple[str, int | None], str] = OrderedDict()
        self._characters = 0

    def get(self, wiki: str, rev_id: int | None) -> str | None:
        return self._texts.get((wiki, rev_id))

    def put(self, wiki: str, rev_id: int, text: str) -> None:
        self._characters += len(text) - len(self._texts.pop((wiki, rev_id), ""))
        self._texts[wiki, rev_id] = text
        while self._characters > _CHARACTERS_KEPT:
            self._characters -= len(self._texts.popitem(last=False)[1])


class _Comparison(msgspec.Struct):
    body: str


class ClaimFetcher:
    """For one wiki. `received` counts the characters that came, before compression."""

    def __init__(self, site: Site, recent: RecentTexts | None = None, reader: ClaimReader | None = None) -> None:
        self._site, self._recent = site, recent or RecentTexts()
        self._reader = reader or ClaimReader(site.wiki, site.rules)
        self.received = 0

    def read(self, edits: Sequence[Unread]) -> Iterator[tuple[Unread, Said | None]]:
        """Each edit in the order given, so give the best first. None is for a text that is hidden or deleted."""
        done = 0
        while batch := self.one_request(edits[index] for index in range(done, len(edits))):
            yield from zip(batch, self._read(batch), strict=True)
            done += len(batch)

    def one_request(self, edits: Iterable[Unread]) -> list[Unread]:
        """As many of the first edits as one request can serve."""
        batch, sizes = list[Unread](), dict[int, int]()
        for edit in edits:
            sizes |= dict.fromkeys(self._lacking(edit), edit.page_bytes)
            if batch and (len(sizes) > IDS_A_REQUEST or sum(sizes.values()) > _BYTES_A_REQUEST):
                break
            batch.append(edit)
        return batch

    def may_claim(self, edit: Unread) -> bool:
        """By the changed lines alone. They take a request of their own, but few of a long page's bytes."""
        site = self._site
        params = {"action": "compare", "fromrev": str(edit.parent_id), "torev": str(edit.rev_id), "prop": "diff"}
        try:
            body = site.understood(site.api.get(params).get("compare"), _Comparison).body
        except ApiError as error:
            if error.code in _UNREADABLE:
                return True
            raise
        self.received += len(body)
        lines: dict[str, list[str]] = {"deleted": [], "added": []}
        for side, cell in _CHANGED_LINE.findall(body):
            lines[side].append(html.unescape(_TAG.sub("", cell)))
        removed, added = ("\n".join(side).encode() for side in lines.values())
        # A difference in a form that is not understood rules nothing out.
        return not (removed or added) or self._reader.may_claim(removed, added, edit.timestamp.date())

    def _lacking(self, edit: Unread) -> list[int]:
        return [id_ for id_ in (edit.parent_id, edit.rev_id) if id_ and self._recent.get(edit.wiki, id_) is None]

    def _read(self, batch: Sequence[Unread]) -> Iterator[Said | None]:
        wiki, parents = batch[0].wiki, {edit.rev_id: edit.parent_id for edit in batch}
        texts: dict[int, str | None] = {}

        def fetch(ids: Iterable[int | None]) -> None:
            known = {id_: self._recent.get(wiki, id_) for id_ in ids if id_ and id_ not in texts}
            texts.update(known)
            lacking = sorted(id_ for id_, text in known.items() if text is None)
            for revision in filter(None, read_revisions(self._site, lacking, text=True)):
                if (text := revision.wikitext) is not None:
                    texts[revision.revid] = text
                    self.received += len(text)
                    self._recent.put(wiki, revision.revid, text)
                if parents.get(revision.revid, 0) is None:
                    parents[revision.revid] = revision.parentid

        fetch([*parents, *parents.values()])
        # Some sources do not name an edit's parent.
        fetch(parents.values())
        for edit in batch:
            parent, after = parents[edit.rev_id], texts[edit.rev_id]
            before = texts[parent] if parent else None
            is_readable = after is not None and (parent == 0 or before is not None)
            yield self._reader.read(edit.title, before, after or "", edit.timestamp.date()) if is_readable else None
