"""What events say of articles besides edits. An incomplete event raises `msgspec.ValidationError`."""

import re
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.times import LAST_SECOND
from wikiquake.sources.feed import Deletion, LinksAdded, Move, PageNews, Suppression
from wikiquake.titles import TitleRules

# More links than this at once come from a template or a restored page, not from someone writing.
MAX_LINKS = 30
# The longest page of a history, from which revisions are chosen for hiding.
MAX_HIDDEN_REVISIONS = 5000
_ARTICLE_PATH = "/wiki/"
_NAMES_A_YEAR = re.compile(r"(?=\S{,500}\Z)https?://.*20[0-9]{2}")
# From MediaWiki's own reason for such a deletion, in English.
_MAKING_WAY = "to make way for"
# MediaWiki's DELETED_TEXT and DELETED_COMMENT.
_TEXT_OR_COMMENT = 1 | 2
_RevisionId = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class _Page(msgspec.Struct):
    """In a prior state, only what differed."""

    page_title: str | None = None
    namespace_id: int | None = None
    is_redirect: bool = False


class _Revision(msgspec.Struct):
    rev_id: _RevisionId | None = None
    is_content_visible: bool = True
    is_comment_visible: bool = True


class _PriorState(msgspec.Struct):
    page: _Page = msgspec.field(default_factory=_Page)


class _PageChange(msgspec.Struct):
    page_change_kind: str
    page: _Page
    comment: str | None = None
    revision: _Revision = msgspec.field(default_factory=_Revision)
    prior_state: _PriorState = msgspec.field(default_factory=_PriorState)


class _LogEntry(msgspec.Struct):
    namespace: int | None = None
    title: str | None = None
    comment: str | None = None
    log_type: str | None = None
    log_action: str | None = None
    log_params: Any = None


class _MoveParameters(msgspec.Struct):
    target: str


class _HidingParameters(msgspec.Struct):
    ids: Annotated[list[_RevisionId], msgspec.Meta(max_length=MAX_HIDDEN_REVISIONS)]
    nfield: int
    type: str = "revision"


class _Link(msgspec.Struct):
    link: str = ""
    external: bool = False


class _Performer(msgspec.Struct):
    user_is_bot: bool = False


class _Meta(msgspec.Struct):
    dt: Annotated[datetime, msgspec.Meta(tz=True)]


class _LinksChange(msgspec.Struct):
    meta: _Meta
    page_title: str
    page_namespace: int
    rev_id: _RevisionId
    performer: _Performer | None = None
    added_links: list[_Link] | None = None


class _Visibility(msgspec.Struct):
    text: bool = True
    comment: bool = True


class _VisibilityChange(msgspec.Struct):
    page_title: str
    page_namespace: int
    rev_id: _RevisionId
    visibility: _Visibility


def visibility_news(data: bytes, wiki: str, after: int) -> list[PageNews]:
    event = msgspec.json.decode(data, type=_VisibilityChange, strict=False)
    title = _article(wiki, event.page_namespace, event.page_title)
    if title is None or event.visibility == _Visibility():
        return []
    return [Suppression(after=after, wiki=wiki, title=title, rev_id=event.rev_id)]


def page_change_news(data: bytes, wiki: str, after: int) -> list[PageNews]:
    event = msgspec.json.decode(data, type=_PageChange, strict=False)
    kind, page, revision = event.page_change_kind, event.page, event.revision
    title = _article(wiki, page.namespace_id, page.page_title)
    if kind == "move":
        prior = event.prior_state.page
        namespace = page.namespace_id if prior.namespace_id is None else prior.namespace_id
        return _moved(wiki, _article(wiki, namespace, prior.page_title), title, after)
    if title is None:
        return []
    news: list[PageNews] = []
    # MediaWiki deletes a redirect by itself when a page is moved over it.
    if kind == "undelete" or (kind == "delete" and not page.is_redirect and _MAKING_WAY not in (event.comment or "")):
        news.append(Deletion(after=after, wiki=wiki, title=title, restored=kind == "undelete"))
    if kind in ("delete", "visibility_change") and not (revision.is_content_visible and revision.is_comment_visible):
        news.append(
            Suppression(after=after, wiki=wiki, title=title, rev_id=None if kind == "delete" else revision.rev_id)
        )
    return news


def log_news(data: bytes, wiki: str, after: int) -> list[PageNews]:
    entry = msgspec.json.decode(data, type=_LogEntry, strict=False)
    if entry.log_type not in ("move", "delete", "suppress"):
        return []
    title, action = _article(wiki, entry.namespace, entry.title), entry.log_action
    if title is None:
        return []
    if entry.log_type == "move":
        target = msgspec.convert(entry.log_params, _MoveParameters).target
        return _moved(wiki, title, TitleRules.for_wiki(wiki).article(target), after)
    if action == "revision":
        hiding = msgspec.convert(entry.log_params, _HidingParameters, strict=False)
        is_hidden = hiding.type == "revision" and hiding.nfield & _TEXT_OR_COMMENT
        return [Suppression(after=after, wiki=wiki, title=title, rev_id=rev_id) for rev_id in hiding.ids if is_hidden]
    news: list[PageNews] = []
    if action == "restore" or (action == "delete" and _MAKING_WAY not in (entry.comment or "")):
        news.append(Deletion(after=after, wiki=wiki, title=title, restored=action == "restore"))
    if action == "delete" and entry.log_type == "suppress":
        news.append(Suppression(after=after, wiki=wiki, title=title))
    return news


def links_news(data: bytes, wiki: str, after: int) -> list[PageNews]:
    event = msgspec.json.decode(data, type=_LinksChange, strict=False)
    paths = [link.link for link in event.added_links or () if not link.external]
    if event.performer is None or event.performer.user_is_bot or len(paths) > MAX_LINKS:
        return []
    title, rules = _article(wiki, event.page_namespace, event.page_title), TitleRules.for_wiki(wiki)
    # The path is encoded twice, and `article` decodes once more.
    targets = (rules.article(unquote(path[len(_ARTICLE_PATH) :])) for path in paths if path.startswith(_ARTICLE_PATH))
    links = tuple(dict.fromkeys(filter(None, targets)))
    external = (link.link for link in event.added_links or () if link.external and _NAMES_A_YEAR.match(link.link))
    sources = tuple(dict.fromkeys(external))[:MAX_LINKS]
    if title is None or not (links or sources):
        return []
    at = second_of(event.meta.dt)
    return [LinksAdded(after=after, wiki=wiki, title=title, rev_id=event.rev_id, at=at, links=links, sources=sources)]


def second_of(moment: datetime) -> int:
    if not 0 <= (second := int(moment.timestamp())) <= LAST_SECOND:
        raise msgspec.ValidationError("the event's time is impossible")
    return second


def _article(wiki: str, namespace: int | None, title: str | None) -> str | None:
    if namespace is None or (namespace == ARTICLE_NAMESPACE and title is None):
        raise msgspec.ValidationError("the event lacks its page")
    return TitleRules.for_wiki(wiki).article(title) if title and namespace == ARTICLE_NAMESPACE else None


def _moved(wiki: str, old: str | None, new: str | None, after: int) -> list[PageNews]:
    if old is None:
        return [] if new is None else [Deletion(after=after, wiki=wiki, title=new, restored=True)]
    if new is None:
        return [Deletion(after=after, wiki=wiki, title=old)]
    return [Move(after=after, wiki=wiki, title=old, new_title=new)]
