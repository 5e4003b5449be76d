"""What a page's recent edits say, in the page's own words."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from wikiquake.action_api import ActionApi, ApiError
from wikiquake.model.alerts import Quote
from wikiquake.sources.api.revisions import StoredRevision
from wikiquake.wikitext.sentences import Edit, best_sentence

# With their parents, the texts of even the longest articles then fit in one reply.
MAX_REVISIONS = 5


class _Page(msgspec.Struct):
    lastrevid: int = 0
    revisions: list[StoredRevision] = []


class _Text(NamedTuple):
    wikitext: str
    at: datetime
    parent: int
    latest: int
    """The current revision of its page, whatever the page is called by now."""


def find_quote(
    api: ActionApi,
    wiki: str,
    title: str,
    revisions: Sequence[tuple[int, int | None]],
    diff_url: Callable[[int], str | None],
) -> Quote | None:
    """The best sentence that one of `revisions` added and that still stands. Raises ApiError.

    `revisions` are (rev_id, parent_id) on one page, best first; a parent that is None is looked up. It takes one
    request, and a second if a parent or the page's current revision is not among them.
    """
    revisions = revisions[:MAX_REVISIONS]
    asked = {rev_id for pair in revisions for rev_id in pair if rev_id}
    texts = _visible_texts(api, asked)
    edited = {rev_id: texts[rev_id] for rev_id, _ in revisions if rev_id in texts}
    if not edited:
        return None
    latest = next(iter(edited.values())).latest
    texts |= _visible_texts(api, {latest, *(text.parent for text in edited.values())} - asked - {0})
    # Without its parent's text, nothing tells what an edit added.
    edits = {
        rev_id: Edit(texts[text.parent].wikitext if text.parent else "", text.wikitext, text.at.date())
        for rev_id, text in edited.items()
        if not text.parent or text.parent in texts
    }
    chosen = best_sentence(list(edits.values()), texts[latest].wikitext, wiki) if latest in texts else None
    if chosen is None:
        return None
    rev_id = list(edits)[chosen.edit]
    return Quote(
        sentence=chosen.text, wiki=wiki, title=title, rev_id=rev_id, diff_url=diff_url(rev_id), sources=chosen.sources
    )


def _visible_texts(api: ActionApi, rev_ids: Iterable[int]) -> dict[int, _Text]:
    """Hidden and deleted revisions are left out."""
    texts: dict[int, _Text] = {}
    if not (wanted := sorted(rev_ids)):
        return texts
    latest = 0
    params = {"prop": "info|revisions", "rvprop": "ids|timestamp|content", "rvslots": "main"}
    for reply in api.query({**params, "revids": wanted}):
        try:
            pages = msgspec.convert(msgspec.convert(reply.get("query", {}), dict).get("pages", []), list[_Page])
        except msgspec.ValidationError as error:
            raise ApiError(f"{api.url} did not answer as MediaWiki does ({error}).") from error
        for page in pages:
            latest = page.lastrevid or latest  # A continued reply does not repeat it.
            for revision in page.revisions:
                if revision.wikitext is not None:
                    texts[revision.revid] = _Text(revision.wikitext, revision.timestamp, revision.parentid, latest)
    return texts
