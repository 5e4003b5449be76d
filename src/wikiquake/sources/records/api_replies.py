"""Action API replies to recentchanges, allrevisions, usercontribs and prop=revisions, in both format versions."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from wikiquake.sources.records.rows import EditRow, size_change

_Object = dict[str, Any]
# Version 1 writes a set flag as "" and omits the others; version 2 writes booleans.
_Flag = bool | str


class _Query(msgspec.Struct):
    recentchanges: list[_Object] = []
    usercontribs: list[_Object] = []
    allrevisions: list[_Object] = []
    pages: list[_Object] | dict[str, _Object] = []


class ApiReply(msgspec.Struct):
    query: _Query = msgspec.field(default_factory=_Query)


class _PageProps(msgspec.Struct):
    wikibase_item: str | None = None


class _Change(msgspec.Struct):
    """A recent change, a contribution, or a revision with its page's fields."""

    timestamp: datetime
    title: str
    type: str | None = None
    ns: int | None = None
    pageid: int | None = None
    pageprops: _PageProps | None = None
    user: str | None = None
    userhidden: _Flag = False
    bot: _Flag = False
    minor: _Flag = False
    comment: str | None = None
    tags: list[str] | None = None
    revid: int | None = None
    parentid: int | None = None
    old_revid: int | None = None
    size: int | None = None
    newlen: int | None = None
    oldlen: int | None = None
    sizediff: int | None = None
    sha1: str | None = None


def reply_changes(reply: ApiReply) -> Iterator[_Object]:
    """Each change in a reply, for `api_edit`, so that a malformed one does not spoil the others."""
    query = reply.query
    yield from query.recentchanges
    yield from query.usercontribs
    for page in (*query.allrevisions, *(query.pages.values() if isinstance(query.pages, dict) else query.pages)):
        for revision in msgspec.convert(page.get("revisions", ()), list[_Object]):
            yield page | revision


def api_edit(fields: _Object) -> EditRow | None:
    """A change's edit, or None if it is not one. An incomplete edit raises `msgspec.ValidationError`."""
    if fields.get("type", "edit") not in ("edit", "new"):
        return None
    change = msgspec.convert(fields, _Change, strict=False)
    if change.user is None and change.userhidden is False:
        raise msgspec.ValidationError("the edit has no user; request it with rcprop, rvprop or arvprop")
    parent_id = change.old_revid if change.parentid is None else change.parentid
    size = change.newlen if change.size is None else change.size
    is_new = change.type == "new" if change.type else None if parent_id is None else parent_id == 0
    return EditRow(
        timestamp=change.timestamp,
        namespace=change.ns,
        title=change.title,
        user=change.user,
        # Only recent changes, which have a type, carry the bot flag.
        bot=change.bot is not False if change.type else None,
        minor=change.minor is not False,
        new=is_new,
        delta=size_change(size, 0 if is_new else change.oldlen) if change.sizediff is None else change.sizediff,
        size=size,
        comment=change.comment,
        tags=change.tags,
        page_id=change.pageid,
        rev_id=change.revid,
        parent_id=parent_id,
        sha1=change.sha1,
        item=change.pageprops.wikibase_item if change.pageprops else None,
    )
