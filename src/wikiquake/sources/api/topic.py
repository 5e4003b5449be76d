"""A topic's pages: those that are named, those in some categories, and those that they link to."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from wikiquake.action_api import Params
from wikiquake.errors import InputError
from wikiquake.sources.api.revisions import IDS_A_REQUEST, in_requests
from wikiquake.sources.api.site import Site

_CATEGORY_NAMESPACE = 14


class _Page(msgspec.Struct):
    title: str = ""
    ns: int = 0
    pageid: int = 0


class _Renamed(msgspec.Struct):
    to: str
    title: str = msgspec.field(name="from")


class _Query(msgspec.Struct):
    pages: list[_Page] = []
    normalized: list[_Renamed] = []
    redirects: list[_Renamed] = []


def topic_pages(
    site: Site, titles: Sequence[str], categories: Sequence[str], linked: bool, namespaces: Sequence[int] | None
) -> dict[int, str]:
    """Each page's title by its id, with redirects followed. `namespaces=None` allows all."""

    def wanted(pages: Iterable[_Page]) -> dict[int, str]:
        return {page.pageid: page.title for page in pages if namespaces is None or page.ns in namespaces}

    found: dict[int, str] = {}
    for page in _named(site, titles):
        if not wanted([page]):
            raise InputError(f"{page.title!r} is in namespace {page.ns}, which is left out. Only articles have events.")
        found |= wanted([page])
    for category in categories:
        members = wanted(_members(site, category))
        if not members:
            raise InputError(
                f"--category {category!r}: it holds no such page on {site.wiki}. "
                "Check its name. Subcategories are not searched, so name each."
            )
        found |= members
    for batch in in_requests(sorted(found)) if linked else ():
        found |= wanted(_generated(site, {"generator": "links", "pageids": batch, "gpllimit": "max"}))
    return dict(sorted(found.items()))


def _named(site: Site, titles: Sequence[str]) -> Iterator[_Page]:
    for first in range(0, len(titles), IDS_A_REQUEST):
        batch = titles[first : first + IDS_A_REQUEST]
        query = site.understood(site.api.get({"action": "query", "titles": batch, "redirects": 1}).get("query"), _Query)
        pages = {page.title: page for page in query.pages if page.pageid}
        leads_to = {each.title: each.to for each in (*query.normalized, *query.redirects)}
        for title in batch:
            target = title
            for _ in leads_to:
                target = leads_to.get(target, target)
            if target not in pages:
                raise InputError(f"{site.wiki} has no page {title!r}. Check its spelling and capitals, and --wiki.")
            yield pages[target]


def _members(site: Site, category: str) -> Iterator[_Page]:
    prefix, colon, _ = category.partition(":")
    has_prefix = colon and site.rules.namespace_number(prefix) == _CATEGORY_NAMESPACE
    title = category if has_prefix else f"Category:{category}"
    return _generated(site, {"generator": "categorymembers", "gcmtitle": title, "gcmlimit": "max"})


def _generated(site: Site, params: Params) -> Iterator[_Page]:
    for reply in site.api.query({**params, "redirects": 1}):
        yield from (page for page in site.understood(reply.get("query", {}), _Query).pages if page.pageid)
