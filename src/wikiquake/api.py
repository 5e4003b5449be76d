"""`read_edits` and `detect`: from any source of edits to a table, and to events."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

import msgspec
import polars as pl

from wikiquake.detection import Detection, Manifest
from wikiquake.edits import KNOWN_AT, available_columns
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.events import Event
from wikiquake.methods import causal
from wikiquake.methods.registry import choose_method
from wikiquake.period import Period, When, parse_period
from wikiquake.phrases import counted
from wikiquake.progress import Progress, silent
from wikiquake.signals.categories import category_of_titles
from wikiquake.sources import LoadedEdits, ReadOptions, Source, load_edits
from wikiquake.version import __version__
from wikiquake.wikis import database_name, is_encyclopedia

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
    progress: Progress = silent,
) -> pl.DataFrame:
    """Read files, folders, "-" (standard input) or data frames into one edit table, in order of time.

    `wiki` keeps only those wikis, and names the wiki of an input that has none. `columns` maps the table's
    column names to the input's. Raises InputError on bad input; warns of the few malformed rows it tolerates.
    """
    return _load(source, _wiki_names(wiki), columns, encoding, time_format, progress).edits


def detect(
    source: Source | Iterable[Source],
    method: str = "fused",
    *,
    wiki: str | Iterable[str] | None = None,
    start: When | None = None,
    end: When | None = None,
    include_merged: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    time_format: str | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> Detection:
    """Find the events in any source that `read_edits` takes, biggest first.

    Only events with edits between `start` and `end` are reported; earlier edits serve as warm-up. `parameters`
    are the method's, such as `as_published=True`. Without `wiki`, Wikidata, Commons and the other projects that
    are not encyclopedias are left out.
    """
    chosen, period, wikis = choose_method(method, parameters), parse_period(start, end), _wiki_names(wiki)
    loaded = _load(source, wikis, columns, encoding, time_format, progress)
    edits = _within(loaded.edits if wikis else _encyclopedias(loaded), period)
    events = causal.run(chosen.tracker(), _slices(edits, progress))
    manifest = Manifest(
        version=__version__,
        method=method,
        parameters=asdict(chosen),
        start=period.start,
        end=period.end,
        inputs=loaded.inputs,
        signals=tuple(available_columns(edits)),
        edits=_edits_by_day(edits),
    )
    shown = (
        event
        for event in events
        if (include_merged or event.status != "merged") and (period.start is None or event.end >= period.start)
    )
    return Detection([_categorised(event) for event in shown], manifest)


def _wiki_names(wiki: str | Iterable[str] | None) -> list[str]:
    lists = [wiki] if isinstance(wiki, str) else wiki or []
    return list(dict.fromkeys(database_name(name) for names in lists for name in names.split(",") if name.strip()))


def _load(
    source: Source | Iterable[Source],
    wikis: list[str],
    columns: Mapping[str, str] | None,
    encoding: str,
    time_format: str | None,
    progress: Progress,
) -> LoadedEdits:
    options = ReadOptions(
        wiki=next(iter(wikis), None), columns=columns or {}, encoding=encoding, time_format=time_format
    )
    loaded = load_edits(source, options, progress)
    for summary in loaded.inputs:
        if summary.malformed:
            skipped = counted(summary.malformed, "malformed row")
            warnings.warn(f"{summary.name}: skipped {skipped}; first, {summary.first_problem}", SkippedRowsWarning, 3)
    return LoadedEdits(_of_wikis(loaded, wikis), loaded.inputs) if wikis else loaded


def _of_wikis(loaded: LoadedEdits, wikis: list[str]) -> pl.DataFrame:
    edits = loaded.edits.filter(pl.col("wiki").is_in(wikis))
    if edits.is_empty():
        raise _wrong_wikis(loaded, " or ".join(wikis))
    return edits


def _encyclopedias(loaded: LoadedEdits) -> pl.DataFrame:
    present = loaded.edits["wiki"].unique()
    wikis = [wiki for wiki in present if is_encyclopedia(wiki)]
    if present.len() and not wikis:
        raise _wrong_wikis(loaded, "a Wikipedia")
    return loaded.edits if len(wikis) == present.len() else _of_wikis(loaded, wikis)


def _wrong_wikis(loaded: LoadedEdits, wanted: str) -> InputError:
    busiest = loaded.edits["wiki"].value_counts(sort=True)["wiki"].head(5)
    names = ", ".join(summary.name for summary in loaded.inputs[:3])
    return InputError(f"{names}: no edits of {wanted}. Choose one that is there with --wiki: {', '.join(busiest)}.")


def _within(edits: pl.DataFrame, period: Period) -> pl.DataFrame:
    known_at = edits.select(KNOWN_AT).to_series()
    stop = edits.height if period.end is None else known_at.search_sorted(period.end, side="left")
    first = 0 if period.start is None else known_at.search_sorted(period.start, side="left")
    if edits.height and first >= stop:
        span = f"{known_at[0]:%Y-%m-%d %H:%M} to {known_at[-1]:%Y-%m-%d %H:%M} UTC"
        raise InputError(f"no edits lie between --from and --to: the input runs from {span}.")
    return edits[0 if period.start is None else known_at.search_sorted(period.start - WARM_UP, side="left") : stop]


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


def _categorised(event: Event) -> Event:
    if event.category is not None:
        return event
    return msgspec.structs.replace(event, category=category_of_titles(page.title for page in event.pages))
