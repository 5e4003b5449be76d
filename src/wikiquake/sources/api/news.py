"""What a wiki's log says happened to articles."""

from collections.abc import Iterator
from typing import Any

import msgspec

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.sources.api.listing import ROWS_A_REQUEST, spelled
from wikiquake.sources.api.site import Site
from wikiquake.sources.feed import Deletion, Move, PageNews, Suppression

_KINDS = ("move", "delete")


class _Hidden(msgspec.Struct):
    content: bool = False
    comment: bool = False
    user: bool = False


class _Target(msgspec.Struct):
    target_title: str
    target_ns: int


class _Hiding(msgspec.Struct):
    ids: list[int]
    new: _Hidden


def news_in(change: dict[str, Any], wiki: str, after: int) -> list[PageNews]:
    """Of one recent change. An incomplete log entry raises `msgspec.ValidationError`."""
    kind, action = change.get("logtype"), change.get("logaction")
    if kind not in _KINDS or change.get("actionhidden"):
        return []
    title, is_article = msgspec.convert(change.get("title"), str), change.get("ns") == ARTICLE_NAMESPACE
    if kind == "move":
        target = msgspec.convert(change.get("logparams"), _Target, strict=False)
        if is_article or target.target_ns == ARTICLE_NAMESPACE:
            return [Move(after=after, wiki=wiki, title=title, new_title=target.target_title)]
    elif is_article and action in ("delete", "restore"):
        return [Deletion(after=after, wiki=wiki, title=title, restored=action == "restore")]
    elif is_article and action == "revision":
        hiding = msgspec.convert(change.get("logparams"), _Hiding, strict=False)
        if hiding.new != _Hidden():
            return [Suppression(after=after, wiki=wiki, title=title, rev_id=rev_id) for rev_id in hiding.ids]
    return []


def logged_changes(site: Site, span: range) -> Iterator[list[dict[str, Any]]]:
    """The log outlives recent changes. These are its entries as recent changes would spell them, a reply at a time."""
    period = {"lestart": spelled(span[0]), "leend": spelled(span[-1]), "ledir": "newer"}
    for reply in site.api.query({"list": "logevents", "lelimit": ROWS_A_REQUEST, **period}):
        entries = site.understood(reply.get("query"), dict[str, list[dict[str, Any]]]).get("logevents", [])
        yield [
            entry | {"type": "log"} | {f"log{name}": entry.get(name) for name in ("type", "action", "params")}
            for entry in entries
            if entry.get("type") in _KINDS
        ]
