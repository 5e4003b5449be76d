"""From a watch's settings to its feed, its destinations and the wikis that it may ask."""

import copy
import hashlib
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import replace

from wikiquake import knowledge as known
from wikiquake._support.http import are_wikimedias
from wikiquake.errors import InputError
from wikiquake.live.dispatch import Desk
from wikiquake.live.routes import Route, blamed_on
from wikiquake.live.settings import WatchSettings
from wikiquake.live.text_queue import TextQueue
from wikiquake.model.addresses import linked_beside, with_links
from wikiquake.model.edits import AT
from wikiquake.model.events import Category, Event, moment
from wikiquake.model.wikis import WIKIDATA, host, page_url
from wikiquake.outputs.alerts import FileSink, Sink, TerminalSink, webhook
from wikiquake.signals.reports import SETS_DEATH_DATE
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.api.page_facts import PageFacts, ask_about, ask_languages
from wikiquake.sources.feed import Feed
from wikiquake.sources.replay import Replay
from wikiquake.sources.selection import Scope

if TYPE_CHECKING:
    from wikiquake.action_api import ActionApi
    from wikiquake.sources.api import Site

# Of one wiki, the latest pages whose types are still to be asked for.
_MAX_UNTYPED_PAGES = 2000
_FRESH_SECONDS = 1800


def open_routes(
    settings: WatchSettings, resources: ExitStack, say: Callable[[str], None]
) -> tuple[list[Desk], list[Sink]]:
    desks, sinks, owners = [], list[Sink](), dict[str, str]()
    for route in settings.routes():
        with blamed_on(route.name):
            own = {sink.id: resources.enter_context(closing(sink)) for sink in _sinks(route)}
            for sink in own.values():
                if (other := owners.setdefault(sink.id, route.name)) != route.name:
                    raise InputError(_shared(sink, other))
                sink.name += f" (route {route.name})" if route.name else ""
        wanted = route.alert_filter(settings.wikis)
        for warning in route.warnings(wanted, settings.wikis):
            say(f"warning: {warning}")
        sinks += own.values()
        desks.append(
            Desk(
                name=route.name,
                wanted=wanted,
                destinations=list(own),
                schedule=route.schedule(),
                digest_only=route.digest_only,
                fingerprint=route.fingerprint(),
            )
        )
    return desks, sinks


def _sinks(route: Route) -> Iterator[Sink]:
    yield from map(webhook, route.webhook)
    if route.alerts:
        yield FileSink(route.alerts)
    if route.format != "none":
        yield TerminalSink(route.format)


def _shared(sink: Sink, other: str) -> str:
    owner = f"route {other!r}" if other else "the default route"
    fix = 'Set format = "none" there.' if isinstance(sink, TerminalSink) else "Give it to one route."
    return f"{sink.name} also belongs to {owner}, and would be told stories twice. {fix}"


def open_replay(settings: WatchSettings) -> tuple[Replay, str, list[str]]:
    """The feed, a name that another file would not have, and the warnings of what was left out."""
    assert settings.replay is not None
    wikis = settings.wikis
    loaded = load_edits(settings.replay, ReadOptions(wiki=next(iter(wikis), None)))
    edits = Scope(wikis).of(loaded)[0].edits
    digest = hashlib.blake2b(edits["timestamp"].dt.epoch("us").to_numpy().tobytes(), digest_size=4).hexdigest()
    head_start = int(settings.head_start.total_seconds())
    return (
        Replay(loaded.inputs[0].name, edits, settings.speed, head_start, _digest_times(settings.routes(), edits)),
        f"a replay of {edits.height:,} edits ({digest})",
        [warning for summary in loaded.inputs for warning in summary.warnings()],
    )


def _digest_times(routes: Iterable[Route], edits: pl.DataFrame) -> list[int]:
    """From the first edit's second on, since a route's digests count from the first batch."""
    if edits.is_empty():
        return []
    seconds = edits.select(AT).to_series()
    times = set[int]()
    for schedule in (route.schedule() for route in routes if route.digest):
        due = seconds[-1] + 1
        while (due := schedule.latest(due - 1)) > seconds[0]:
            times.add(due)
    return sorted({seconds[0], *times}) if times else []


class Wikis:
    """The wikis' own services. Wikimedia is asked only when its stream is the source, or its API was named."""

    def __init__(self, settings: WatchSettings, resources: ExitStack) -> None:
        self._settings, self._resources = settings, resources
        self._sites: dict[str | None, Site] = {}
        self._untyped: dict[str, deque[tuple[float, PageFacts]]] = defaultdict(lambda: deque(maxlen=_MAX_UNTYPED_PAGES))
        self._lock = threading.Lock()
        self.is_wikimedia = settings.replay is None and not settings.stream_url and not settings.api_url
        self.can_ask = self.is_wikimedia or bool(settings.api_url)
        self._reads_claims = settings.replay is None and "fused" in settings.methods()

    def text_queue(self) -> TextQueue | None:
        return TextQueue(self._text_site) if self._reads_claims else None

    def _text_site(self, wiki: str) -> "Site | None":
        if not self.can_ask or not self._serves(wiki):
            return None
        site = copy.copy(self.site(wiki))
        site.api = site.api.impatient()
        return site

    def is_watched(self, event: Event) -> bool:
        """Wikidata's dates of death are there to bear out claims, and are no story for any method."""
        is_extra = self._reads_claims and WIKIDATA not in self._settings.wikis and not self._settings.api_url
        return not (is_extra and all(page.wiki == WIKIDATA for page in event.pages))

    def site(self, wiki: str | None = None) -> "Site":
        from wikiquake.sources.api import Site

        settings = self._settings
        name = next(iter(settings.wikis), None) if settings.api_url else wiki
        with self._lock:
            if name not in self._sites:
                self._sites[name] = self._resources.enter_context(
                    closing(Site.open(name, settings.api_url, settings.contact, settings.credentials))
                )
            return self._sites[name]

    def feed(self, since: int) -> Feed:
        from wikiquake.sources.api import Poller
        from wikiquake.sources.stream import EventStream

        settings = self._settings
        if settings.api_url and not settings.stream_url:
            return Poller(self.site(), since=since)
        can_fill = settings.api_url or (self.is_wikimedia and settings.wikis)
        return EventStream(
            settings.stream_url,
            stream=settings.stream,
            wikis=settings.wikis,
            statements=SETS_DEATH_DATE if self._reads_claims else None,
            since=since,
            contact=settings.contact,
            fill=self._fill if can_fill else None,
        )

    def _fill(self, start: int, end: int) -> Iterator[pl.DataFrame]:
        """Several wikis go an hour at a time, so that their edits stay in order."""
        from wikiquake.sources.api import read_period

        sites = [self.site()] if self._settings.api_url else [self.site(wiki) for wiki in self._settings.wikis]
        if len(sites) == 1:
            yield from read_period(sites[0], moment(start), moment(end))
            return
        for hour in range(start, end, 3600):
            span = moment(hour), moment(min(hour + 3600, end))
            if parts := [part for site in sites for part in read_period(site, *span)]:
                yield pl.concat(parts).sort("timestamp", maintain_order=True)

    def _serves(self, wiki: str) -> bool:
        return host(wiki) is not None if self.is_wikimedia else self.site().wiki == wiki

    def _api(self, wiki: str) -> "ActionApi":
        """One thread asks for all wikis, so it may not wait for one wiki."""
        api = self.site(wiki).api
        return api.impatient() if self.is_wikimedia else api

    def look_up(self, wiki: str, titles: Sequence[str], followed: Mapping[str, Sequence[str]]) -> Iterator[PageFacts]:
        """Gives what it has before it fails. A page comes again with its category, in a later call if need be."""
        if not self._serves(wiki):
            yield from map(PageFacts, titles)
            return
        untyped, now = self._untyped[wiki], time.monotonic()
        # Trying again for the types must not spend the rate limit on what the wiki has just said.
        fresh = {page.title: page for at, page in untyped if now - at < _FRESH_SECONDS}
        yield from (fresh[title] for title in titles if title in fresh)
        api, asked = self._api(wiki), []
        for page in ask_about(api, [title for title in titles if title not in fresh], followed.get(wiki, ())):
            untyped.append((now, page))
            asked.append(page)
            yield page
        if other_wikis := followed.keys() - {wiki, WIKIDATA}:
            for page in ask_languages(api, asked, other_wikis):
                untyped.append((now, page))
                yield page
        pages = {page.title: page for _, page in untyped}
        categories = self._categories(wiki, list(pages))
        untyped.clear()
        yield from (replace(pages[title], category=category) for title, category in categories if category)

    def _categories(self, wiki: str, titles: list[str]) -> list[tuple[str, Category | None]]:
        knowledge = known.open_index() or (
            known.open_wikidata(contact=self._settings.contact, patient=False) if self.is_wikimedia else None
        )
        if knowledge is None:
            return []
        with knowledge:
            return knowledge.classes(wiki, pl.Series(titles, dtype=pl.String))["title", "category"].rows()

    def with_addresses(self, event: Event) -> Event:
        """Someone's own wiki is not at the address that its name suggests, and a moved page not at its old one."""
        api_url = self._settings.api_url
        if api_url and self._settings.stream_url and not are_wikimedias(api_url):
            return linked_beside(event, api_url)
        if not api_url or self._settings.stream_url:
            return replace(
                event, pages=tuple(replace(page, url=page_url(page.wiki, page.title)) for page in event.pages)
            )
        site = self.site()
        return with_links(event, site.page_url, site.diff_url)
