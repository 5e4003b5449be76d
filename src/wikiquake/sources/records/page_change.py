"""Events of the `mediawiki.page_change.v1` stream."""

from datetime import UTC, datetime

import msgspec

from wikiquake.sources.newcomers import MIN_ACCOUNT_AGE, MIN_EDIT_COUNT
from wikiquake.sources.records.recentchange import CANARY_DOMAIN, Meta
from wikiquake.sources.records.rows import EditRow, size_change

_REVERT_TAGS = {"undo": "mw-undo", "rollback": "mw-rollback", "manual": "mw-manual-revert"}


class _Page(msgspec.Struct):
    page_title: str
    page_id: int | None = None
    namespace_id: int | None = None
    wikibase_item_id: str | None = None


class _User(msgspec.Struct):
    user_text: str | None = None
    is_bot: bool | None = None
    edit_count: int | None = None
    registration_dt: datetime | None = None


class _Revert(msgspec.Struct):
    method: str = "manual"


class _Revision(msgspec.Struct):
    rev_id: int | None = None
    rev_parent_id: int | None = None
    rev_dt: datetime | None = None
    rev_size: int | None = None
    rev_sha1: str | None = None
    is_minor_edit: bool | None = None
    comment: str | None = None
    editor: _User | None = None
    revert: _Revert | None = None


class _PriorState(msgspec.Struct):
    revision: _Revision = msgspec.field(default_factory=_Revision)


class PageChange(msgspec.Struct):
    page_change_kind: str
    meta: Meta = msgspec.field(default_factory=Meta)
    dt: datetime | None = None
    wiki_id: str | None = None
    page: _Page | None = None
    performer: _User | None = None
    revision: _Revision = msgspec.field(default_factory=_Revision)
    prior_state: _PriorState = msgspec.field(default_factory=_PriorState)


def page_change_edit(event: PageChange) -> EditRow | None:
    """The event's edit, or None if it is not one. An incomplete edit raises `msgspec.ValidationError`."""
    if event.page_change_kind not in ("create", "edit") or event.meta.domain == CANARY_DOMAIN:
        return None
    revision = event.revision
    timestamp = revision.rev_dt or event.dt
    if timestamp is None or event.page is None:
        raise msgspec.ValidationError("the edit lacks its time or page")
    is_new = event.page_change_kind == "create"
    editor = revision.editor or event.performer or _User()
    account = event.performer if event.performer and event.performer.user_text == editor.user_text else editor
    return EditRow(
        timestamp=_in_utc(timestamp),
        wiki=event.wiki_id or event.meta.domain,
        namespace=event.page.namespace_id,
        title=event.page.page_title,
        user=editor.user_text,
        bot=editor.is_bot,
        minor=revision.is_minor_edit,
        new=is_new,
        delta=size_change(revision.rev_size, 0 if is_new else event.prior_state.revision.rev_size),
        size=revision.rev_size,
        comment=revision.comment,
        tags=[_REVERT_TAGS.get(revision.revert.method, _REVERT_TAGS["manual"])] if revision.revert else None,
        page_id=event.page.page_id,
        rev_id=revision.rev_id,
        parent_id=0 if is_new else revision.rev_parent_id,
        sha1=revision.rev_sha1,
        item=event.page.wikibase_item_id,
        newcomer=_is_newcomer(account, timestamp),
    )


def _is_newcomer(account: _User, now: datetime) -> bool | None:
    """The oldest accounts have no date of registration."""
    if account.registration_dt and _in_utc(now) - _in_utc(account.registration_dt) < MIN_ACCOUNT_AGE:
        return True
    return None if account.edit_count is None else account.edit_count < MIN_EDIT_COUNT


def _in_utc(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
