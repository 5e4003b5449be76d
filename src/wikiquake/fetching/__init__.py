"""`fetch`: the tables that `extract` makes of a dump, from a wiki's Action API."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from wikiquake._support.credentials import Credentials
from wikiquake._support.files import atomic_write
from wikiquake._support.phrases import counted
from wikiquake._support.progress import Progress, silent
from wikiquake._support.version import __version__
from wikiquake.errors import InputError
from wikiquake.extraction import layout
from wikiquake.extraction.layout import STAGED_TABLES, save_manifest
from wikiquake.extraction.pieces import STAGED, existing_piece, stage
from wikiquake.extraction.workers import Workers
from wikiquake.fetching import plan
from wikiquake.model.edits import no_edits
from wikiquake.model.events import EPOCH
from wikiquake.model.history import History
from wikiquake.model.pasted_titles import titles_on_one_wiki
from wikiquake.model.period import When, parse_period
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.sources.api import Site, listing
from wikiquake.sources.api.pages import read_pages, redirects_among
from wikiquake.sources.api.revisions import IDS_A_REQUEST, with_deltas
from wikiquake.sources.api.topic import topic_pages
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.extracted import scan_files
from wikiquake.sources.tables.folder_manifest import (
    FORMAT_VERSION,
    TABLES,
    Fetched,
    FolderManifest,
    Settings,
    Topic,
    fetched_part,
)
from wikiquake.wikitext.cues.own import CuePaths, takes_cues

_LISTED = ".listed"
# An interrupt loses the work on about this many edits, which is some 10 to 25 requests.
EDITS_A_LISTING, EDITS_A_PART = 2500, 500
_PAGES_A_LISTING = 25
_SLOW_SECONDS = 120


@dataclass(frozen=True)
class Fetching:
    """What the folder holds. `until` is the period's end, or the time of the first run if that was earlier."""

    pages: int
    revisions: int
    until: datetime


@takes_cues
def fetch(
    output: str | os.PathLike[str],
    *,
    start: When | None = None,
    end: When | None = None,
    wiki: str | None = None,
    api_url: str | None = None,
    contact: str | None = None,
    credentials: Credentials | None = None,
    text: bool = False,
    words: bool = False,
    namespaces: Collection[int] | None = (0,),
    pages: str | Iterable[str] = (),
    categories: str | Iterable[str] = (),
    linked: bool = False,
    over_edits: int = 0,
    busy_days: bool = False,
    cues: CuePaths = None,
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda message: None,
) -> Fetching:
    """Write a period's edits to the folder `output`, as Parquet. Run again with the same arguments to resume.

    `text` adds claims, links, page-days and redirects, and `words` adds the words as well. `namespaces=None` keeps all.
    `pages` and `categories` narrow it to a topic, always with text, and `linked` adds the pages that those link to.
    Text can be spared: `over_edits` reads only the articles with more edits, and `busy_days` only a long history's
    busy days. `announce` is told beforehand how many requests it will take, unless a whole wiki is quickly done.
    """
    titles, wiki = titles_on_one_wiki(pages, wiki, api_url)
    groups, wiki = titles_on_one_wiki(categories, wiki, api_url)
    is_topic = bool(titles or groups)
    if start is None and not is_topic:
        raise InputError("give --from, or choose some pages with --page or --category.")
    if linked and not is_topic:
        raise InputError("--linked adds the pages that a topic links to. Give --page or --category too.")
    if over_edits < 0 or (over_edits and busy_days):
        raise InputError(f"--over-edits {over_edits}: give a number of edits, such as 50, and no busy_days.")
    period = parse_period(start, end)
    if period.start and period.start > datetime.now(UTC):
        raise InputError(f"--from {start}: give a time in the past. Times are in UTC.")
    if wiki and api_url is None:
        check_wikimedia_has(wiki)
    text = text or words or is_topic or busy_days or over_edits > 0
    settings = Settings.of(period, namespaces, words, wiki, claims=text)
    topic = Topic(tuple(sorted(titles)), tuple(sorted(groups)), linked) if is_topic else None
    with Site.open(wiki, api_url, contact, credentials) as site, layout.writing(Path(output), "fetch"):
        choice = Fetched(api=site.api.url, text=text, topic=topic, over_edits=over_edits, busy_days=busy_days)
        job = _Job(site, Path(output), settings, choice, progress, announce)
        if not job.state.is_listed:
            if topic:
                job.list_topic(topic)
            else:
                job.list_wiki()
        if not job.manifest.finished:
            job.write_parts()
    return Fetching(job.state.pages, job.state.revisions, job.state.listed_until or EPOCH)


class _Job:
    """A file counts once the manifest says so, and any other is cleared away, so no edit is lost or doubled."""

    def __init__(
        self,
        site: Site,
        path: Path,
        settings: Settings,
        choice: Fetched,
        progress: Progress,
        announce: Callable[[str], None],
    ) -> None:
        self._site, self._path, self._progress, self._announce = site, path, progress, announce
        self._is_selective = bool(choice.topic or choice.over_edits or choice.busy_days)
        self._latency = 0.0
        self._links_asked: set[str] = set()
        self.state = choice
        self.manifest = FolderManifest(version=__version__, settings=settings, fetched=self.state)
        with naming_input(str(path)):
            earlier = layout.earlier_manifest(path, self.manifest.command)
            if earlier and earlier.fetched and earlier.fetched.listed_until:
                layout.follow_earlier(path, earlier, self.manifest)
                if all((path / name).is_file() for name in _files(earlier, earlier.fetched)):
                    self.manifest, self.state = earlier, earlier.fetched
                    if not earlier.finished:
                        earlier.format_version = FORMAT_VERSION
            self._settings = self.manifest.settings
            self._tidy()

    def list_topic(self, topic: Topic) -> None:
        """Page by page, each up to the time of the first run."""
        site, state = self._site, self.state
        if state.listed_until is None:
            self._progress("Finding the pages", 0, None)
            found = topic_pages(site, topic.titles, topic.categories, topic.linked, self._settings.namespaces)
            state.unlisted, state.listed_until = list(found), self._end(self._reach())
        span, total = listing.span_of(self._settings.start or EPOCH, state.listed_until), len(state.unlisted)
        self._tell(f"listing the edits of {counted(total, 'page')} takes at least", total)
        while state.unlisted:
            waiting, done = no_edits(), 0
            while done < min(len(state.unlisted), _PAGES_A_LISTING) and waiting.height < EDITS_A_LISTING:
                for edits in listing.page_revisions(site, state.unlisted[done], span):
                    waiting = pl.concat([waiting, edits])
                    self._progress("Listing the pages' edits", total - len(state.unlisted) + done, total)
                done += 1
            state.unlisted = state.unlisted[done:]
            state.is_listed = not state.unlisted
            self._save_listing(waiting)

    def list_wiki(self) -> None:
        """Histories are what a dump holds. Recent changes, as far as they reach, add bot flags and save requests."""
        site, state = self._site, self.state
        reach = self._reach()
        start, end = self._settings.start or EPOCH, self._end(reach)
        whole, span = listing.span_of(start, end), listing.span_of(state.listed_until or start, end)
        waiting, is_first = no_edits(), True
        for edits in listing.all_revisions(site, span):
            last = listing.last_second(edits)
            if is_first:
                what = "listing the edits takes about" if self._is_selective else "this takes about"
                self._tell(what, self._estimate(edits, span, reach))
            waiting, is_first = pl.concat([waiting, edits]), False
            if waiting.height >= EDITS_A_LISTING and last > span.start:
                # The next reply may hold more of the last second.
                waiting = self._keep(waiting, range(span.start, last), reach)
                span = range(last, span.stop)
            self._progress(f"Listing the edits of {site.wiki}", last - whole.start, len(whole))
        state.is_listed = True
        self._keep(waiting, span, reach)

    def write_parts(self) -> None:
        state = self.state
        edits = plan.planned(self._listed(), state)
        left = edits.filter(pl.col("page_id") > state.last_page)
        parts = list(plan.parts(left, EDITS_A_PART)) if left.height or state.parts else [left]
        if self._is_selective and left.height:
            read = left.filter("read")
            texts = f"{counted(read.height, 'edit')} of {counted(read['page_id'].n_unique(), 'page')}"
            self._tell(f"reading {texts} takes at least", sum(map(plan.requests_for, parts)))
        for part in parts:
            stage(self._read(part), self._path, fetched_part(state.parts), even_empty=True)
            state.parts, state.last_page = state.parts + 1, part["page_id"][-1] if part.height else 0
            state.pages, state.revisions = state.pages + part["page_id"].n_unique(), state.revisions + part.height
            save_manifest(self._path, self.manifest)
            self._progress("Reading texts" if state.text else "Reading sizes", state.revisions, edits.height)
        pieces = [existing_piece(self._path, f"{STAGED}/{name}") for name in state.files]
        self.manifest.pages = state.pages
        layout.publish(self._path, self.manifest, pieces, Workers(1), self._progress)
        self._tidy()

    def _read(self, part: pl.DataFrame) -> History:
        site, edits = self._site, part.drop("read", "sized")
        unread = edits.filter(~part["read"] & ~part["sized"])
        # A parent that is among the edits is not asked for.
        sized = with_deltas(site, edits, part["sized"]).filter(part["sized"])
        if not part["read"].any():
            return History(pl.concat([sized, unread]))
        read = read_pages(site, edits.filter(part["read"]), self._settings.read_options())
        redirects = read.redirects
        if self._is_selective and not self.state.busy_days:
            # Most links lead to pages that are not read, whose redirects would otherwise be unknown.
            links = read.edits.select(pl.col("links").explode().append(pl.col("links_touched").explode()).drop_nulls())
            new = set(links.to_series()) - self._links_asked
            redirects = pl.concat([redirects, redirects_among(site, sorted(new))]).unique(maintain_order=True)
            self._links_asked |= new
        return History(pl.concat([read.edits, sized, unread]), read.page_days, redirects)

    def _reach(self) -> listing.Reach:
        began = time.monotonic()
        reach = listing.recent_reach(self._site)
        self._latency = time.monotonic() - began
        return reach

    def _end(self, reach: listing.Reach) -> datetime:
        now = datetime.fromtimestamp(reach.now + 1, UTC)
        return min(self._settings.end or now, now)

    def _tell(self, what: str, requests: int) -> None:
        interval = self._site.api.interval
        if self._is_selective or requests * interval >= _SLOW_SECONDS:
            if not (interval or self._latency):
                self._reach()
            self._announce(f"{what} {plan.cost(requests, interval, 0.0 if interval else self._latency)}")

    def _keep(self, edits: pl.DataFrame, span: range, reach: listing.Reach) -> pl.DataFrame:
        """Save the span's edits, and return the later ones."""
        until = datetime.fromtimestamp(span.stop, UTC)
        kept = self._wanted(edits.filter(pl.col("timestamp") < until))
        if kept.height:
            recent = listing.recent_changes(self._site, range(max(span.start, reach.first - 1), span.stop))
            known = pl.concat([no_edits(), *recent]).select("rev_id", "bot", "delta").unique("rev_id")
            kept = kept.update(known, on="rev_id")
        self.state.listed_until = until
        self._save_listing(kept)
        return edits.filter(pl.col("timestamp") >= until)

    def _save_listing(self, edits: pl.DataFrame) -> None:
        with atomic_write(self._path / _listing(self.state.listings)) as file:
            edits.write_parquet(file)
        self.state.listings += 1
        save_manifest(self._path, self.manifest)

    def _wanted(self, edits: pl.DataFrame) -> pl.DataFrame:
        namespaces = self._settings.namespaces
        return edits if namespaces is None else edits.filter(pl.col("namespace").is_in(list(namespaces)))

    def _listed(self) -> pl.DataFrame:
        """In order of page. One that was moved during the listing gets its latest title throughout."""
        try:
            edits = scan_files([self._path / _listing(n) for n in range(self.state.listings)], "edits").collect()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{self._path / _LISTED}: a file here is damaged. Delete them and run again.") from error
        latest = pl.col("namespace", "title").last().over("page_id")
        return edits.with_columns(latest).sort("page_id", "timestamp", "rev_id")

    def _estimate(self, first: pl.DataFrame, span: range, reach: listing.Reach) -> int:
        """If the whole span is as busy as its first reply, and each page needs one earlier revision."""
        is_all = first.height < listing.ROWS_A_REQUEST
        replies = 1 if is_all else len(span) / (listing.last_second(first) + 1 - span.start)
        recent_share = len(range(max(span.start, reach.first), span.stop)) / len(span)
        wanted = self._wanted(first)
        pages = wanted["page_id"].n_unique()
        ids = wanted.height + 2 * pages if self.state.text else pages * (1 - recent_share)
        return math.ceil(replies * (1 + recent_share + (0 if self._is_selective else ids) / IDS_A_REQUEST))

    def _tidy(self) -> None:
        layout.prepare(self._path, self.manifest, (_LISTED, *TABLES, *STAGED_TABLES), _files(self.manifest, self.state))


def _files(manifest: FolderManifest, state: Fetched) -> list[str]:
    if manifest.finished:
        return [file.name for file in manifest.files]
    return [*map(_listing, range(state.listings)), *(f"{STAGED}/{name}" for name in state.files)]


def _listing(number: int) -> str:
    return f"{_LISTED}/{fetched_part(number)}.parquet"
