"""An event's links. Methods make them from the wiki's name, which is right only for Wikimedia's own."""

from collections.abc import Callable
from urllib.parse import quote, urljoin

from msgspec.structs import replace

from wikiquake.model.events import Event


def with_links(
    event: Event, page_url: Callable[[str], str | None], diff_url: Callable[[int | None], str | None]
) -> Event:
    """For an event whose pages are all on one wiki."""
    developments = (
        replace(item, diff_url=item.diff_url and diff_url(int(item.diff_url.rpartition("=")[2])))
        for item in event.developments
    )
    claims = (replace(claim, diff_url=diff_url(claim.rev_id)) for claim in event.claims)
    pages = (replace(page, url=page_url(page.title)) for page in event.pages)
    return replace(event, pages=tuple(pages), developments=tuple(developments), claims=tuple(claims))


def without_links(event: Event) -> Event:
    return with_links(event, lambda _: None, lambda _: None)


def script_beside(api_url: str) -> str:
    """Every MediaWiki has its index.php beside its api.php, so this needs no request."""
    scheme, _, rest = urljoin(api_url, "index.php").partition("://")
    host, _, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}/{path}"


def linked_beside(event: Event, api_url: str) -> Event:
    script = script_beside(api_url)
    return with_links(
        event,
        lambda title: f"{script}?title={quote(title.replace(' ', '_'))}",
        lambda rev_id: f"{script}?diff={rev_id}" if rev_id else None,
    )
