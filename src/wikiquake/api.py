"""`read_edits` and `detect`: from any source of edits to a table, and to events."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from wikiquake import knowledge as known
from wikiquake.detection import Detection, InputSummary, Manifest
from wikiquake.edits import ARTICLE_NAMESPACE, DEFAULT_WIKI, available_columns, no_edits
from wikiquake.enrichment import categorised, known_redirects, with_items
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.events import Event
from wikiquake.history import History
from wikiquake.methods import causal
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import Method, choose_method
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.period import Period, When, parse_duration, parse_period
from wikiquake.phrases import counted
from wikiquake.progress import Progress, silent
from wikiquake.selection import of_encyclopedias, of_wikis, wiki_names, within
from wikiquake.signals.links import with_links_resolved
from wikiquake.sources import LoadedEdits, ReadOptions, Source, load_edits
from wikiquake.sources.merge import merge
from wikiquake.stories import stories_from_edits
from wikiquake.version import __version__

# Covers a story's longest life and, before it, the days of its pages' baselines.
WARM_UP = timedelta(days=30)
_SLICE_ROWS = 700_000


def read_edits(
    source: Source | Iterable[Source],
    *,
    wiki: str | Iterable[str] | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    words: bool = False,
    progress: Progress = silent,
) -> pl.DataFrame:
    """Read files, folders, "-" (standard input) or data frames into one edit table, in order of time.

    `wiki` keeps only those wikis, and names the wiki of an input that has none. `columns` maps the table's
    column names to the input's. `words` also takes the added words from a full-text dump. Raises InputError on
    bad input; warns of the few malformed rows it tolerates.
    """
    options = ReadOptions(columns=columns or {}, encoding=encoding, time_format=time_format, words=words)
    return _load(source, wiki_names(wiki), options, progress).edits


def detect(
    source: Source | Iterable[Source] | None = None,
    method: str = "fused",
    *,
    wiki: str | Iterable[str] | None = None,
    start: When | None = None,
    end: When | None = None,
    last: str | timedelta | None = None,
    api_url: str | None = None,
    include_merged: bool = False,
    index: Path | str | None = None,
    wikidata: bool = False,
    contact: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> Detection:
    """Find the events in any source that `read_edits` takes, biggest first.

    Only events with edits between `start` and `end` are reported; earlier edits warm up a causal method.
    `parameters` are the method's, such as `as_published=True`. Without `wiki`, Wikidata, Commons and the other
    projects that are not encyclopedias are left out. Types and language links come from `index`, else from the
    default index if there is one, or with `wikidata` from Wikidata's API.

    Without a source, the edits of the `last` span, such as "6h", come from each wiki's API or from `api_url`.
    """
    chosen, period, wikis = choose_method(method, parameters), parse_period(start, end), wiki_names(wiki)
    period = period.in_whole_days() if isinstance(chosen, Retrospective) else period
    options = _reading_for(
        chosen, period, ReadOptions(columns=columns or {}, encoding=encoding, time_format=time_format)
    )
    with _open_knowledge(index, wikidata, contact) as knowledge:
        if isinstance(chosen, Retrospective):
            chosen.check(knowledge)
        if last is not None and source is None:
            loaded = _load_latest(last, wikis, api_url, contact, progress)
        elif source is None or last is not None or api_url:
            raise InputError("give either files, or --last with a span such as 6h to ask the wiki itself.")
        else:
            loaded = _load(source, wikis, options, progress)
            loaded = loaded if wikis else of_encyclopedias(loaded)
        history = History(within(loaded.edits, period, options.period), loaded.page_days, loaded.redirects)
        if knowledge is not None and isinstance(chosen, Fused):
            history = replace(history, edits=with_items(history.edits, knowledge, sparing=wikidata))
        if knowledge is not None and options.links and not wikidata:
            history = replace(history, redirects=known_redirects(history, knowledge))
        shown = [
            event
            for event in _find(chosen, history, knowledge, progress)
            if (include_merged or event.status != "merged") and (period.start is None or event.end >= period.start)
        ]
        manifest = Manifest(
            version=__version__,
            method=method,
            parameters=asdict(chosen),
            start=period.start,
            end=period.end,
            inputs=loaded.inputs,
            knowledge=knowledge.name if knowledge else None,
            signals=tuple(available_columns(history.edits)),
            edits=_edits_by_day(history.edits),
        )
        return Detection(categorised(shown, knowledge), manifest, partial(stories_from_edits, edits=history.edits))


def _reading_for(method: Method, period: Period, options: ReadOptions) -> ReadOptions:
    """Spare a dump the work whose result the method would not read."""
    if isinstance(method, Retrospective):
        return replace(options, period=period, words=method.content == "words", namespaces=(ARTICLE_NAMESPACE,))
    warm = replace(period, start=period.start and period.start - WARM_UP)
    return replace(options, period=warm, links=isinstance(method, Fused))


def _open_knowledge(
    index: Path | str | None, wikidata: bool, contact: str | None
) -> AbstractContextManager[known.Knowledge | None]:
    if wikidata and index is not None:
        raise InputError("--index and --wikidata are two sources of the same knowledge. Give one of them.")
    if wikidata:
        return known.open_wikidata(contact=contact)
    return known.open_index(None if index is None else Path(index)) or nullcontext()


def _load(source: Source | Iterable[Source], wikis: list[str], options: ReadOptions, progress: Progress) -> LoadedEdits:
    loaded = load_edits(source, replace(options, wiki=next(iter(wikis), None)), progress)
    for summary in loaded.inputs:
        if summary.malformed:
            skipped = counted(summary.malformed, "malformed row")
            warnings.warn(f"{summary.name}: skipped {skipped}; first, {summary.first_problem}", SkippedRowsWarning, 3)
    return of_wikis(loaded, wikis) if wikis else loaded


def _load_latest(
    last: str | timedelta, wikis: list[str], api_url: str | None, contact: str | None, progress: Progress
) -> LoadedEdits:
    from wikiquake.sources.api import Site, read_period

    end = datetime.now(UTC)
    start = end - (parse_duration(last) if isinstance(last, str) else last)
    tables, inputs = [no_edits()], []
    names: Sequence[str | None] = wikis
    for wiki in names or [None if api_url else DEFAULT_WIKI]:
        with closing(Site.open(wiki, api_url, contact)) as site:
            tables.append(pl.concat([no_edits(), *read_period(site, start, end, progress)]))
            inputs.append(InputSummary(name=site.api.url, format="api", edits=tables[-1].height))
    return LoadedEdits(merge(tables), tuple(inputs))


def _find(method: Method, history: History, knowledge: known.Knowledge | None, progress: Progress) -> list[Event]:
    if isinstance(method, Retrospective):
        progress("Detecting", 0, None)
        return method.detect(history, knowledge)
    return causal.run(method.tracker(), _slices(with_links_resolved(history), progress))


def _slices(edits: pl.DataFrame, progress: Progress) -> Iterator[pl.DataFrame]:
    for done in range(0, edits.height, _SLICE_ROWS):
        progress("Detecting", done, edits.height)
        yield edits.slice(done, _SLICE_ROWS).rechunk()
    progress("Detecting", edits.height, edits.height)


def _edits_by_day(edits: pl.DataFrame) -> dict[str, dict[date, int]]:
    counts = edits.lazy().group_by("wiki", day=pl.col("timestamp").dt.epoch("d")).len().sort("wiki", "day")
    by_wiki: dict[str, dict[date, int]] = {}
    for wiki, day, count in counts.with_columns(pl.col("day").cast(pl.Date)).collect().iter_rows():
        by_wiki.setdefault(wiki, {})[day] = count
    return by_wiki
