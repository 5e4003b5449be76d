"""`read_edits`, `detect` and `edits_of`: from any source of edits to a table, to events, and back."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from wikiquake import knowledge as known
from wikiquake._support.progress import Progress, silent
from wikiquake._support.version import __version__
from wikiquake.batch.at_once import find_at_once
from wikiquake.batch.descriptions import as_they_stood
from wikiquake.batch.sliced import find_in_slices
from wikiquake.batch.survey import Preparation, Survey
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.knowledge.page_facts import category_facts
from wikiquake.methods.counted import counted_edits, followed_edits, pages_of
from wikiquake.methods.fused import Fused
from wikiquake.methods.registry import Method, choose_method
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.model.addresses import linked_beside, without_links
from wikiquake.model.detection import Detection, InputSummary, Manifest
from wikiquake.model.edits import ARTICLE_NAMESPACE, with_own_text
from wikiquake.model.events import RANK, Event, Level
from wikiquake.model.filters.event_filter import EventFilter, Names
from wikiquake.model.page_facts import page_facts
from wikiquake.model.period import Period, When, parse_duration, parse_period
from wikiquake.model.simulated import is_simulated
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.signals.marks import page_key
from wikiquake.sources import ReadOptions, Source, load_edits
from wikiquake.sources.reader import Reader, warn_of_missing_periods
from wikiquake.sources.selection import Scope, as_typed, wiki_names
from wikiquake.sources.slices import SlicedEdits
from wikiquake.wikitext.cues.own import CuePaths, takes_cues

if TYPE_CHECKING:
    from wikiquake._support.credentials import Credentials

# Covers all but the longest stories and, before them, the days of their pages' baselines.
WARM_UP = timedelta(days=30)
# The keywords of `detect` that choose among the events and change none.
_CHOOSING_EVENTS = ("level", "category", "kind", "country", "pages", "text", "include_merged")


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
    wikis = wiki_names(wiki)
    loaded = load_edits(source, replace(options, wiki=next(iter(wikis), None)), progress)
    _warn_of_left_out(loaded.inputs)
    return Scope(wikis).of(loaded)[0].edits if wikis else loaded.edits


@takes_cues
def detect(
    source: Source | Iterable[Source] | None = None,
    method: str = "fused",
    *,
    wiki: str | Iterable[str] | None = None,
    start: When | None = None,
    end: When | None = None,
    last: str | timedelta | None = None,
    api_url: str | None = None,
    level: Level = "notable",
    category: Names = None,
    kind: Names = None,
    country: Names = None,
    pages: Names = None,
    text: Names = None,
    include_merged: bool = False,
    scheduler: str | None = None,
    index: Path | str | None = None,
    wikidata: bool = False,
    contact: str | None = None,
    credentials: "Credentials | None" = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    cues: CuePaths = None,
    progress: Progress = silent,
    **parameters: Any,
) -> Detection:
    """Find the events in any source that `read_edits` takes, biggest first.

    Only events with edits between `start` and `end` are reported; earlier edits warm up a causal method.
    `level` is the least that is reported: "tip" adds claims that nobody has confirmed. It, `category`, `kind`,
    `country`, `pages` and `text` choose among the events afterwards, as `Detection.filter` does.
    `parameters` are the method's, such as `as_published=True`. Without `wiki`, Wikidata, Commons and the other
    projects that are not encyclopedias are left out. Types and language links come from `index`, else from the
    default index if there is one, or with `wikidata` from Wikidata's API.

    Without a source, the edits of the `last` span, such as "6h", come from each wiki's API or from `api_url`.
    A causal method reads any length of time in slices, with `scheduler` on that Dask cluster.
    """
    typed = as_typed(wiki)
    wanted = EventFilter(level=level, category=category, kind=kind, country=country, pages=pages, text=text)
    chosen, period, wikis = choose_method(method, parameters), parse_period(start, end), wiki_names(typed)
    period = period.in_whole_days() if isinstance(chosen, Retrospective) else period
    given = ReadOptions(next(iter(wikis), None), columns or {}, encoding, time_format)
    options = _reading_for(chosen, period, given)
    selection = Scope(wikis, period, options.period)
    if (source is None) == (last is None) or (api_url and source is not None):
        raise InputError("give either files, or --last with a span such as 6h to ask the wiki itself.")
    for name in typed if source is None and api_url is None else ():
        check_wikimedia_has(name)
    with _open_knowledge(index, wikidata, contact) as knowledge:
        if isinstance(chosen, Retrospective):
            chosen.check(knowledge)
        if source is None or wikidata or isinstance(chosen, Retrospective):
            if scheduler is not None:
                raise InputError("--scheduler runs fused, spike and coedit on files, without --wikidata. Leave it out.")
            if source is None:
                from wikiquake.batch.latest import load_latest

                span = last if isinstance(last, timedelta) else parse_duration(last or "0")
                loaded = load_latest(
                    span, wikis, api_url, contact, progress, claims=options.claims, credentials=credentials
                )
                selection = replace(selection, wikis=loaded.edits["wiki"].unique().to_list())
            else:
                loaded = load_edits(source, options, progress)
                _require_texts(chosen, loaded.inputs)
            found = find_at_once(chosen, loaded, selection, knowledge, progress, sparing=wikidata)
        elif scheduler is None:
            found = find_in_slices(chosen, Reader(source, options), selection, knowledge, progress)
        else:
            from wikiquake.batch.clustered import find_on_cluster

            index_path = Path(index or known.default_index()).resolve() if knowledge else None
            found = find_on_cluster(scheduler, chosen, Reader(source, options), selection, index_path, progress)
        _warn_of_left_out(found.inputs)
        warn_of_missing_periods(found.inputs, period)
        shown = [
            event
            for event in found.events
            if (include_merged or event.status != "merged")
            and (period.start is None or event.end >= period.start)
            and RANK[event.level] >= RANK[level]
        ]
        edits_by_day = found.tally.edits_by_day()
        simulated = _is_mostly_simulated(edits_by_day)
        shown = [*map(without_links, shown)] if simulated else _on_own_wiki(shown, found.inputs)
        manifest = Manifest(
            version=__version__,
            method=method,
            parameters=asdict(chosen),
            start=period.start,
            end=period.end,
            simulated=simulated,
            inputs=found.inputs,
            knowledge=knowledge.name if knowledge else None,
            signals=found.tally.signals,
            edits=edits_by_day,
        )
        shown = _with_categories(shown, found.facts, knowledge)
        return Detection([*filter(wanted.passes, shown)], manifest, found.stories)


@takes_cues
def edits_of(
    event: Event,
    source: Source | Iterable[Source],
    *,
    wiki: str | Iterable[str] | None = None,
    start: When | None = None,
    end: When | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    cues: CuePaths = None,
    progress: Progress = silent,
    **parameters: Any,
) -> pl.DataFrame:
    """The edits that an event counts, as an edit table in order of time.

    Give the source and the keywords that `detect` was given. Raises InputError if they do not give each page the
    event's numbers of edits and editors.
    """
    if not isinstance(event, Event):
        raise InputError(f"a {type(event).__name__} is not an event. Give one event, such as detection[0].")
    parameters = {name: value for name, value in parameters.items() if name not in _CHOOSING_EVENTS}
    method, period, wikis = choose_method(event.method, parameters), parse_period(start, end), wiki_names(wiki)
    period = period.in_whole_days() if isinstance(method, Retrospective) else period
    given = ReadOptions(next(iter(wikis), None), columns or {}, encoding, time_format)
    options = _reading_for(method, period, given)
    selection, keys = Scope(wikis, period, options.period), pages_of(event)["page"].implode()
    edits = SlicedEdits(Reader(source, options), progress)

    def own(slices: Iterator[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(with_own_text(each.filter(page_key(each).is_in(keys))) for each in slices)

    def replay(fused: Fused) -> pl.DataFrame:
        preparation = Preparation(selection, edits.redirects, None, death_dates=True)
        survey = preparation.survey(edits.batches(progress)) if preparation.needs_survey else Survey()
        return edits.consume(
            lambda slices: followed_edits(
                fused, (chunk for each in slices for chunk in preparation.chunks(each, survey, []))
            ),
            progress,
        )

    return counted_edits(event, method, selection.split(edits.consume(own, progress))[0], replay)


def _require_texts(method: Method, inputs: Iterable[InputSummary]) -> None:
    for summary in inputs:
        if isinstance(method, Retrospective) and method.over_edits < summary.over_edits:
            raise InputError(
                f"{summary.name}: only its busy pages have text. Give --over-edits {summary.over_edits} or more, "
                "as it was fetched."
            )


def _is_mostly_simulated(edits: Mapping[str, Mapping[date, int]]) -> bool:
    """A simulated dump has earlier revisions too, and a real table may have a misdated row."""
    return sum(count if is_simulated(day) else -count for days in edits.values() for day, count in days.items()) > 0


def _on_own_wiki(events: list[Event], inputs: Iterable[InputSummary]) -> list[Event]:
    """Someone's own wiki is not at the address that its name suggests."""
    api_url, *others = {summary.api for summary in inputs} or {None}
    if others or api_url is None:
        return events
    from wikiquake._support.http import are_wikimedias

    return events if are_wikimedias(api_url) else [linked_beside(event, api_url) for event in events]


def _with_categories(events: list[Event], stated: pl.DataFrame, knowledge: known.Knowledge | None) -> list[Event]:
    """The events are worth having even when their types cannot be had."""
    try:
        facts = category_facts(events, knowledge) if knowledge else page_facts()
    except OSError as error:
        warnings.warn(f"{error} The categories were chosen without the pages' types.", stacklevel=3)
        facts = page_facts()
    return as_they_stood(events, page_facts(stated, facts))


def _reading_for(method: Method, period: Period, options: ReadOptions) -> ReadOptions:
    """Spare a dump the work whose result the method would not read."""
    if isinstance(method, Retrospective):
        return replace(
            options, period=period, claims=False, words=method.content == "words", namespaces=(ARTICLE_NAMESPACE,)
        )
    warm = replace(period, start=period.start and period.start - WARM_UP)
    return replace(options, period=warm, links=isinstance(method, Fused), claims=isinstance(method, Fused))


def _open_knowledge(
    index: Path | str | None, wikidata: bool, contact: str | None
) -> AbstractContextManager[known.Knowledge | None]:
    if wikidata and index is not None:
        raise InputError("--index and --wikidata are two sources of the same knowledge. Give one of them.")
    if wikidata:
        return known.open_wikidata(contact=contact)
    return known.open_index(None if index is None else Path(index)) or nullcontext()


def _warn_of_left_out(inputs: Iterable[InputSummary]) -> None:
    for summary in inputs:
        for warning in summary.warnings():
            warnings.warn(warning, SkippedRowsWarning, 3)
