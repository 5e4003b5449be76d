"""Events of the `mediawiki.recentchange` stream."""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

from wikiquake.model.times import LAST_SECOND
from wikiquake.sources.records.rows import EditRow, size_change
from wikiquake.sources.tables.conversion import NOT_EDITS

CANARY_DOMAIN = "canary"


class Meta(msgspec.Struct):
    """The envelope of every stream's events."""

    domain: str | None = None


class _OldAndNew(msgspec.Struct):
    old: int | None = None
    new: int | None = None


class RecentChange(msgspec.Struct):
    meta: Meta = msgspec.field(default_factory=Meta)
    type: str | None = None
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=LAST_SECOND)] | None = None
    wiki: str | None = None
    server_name: str | None = None
    namespace: int | None = None
    title: str | None = None
    user: str | None = None
    bot: bool | None = None
    minor: bool | None = None
    comment: str | None = None
    length: _OldAndNew | None = None
    revision: _OldAndNew | None = None


def recentchange_edit(event: RecentChange) -> EditRow | None:
    """The event's edit, or None if it is not one. An incomplete edit raises `msgspec.ValidationError`."""
    if event.type is None or event.type in NOT_EDITS or event.meta.domain == CANARY_DOMAIN:
        return None
    if event.type not in ("edit", "new"):
        raise msgspec.ValidationError(f"{event.type[:40]!r} is not a type of recent change")
    if event.timestamp is None or event.title is None:
        raise msgspec.ValidationError("the edit lacks its timestamp or title")
    is_new = event.type == "new"
    length, revision = event.length or _OldAndNew(), event.revision or _OldAndNew()
    return EditRow(
        timestamp=datetime.fromtimestamp(event.timestamp, UTC),
        wiki=event.wiki or event.server_name or event.meta.domain,
        namespace=event.namespace,
        title=event.title,
        user=event.user,
        bot=event.bot,
        minor=event.minor,
        new=is_new,
        delta=size_change(length.new, 0 if is_new else length.old),
        size=length.new,
        comment=event.comment,
        rev_id=revision.new,
        parent_id=0 if is_new else revision.old,
    )
