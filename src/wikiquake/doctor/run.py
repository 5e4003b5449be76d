"""Which services to try, and the report."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.request import getproxies

from wikiquake._support.credentials import Credentials
from wikiquake._support.http import checked_contact, is_wikimedia, web_address
from wikiquake._support.version import __version__
from wikiquake.doctor.checks import Check, Finding, Result, run_checks
from wikiquake.doctor.redaction import redactor
from wikiquake.doctor.services import check_api, check_dumps, check_webhook, check_wikidata
from wikiquake.doctor.stream import check_stream
from wikiquake.errors import InputError
from wikiquake.fetching.downloads import run as downloading
from wikiquake.fetching.downloads.catalogue import ContentExports, Dataset, MediawikiHistory
from wikiquake.knowledge.wikidata import WIKIDATA_URL
from wikiquake.live.settings import WatchSettings
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.wikis import is_encyclopedia
from wikiquake.sources.api import Site
from wikiquake.sources.stream import EventStream


@dataclass(frozen=True, kw_only=True, repr=False)
class Targets:
    """`wikiquake doctor --help` explains each, under the name of its option."""

    wiki: Sequence[str] = ()
    stream: Literal["page_change", "recentchange"] = "page_change"
    stream_url: str | None = None
    api_url: str | None = None
    wikidata_url: str | None = None
    dumps_url: str | None = None
    contact: str | None = None
    # Unlike one that is given, it is told to Wikimedia alone.
    remembered_contact: str | None = None
    credentials: Credentials | None = None
    webhook: Sequence[str] = ()
    post: bool = False

    @property
    def uses_defaults(self) -> bool:
        """As in a watch, Wikimedia is asked for nothing once a stream or an API is named."""
        return not self.stream_url and not self.api_url

    @property
    def addresses(self) -> tuple[str | None, ...]:
        return self.stream_url, self.api_url, self.wikidata_url, self.dumps_url

    def asks_wikimedia(self, address: str | None) -> bool:
        return bool(web_address(address) and is_wikimedia(address)) if address else self.uses_defaults

    def contact_for(self, address: str | None) -> str | None:
        return self.contact or (self.remembered_contact if self.asks_wikimedia(address) else None)


def examine(targets: Targets, seconds: float) -> Iterator[Finding]:
    """Takes at most `seconds`. The findings hold no secret."""
    proxies = [address for scheme, address in getproxies().items() if scheme != "no"]
    contact = targets.contact or targets.remembered_contact
    redact = redactor(filter(None, (*targets.addresses, *targets.webhook, *proxies)), contact)
    try:
        contact = checked_contact(contact)
        wikis = WatchSettings(wiki=targets.wiki, stream_url=targets.stream_url, api_url=targets.api_url).wikis
    except InputError as error:
        yield Finding("FAIL", "setup", redact(str(error)))
        return
    system = f"wikiquake {__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    yield Finding("pass", "setup", f"{system}, {'a' if contact else 'no'} contact, {'a' if proxies else 'no'} proxy.")
    for finding in run_checks(list(_checks(targets, wikis, seconds)), seconds):
        yield finding._replace(text=redact(finding.text))


def _checks(targets: Targets, wikis: Sequence[str], seconds: float) -> Iterator[Check]:
    contact_for, wiki = targets.contact_for, next(iter(wikis), None)

    def open_stream(since: int | None) -> EventStream:
        # All the encyclopedias together fill a sample sooner than one does.
        heard = () if all(map(is_encyclopedia, wikis)) else wikis
        url = targets.stream_url or None
        return EventStream(url, stream=targets.stream, wikis=heard, since=since, contact=contact_for(url))

    def stream(_: Check) -> Iterator[Result]:
        is_busy = targets.uses_defaults and all(map(is_encyclopedia, wikis))
        return check_stream(open_stream, wikis, seconds, is_busy=is_busy)

    def dumps(kind: type[Dataset], _: Check) -> Iterator[Result]:
        url = targets.dumps_url or downloading.WIKIMEDIA_URL
        return check_dumps(kind, url, wiki or DEFAULT_WIKI, contact_for(targets.dumps_url))

    def webhook(address: str, _: Check) -> Iterator[Result]:
        return check_webhook(address, post=targets.post)

    open_site = partial(Site.open, wiki, targets.api_url or None, contact_for(targets.api_url), targets.credentials)
    api = partial(check_api, open_site=open_site, has_credentials=targets.credentials is not None)
    wikidata = partial(
        check_wikidata, url=targets.wikidata_url or WIKIDATA_URL, contact=contact_for(targets.wikidata_url)
    )
    for service, address, runs in (
        ("stream", targets.stream_url, [stream]),
        ("api", targets.api_url, [api]),
        ("wikidata", targets.wikidata_url, [wikidata]),
        ("dumps", targets.dumps_url, [partial(dumps, ContentExports), partial(dumps, MediawikiHistory)]),
    ):
        yield from (Check(service, run) for run in (runs if address or targets.uses_defaults else [_not_asked]))
    yield from (Check("webhook", partial(webhook, address)) for address in dict.fromkeys(targets.webhook))


def _not_asked(check: Check) -> Iterator[Result]:
    yield "skip", f"Wikimedia is not asked when you name a stream or an API. Give --{check.service}-url to try one."
