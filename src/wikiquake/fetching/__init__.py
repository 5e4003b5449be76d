"""`fetch`: the tables that `extract` makes of a dump, from a wiki's Action API."""

import math
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from wikiquake._support.credentials import Credentials
from wikiquake._support.files import atomic_write
from wikiquake._support.phrases import counted, duration
from wikiquake._support.progress import Progress, silent
from wikiquake._support.version import __version__
from wikiquake.action_api import ANONYMOUS_REQUESTS_A_MINUTE, IDENTIFIED_REQUESTS_A_MINUTE
from wikiquake.errors import InputError
from wikiquake.extraction import layout
from wikiquake.extraction.layout import STAGED_TABLES, save_manifest
from wikiquake.extraction.pieces import STAGED, existing_piece, stage
from wikiquake.extraction.workers import Workers
from wikiquake.model.edits import no_edits
from wikiquake.model.history import History
from wikiquake.model.period import When, parse_period
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.sources.api import Site, listing
from wikiquake.sources.api.pages import read_pages
from wikiquake.sources.api.revisions import IDS_A_REQUEST, with_deltas
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.extracted import scan_files
from wikiquake.sources.tables.folder_manifest import (
    FORMAT_VERSION,
    TABLES,
    Fetched,
    FolderManifest,
    Settings,
    fetched_part,
)
from wikiquake.wikitext.cues.own import CuePaths, takes_cues

_LISTED = ".listed"
# An interrupt loses the work on about this many edits, which is some 10 to 25 requests.
EDITS_A_LISTING, EDITS_A_PART = 2500, 500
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
    start: When,
    end: When | None = None,
    wiki: str | None = None,
    api_url: str | None = None,
    contact: str | None = None,
    credentials: Credentials | None = None,
    text: bool = False,
    words: bool = False,
    namespaces: Collection[int] | None = (0,),
    cues: CuePaths = None,
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda message: None,
) -> Fetching:
    """Write a period's edits to the folder `output`, as Parquet. Run again with the same arguments to resume.

    `text` adds claims, links, page-days and redirects, and `words` adds the words as well. `namespaces=None` keeps all.
    `announce` is told early on how long it will take, if Wikimedia's rate limit makes that long.
    """
    period = parse_period(start, end)
    if period.start is None or period.start > datetime.now(UTC):
        raise InputError(f"--from {start}: give a time in the past. Times are in UTC.")
    if wiki and api_url is None:
        check_wikimedia_has(wiki)
    settings = Settings.of(period, namespaces, words, wiki, claims=text or words)
    with Site.open(wiki, api_url, contact, credentials) as site, layout.writing(Path(output), "fetch"):
        job = _Job(site, Path(output), settings, text or words, progress)
        if not job.state.is_listed:
            job.list_edits(period.start, announce)
        if not job.manifest.finished:
            job.write_parts()
    return Fetching(job.state.pages, job.state.revisions, job.state.listed_until or period.start)


class _Job:
    """A file counts once the manifest says so, and any other is cleared away, so no edit is lost or doubled."""

    def __init__(self, site: Site, path: Path, settings: Settings, text: bool, progress: Progress) -> None:
        self._site, self._path, self._progress = site, path, progress
        self.state = Fetched(api=site.api.url, text=text)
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

    def list_edits(self, start: datetime, announce: Callable[[str], None]) -> None:
        """Histories are what a dump holds. Recent changes, as far as they reach, add bot flags and save requests."""
        site, state = self._site, self.state
        reach = listing.recent_reach(site)
        now = datetime.fromtimestamp(reach.now + 1, UTC)
        end = min(self._settings.end or now, now)
        whole, span = listing.span_of(start, end), listing.span_of(state.listed_until or start, end)
        waiting, is_first = no_edits(), True
        for edits in listing.all_revisions(site, span):
            last = listing.last_second(edits)
            if is_first and (estimate := self._estimate(edits, span, reach)):
                announce(estimate)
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
        edits = self._listed()
        left = edits.filter(pl.col("page_id") > state.last_page)
        for part in _parts(left) if left.height or state.parts else [left]:
            if state.text:
                tables = read_pages(self._site, part, self._settings.read_options())
            else:
                tables = History(with_deltas(self._site, part))
            stage(tables, self._path, fetched_part(state.parts), even_empty=True)
            state.parts, state.last_page = state.parts + 1, part["page_id"][-1] if part.height else 0
            state.pages, state.revisions = state.pages + part["page_id"].n_unique(), state.revisions + part.height
            save_manifest(self._path, self.manifest)
            self._progress("Reading texts" if state.text else "Reading sizes", state.revisions, edits.height)
        pieces = [existing_piece(self._path, f"{STAGED}/{name}") for name in state.files]
        self.manifest.pages = state.pages
        layout.publish(self._path, self.manifest, pieces, Workers(1), self._progress)
        self._tidy()

    def _keep(self, edits: pl.DataFrame, span: range, reach: listing.Reach) -> pl.DataFrame:
        """Save the span's edits, and return the later ones."""
        until = datetime.fromtimestamp(span.stop, UTC)
        kept = self._wanted(edits.filter(pl.col("timestamp") < until))
        if kept.height:
            recent = listing.recent_changes(self._site, range(max(span.start, reach.first - 1), span.stop))
            known = pl.concat([no_edits(), *recent]).select("rev_id", "bot", "delta").unique("rev_id")
            kept = kept.update(known, on="rev_id")
        with atomic_write(self._path / _listing(self.state.listings)) as file:
            kept.write_parquet(file)
        self.state.listings, self.state.listed_until = self.state.listings + 1, until
        save_manifest(self._path, self.manifest)
        return edits.filter(pl.col("timestamp") >= until)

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

    def _estimate(self, first: pl.DataFrame, span: range, reach: listing.Reach) -> str | None:
        """If the whole span is as busy as its first reply, and each page needs one earlier revision."""
        is_all = first.height < listing.ROWS_A_REQUEST
        replies = 1 if is_all else len(span) / (listing.last_second(first) + 1 - span.start)
        recent_share = len(range(max(span.start, reach.first), span.stop)) / len(span)
        wanted = self._wanted(first)
        pages = wanted["page_id"].n_unique()
        ids = wanted.height + 2 * pages if self.state.text else pages * (1 - recent_share)
        requests = math.ceil(replies * (1 + recent_share + ids / IDS_A_REQUEST))
        interval = self._site.api.interval
        if requests * interval < _SLOW_SECONDS:
            return None
        time = duration(round(requests * interval))
        message = f"this takes about {counted(requests, 'request')}, or {time} at Wikimedia's rate limit."
        if interval >= 60 / ANONYMOUS_REQUESTS_A_MINUTE:
            faster = duration(requests * 60 // IDENTIFIED_REQUESTS_A_MINUTE)
            message += f" With --contact it could take as little as {faster}."
        return f"{message} You can interrupt it and run it again to resume."

    def _tidy(self) -> None:
        layout.prepare(self._path, self.manifest, (_LISTED, *TABLES, *STAGED_TABLES), _files(self.manifest, self.state))


def _files(manifest: FolderManifest, state: Fetched) -> list[str]:
    if manifest.finished:
        return [file.name for file in manifest.files]
    return [*map(_listing, range(state.listings)), *(f"{STAGED}/{name}" for name in state.files)]


def _listing(number: int) -> str:
    return f"{_LISTED}/{fetched_part(number)}.parquet"


def _parts(edits: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Whole pages, from edits in order of page."""
    first = 0
    for end in edits["page_id"].rle().struct.field("len").cum_sum():
        if end - first >= EDITS_A_PART or end == edits.height:
            yield edits[first:end]
            first = end
