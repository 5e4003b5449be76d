"""What all our HTTP clients do alike: say who they are, check addresses, and take no unbounded reply."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

import httpx

from wikiquake._support.version import __version__
from wikiquake.errors import InputError

_MAX_PORT = 65535
_PROJECTS = "wikipedia wikidata wikimedia mediawiki wiktionary wikibooks wikinews wikiquote wikisource wikiversity"
_WIKIMEDIA_DOMAINS = tuple(f".{project}.org" for project in (*_PROJECTS.split(), "wikivoyage", "wikifunctions"))


class ContactNeededError(InputError, OSError):
    """A service answered 403 to a client with no contact, so asking again cannot help."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} answered 403 Forbidden. Wikimedia refuses programs that do not say who runs them. "
            "Give --contact with your email address or URL."
        )


def checked_contact(contact: str | None) -> str:
    contact = (contact or "").strip()
    if contact and "@" not in contact and "://" not in contact:
        raise InputError(f"the contact {contact!r} is neither an email address nor a URL. Give one of those.")
    return contact


def user_agent(contact: str | None = None) -> str:
    """Wikimedia counts requests by the contact, so a built-in one would make all users share one allowance."""
    contact = quote((contact or "").strip(), safe=" !#$%&'*+,/:;<=>?@[]")
    return f"wikiquake/{__version__}" + (f" ({contact})" if contact else "")


def is_wikimedia(url: str) -> bool:
    return f".{httpx.URL(url).host.rstrip('.')}".endswith(_WIKIMEDIA_DOMAINS)


def are_wikimedias(*addresses: str | None) -> bool:
    """Of the values of options such as --api-url, where None leaves Wikimedia's own address in place."""
    return all(url is None or (web_address(url) is not None and is_wikimedia(url)) for url in addresses)


def web_address(text: str) -> httpx.URL | None:
    """None unless it is an http or https address that could be connected to."""
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        url.raw_host.decode().encode("idna")  # As the resolver will, which refuses empty and overlong labels.
        is_host = url.host and "%" not in url.host and 0 <= (url.port or 0) <= _MAX_PORT
        if url.scheme in ("http", "https") and is_host and " " not in text:
            return url
    return None


@contextmanager
def opened(client: httpx.Client, request: httpx.Request, *, follow: bool = True) -> Iterator[httpx.Response]:
    """The response after any redirects, unread. httpx would hold all of a redirect's body, however long."""
    for _ in range(client.max_redirects + 1):
        with closing(client.send(request, stream=True)) as response:
            if response.next_request is None or not follow:
                yield response
                return
            request = response.next_request
    raise httpx.TooManyRedirects("too many redirects")


def body_chunks(response: httpx.Response) -> Iterator[bytes]:
    """httpx unpacks a chunk whole. Gzip can grow it a thousandfold, but gzip twice, Brotli or Zstandard far more."""
    if re.search(",|br|zstd", response.headers.get("Content-Encoding", "").lower()):
        raise httpx.DecodingError("its answer is compressed in a way that was not asked for")
    return response.iter_bytes()


def retry_seconds(retry_after: str, default: float) -> float:
    """Retry-After is a number of seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else default
    except (ValueError, OverflowError):
        return default
