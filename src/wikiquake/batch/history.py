"""`history`: what happened to some pages over the years, as a timeline."""

import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from wikiquake._support.credentials import Credentials
from wikiquake._support.http import are_wikimedias
from wikiquake._support.progress import Progress, silent
from wikiquake.batch.api import WARM_UP, detect
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.extraction.pieces import digest
from wikiquake.fetching import fetch
from wikiquake.knowledge.places import default_cache
from wikiquake.model.addresses import linked_beside, script_beside
from wikiquake.model.detection import Detection
from wikiquake.model.edits import no_edits
from wikiquake.model.events import Development, Event, Level
from wikiquake.model.pasted_titles import titles_on_one_wiki
from wikiquake.model.period import Period, When, parse_period
from wikiquake.model.wikis import diff_url
from wikiquake.sources import LoadedEdits, ReadOptions, Source
from wikiquake.sources.chosen_pages import load_pages
from wikiquake.wikitext.cues.own import CuePaths, takes_cues


@takes_cues
def history(
    titles: str | Iterable[str],
    source: Source | Iterable[Source] | None = None,
    *,
    wiki: str | None = None,
    start: When | None = None,
    end: When | None = None,
    api_url: str | None = None,
    contact: str | None = None,
    credentials: Credentials | None = None,
    all_text: bool = False,
    tables: str | os.PathLike[str] | None = None,
    level: Level = "notable",
    min_confidence: float | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    cues: CuePaths = None,
    progress: Progress = silent,
    announce: Callable[[str], None] = lambda message: None,
) -> Detection:
    """The events of some pages, earliest first, from any source that `read_edits` takes or else from the wiki's API.

    A title may be an address, a [[link]] or a redirect. Of a long history, only the busy days' texts are asked for,
    unless `all_text`. What was fetched is kept in the folder `tables`, or else in the cache until it is complete.
    """
    names, wiki = titles_on_one_wiki(titles, wiki, api_url, is_asked=source is None)
    if not names:
        raise InputError("give the title of at least one page.")
    options: dict[str, Any] = {"level": level} | ({} if min_confidence is None else {"min_confidence": min_confidence})
    # Bad options are refused before any long work.
    detect(no_edits(), **options)
    period = parse_period(start, end)
    warm = Period(period.start and period.start - WARM_UP, period.end)
    if source is not None:
        if api_url or tables or all_text:
            raise InputError("--api-url, --tables and --all-text are for asking a wiki. Leave them out with --input.")
        reading = ReadOptions(wiki, columns or {}, encoding, time_format, period=warm)
        loaded = load_pages(source, names, reading, progress)
    else:
        if columns or time_format or encoding != "utf-8":
            raise InputError("--column, --encoding and --time-format describe a file. Name it with --input.")
        unfinished = default_cache() / "histories" / digest(sorted(names), wiki, api_url, warm, all_text)
        folder = Path(tables or unfinished)
        try:
            fetch(
                folder,
                pages=names,
                start=warm.start,
                end=warm.end,
                wiki=wiki,
                api_url=api_url,
                contact=contact,
                credentials=credentials,
                busy_days=not all_text,
                progress=progress,
                announce=announce,
            )
        except InputError:
            if not tables and _holds_nothing(folder):
                shutil.rmtree(folder)
            raise
        try:
            loaded = load_pages(folder, (), ReadOptions(), progress)
        finally:
            if not tables:
                shutil.rmtree(folder)
        if not tables:
            inputs = tuple(replace(each, name=each.api or each.name, format="api") for each in loaded.inputs)
            loaded = LoadedEdits(loaded.edits, inputs)
    for warning in (warning for summary in loaded.inputs for warning in summary.warnings()):
        warnings.warn(warning, SkippedRowsWarning, 3)
    wikis = loaded.edits["wiki"].unique().sort().to_list()
    found = detect(loaded.edits, wiki=wikis, start=start, end=end, progress=progress, **options)
    return _timeline(found, loaded)


def _holds_nothing(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.rglob("*.parquet"))


def _timeline(found: Detection, loaded: LoadedEdits) -> Detection:
    api_url, *others = {summary.api for summary in loaded.inputs}
    own = None if others or api_url is None or are_wikimedias(api_url) else api_url
    events = sorted(found, key=lambda event: (event.tipped_at or event.detected_at, event.id))
    if not found.manifest.simulated:
        events = [_with_net_change(linked_beside(event, own) if own else event, loaded.edits, own) for event in events]
    titles: Sequence[str] = loaded.edits["title"].unique().sort().to_list()
    return Detection(events, replace(found.manifest, inputs=loaded.inputs, titles=tuple(titles)), found.stories)


def _with_net_change(event: Event, edits: pl.DataFrame, own_api: str | None) -> Event:
    """End with one diff of all that the event did to its lead page."""
    lead = event.pages[0]
    page = edits.select("wiki", "title", "timestamp", "rev_id", "parent_id").filter(wiki=lead.wiki, title=lead.title)
    page = page.with_columns(before=pl.coalesce("parent_id", pl.col("rev_id").shift()))
    during = page.filter(pl.col("timestamp").is_between(event.start, event.end), pl.col("rev_id") > 0)
    if during.is_empty():
        return event
    before, last = during["before"][0] or during["rev_id"][0], during["rev_id"][-1]
    url = f"{script_beside(own_api)}?diff={last}" if own_api else diff_url(lead.wiki, last)
    if url is None:
        return event
    change = Development(
        at=during["timestamp"][-1],
        summary=f"All that changed in {lead.title}",
        diff_url=url if before == last else url.replace("?diff=", f"?oldid={before}&diff="),
    )
    return replace(event, developments=(*event.developments, change))
