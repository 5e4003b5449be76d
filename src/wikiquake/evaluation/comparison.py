"""Methods side by side, against labels or against the Current events portal."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from wikiquake.errors import InputError
from wikiquake.evaluation.label_files import LabelFile, read_labels
from wikiquake.evaluation.labels import Measurement, Run, judge, measure
from wikiquake.evaluation.news import NewsMeasurement, measure_news
from wikiquake.evaluation.portal.items import Item
from wikiquake.evaluation.portal.overlap import COLOURS, Overlap, days_of, overlap, widened
from wikiquake.evaluation.portal.reading import fetch_portal, read_portal
from wikiquake.model.detection import UNNAMED, Detection
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.events import CATEGORIES, Event, Level
from wikiquake.model.wikis import database_name
from wikiquake.saved import NO_TIME, read_events
from wikiquake.sources.api.site import Site

File = str | os.PathLike[str]
Events = Iterable[Event] | File
MAX_TOLERANCE_DAYS = 31
_NOT_PRECISION = (
    "The portal omits most sport and entertainment, so overlap is not precision: a red event may well be true."
)
_ONLY_JUDGED = (
    "These labels are verdicts on one run's events. On that run, only the judged events count, "
    "and only precision, tip_precision, category and the counts measure anything."
)


class LabelEvaluation(NamedTuple):
    methods: dict[str, Measurement]
    notes: list[str]
    news: dict[str, NewsMeasurement]

    def to_frame(self) -> pl.DataFrame:
        """One row a method: its figures, each share's interval, and its true events by category.

        A share is null where there was nothing to count.
        """
        rows = []
        for name, measured in self.methods.items():
            row: dict[str, object] = {"method": name, "true_events": measured.true, "false_events": measured.false}
            for part in (measured, self.news[name]):
                row |= part.figures._asdict()
                for figure, interval in part.intervals.items():
                    low, high = interval or (None, None)
                    row |= {figure: row[figure] if interval else None, f"{figure}_low": low, f"{figure}_high": high}
            rows.append(
                row | {f"true_{each}": measured.true_by_category.get(each, 0) for each in (*CATEGORIES, "none")}
            )
        return pl.DataFrame(rows, infer_schema_length=None).cast({pl.Null: pl.Float64})


class PortalEvaluation(NamedTuple):
    methods: dict[str, Overlap]
    notes: list[str]
    # Given labels, the same for the events that they call true.
    true_events: dict[str, Overlap]

    def to_frame(self) -> pl.DataFrame:
        """One row for each method and side. `among` is "all" of its events or, given labels, the "true" ones."""
        counts = (*COLOURS, "not_compared")
        return pl.DataFrame(
            {"method": name, "among": among, "side": side} | {count: getattr(found, count) for count in counts}
            for among, overlaps in (("all", self.methods), ("true", self.true_events))
            for name, each in overlaps.items()
            for side, found in (("events", each.events), ("stories", each.stories))
        )


class _Run(NamedTuple):
    """One method's events from one source."""

    source: str
    position: int
    detection: Detection


def evaluate_labels(
    events: Events | Sequence[Events], labels: File | Sequence[File], *, wiki: str = DEFAULT_WIKI
) -> LabelEvaluation:
    """Each method's figures. With one labels file for each of several sources, a method's runs are pooled."""
    runs = runs_of(events, "tip")
    scored, notes = _with_labels(runs, labels, wiki)
    columns: dict[str, list[Run]] = defaultdict(list)
    for name, (run, its_labels) in scored.items():
        columns[run.manifest.method if len(_files(labels)) > 1 else name].append((run, its_labels))
    return LabelEvaluation(
        {name: measure(pooled) for name, pooled in columns.items()},
        notes + _simulated(runs),
        {name: measure_news(pooled) for name, pooled in columns.items()},
    )


def _with_labels(
    runs: list[_Run], labels: File | Sequence[File], wiki: str
) -> tuple[dict[str, tuple[Detection, LabelFile]], list[str]]:
    """By name, each run that the labels can score, with its own; and notes."""
    files = _files(labels)
    sources = runs[-1].position + 1
    if len(files) not in (1, sources):
        raise InputError(f"There are {len(files)} labels files for {sources} of events. Give one, or one for each.")
    read = {file: read_labels(file, wiki) for file in files}
    scored = {}
    notes = [_ONLY_JUDGED] if any(each.by_event for each in read.values()) else []
    judged = {file: _judged_methods(labels, runs) for file, labels in read.items()}
    for run, name in zip(runs, names_of(runs), strict=True):
        file, method = files[run.position % len(files)], run.detection.manifest.method
        if judged[file] and method not in {*judged[file], UNNAMED}:
            notes.append(f"{name} is not scored, because {file} has verdicts only on {', '.join(judged[file])}.")
            continue
        _check_wikis(run, read[file], file)
        scored[name] = run.detection, read[file]
    if not scored:
        raise InputError(f"{notes[-1]} Judge its events too, or give labels without the columns event and method.")
    return scored, notes


def evaluate_portal(
    events: Events | Sequence[Events],
    portal: File | Sequence[File],
    *,
    labels: File | Sequence[File] | None = None,
    tolerance: int = 1,
    wiki: str = DEFAULT_WIKI,
    api_url: str | None = None,
    contact: str | None = None,
) -> PortalEvaluation:
    """Each method's overlap with the portal, from saved pages or from "api". `tolerance` is in days.

    With `labels`, `true_events` compares only the true events, as section 6.5 of the WikipEvent paper does.
    """
    if not 0 <= tolerance <= MAX_TOLERANCE_DAYS:
        raise InputError(f"The tolerance must be from 0 to {MAX_TOLERANCE_DAYS} days.")
    runs, sources = runs_of(events), _files(portal)
    scored = _with_labels(runs, labels, wiki)[0] if labels else {}
    if api_url is not None and "api" not in sources:
        raise InputError("--api-url is used only with --portal api. Add that, or leave it out.")
    for run in runs:
        if any(NO_TIME in (event.start, event.end) for event in run.detection):
            raise InputError(f"{run.source}: an event has no time, which the portal needs. Give each a start and end.")
    days = {day for run in runs for day in days_of(run.detection)}
    if not days:
        raise InputError(f"{runs[0].source}: there are no events, and so no days to compare.")
    items: list[Item] = [item for source in sources if source != "api" for item in read_portal(source)]
    if "api" in sources:
        with Site.open(wiki, api_url, contact) as site:
            items += fetch_portal(site, widened(days, tolerance))
    covered = {item.day for item in items}
    if days.isdisjoint(covered):
        held = f"only {min(covered)} to {max(covered)}" if covered else "no day"
        raise InputError(
            f"{', '.join(sources)}: the portal has {held}, but the events are from {min(days)} to {max(days)}. "
            "Give the portal's pages for those days."
        )
    items = list(dict.fromkeys(items))
    notes = [_NOT_PRECISION, *_simulated(runs)]
    if absent := sorted(widened(days, tolerance) - covered):
        notes.append(f"The portal's pages lack {len(absent):,} of the days in or near the period, first {absent[0]}.")
    overlaps = (overlap(run.detection, items, database_name(wiki), tolerance) for run in runs)
    true_events = {}
    for name, (whole, its_labels) in scored.items():
        true = [verdict.event for verdict in judge(whole, its_labels) if verdict.true]
        true_events[name] = overlap(whole, items, database_name(wiki), tolerance, only=true)
    return PortalEvaluation(dict(zip(names_of(runs), overlaps, strict=True)), notes, true_events)


def _files(given: File | Sequence[File]) -> list[str]:
    return [os.fspath(file) for file in ([given] if isinstance(given, str | os.PathLike) else given)]


def runs_of(events: Events | Iterable[Events], level: Level = "notable") -> list[_Run]:
    sources: list[Any] = [events] if isinstance(events, Detection | str | os.PathLike) else list(events)
    runs = []
    for position, source in enumerate([sources] if sources and isinstance(sources[0], Event) else sources):
        if not isinstance(source, str | os.PathLike):
            name, whole = f"run {position + 1}", Detection.of(source)
        else:
            name, whole = os.fspath(source), read_events(Path(source), include_merged=True, level=level, minimal=True)
        # A method that found nothing is named only in the manifest.
        for method in dict.fromkeys([event.method for event in whole] or whole.manifest.method.split(", ")):
            own = [event for event in whole if event.method == method]
            runs.append(_Run(name, position, Detection(own, replace(whole.manifest, method=method))))
    if not runs:
        raise InputError("There are no events to evaluate. Give at least one file.")
    return runs


def names_of(runs: list[_Run]) -> list[str]:
    """The first way of naming the runs that tells them all apart."""
    methods = [run.detection.manifest.method for run in runs]
    uses = Counter(methods)
    if len(uses) == len(runs) and UNNAMED not in uses:
        return methods
    for sources in ([Path(run.source).name for run in runs], [run.source for run in runs]):
        names = [
            source if method == UNNAMED else f"{method} ({source})"
            for method, source in zip(methods, sources, strict=True)
        ]
        if len(set(names)) == len(runs):
            return names
    return [f"{number}. {name}" for number, name in enumerate(names, 1)]


def _judged_methods(labels: LabelFile, runs: list[_Run]) -> list[str]:
    """Verdicts on one method's events would count all that only another found as wrong. Empty for labels of pages."""
    found = {event.method for run in runs for event in run.detection if event.id in labels.by_event}
    return sorted(labels.methods | found)


def _check_wikis(run: _Run, labels: LabelFile, file: str) -> None:
    wikis = {page.wiki for event in run.detection for page in event.pages}
    if wikis and wikis.isdisjoint(labels.wikis):
        raise InputError(
            f"{file}: the labels are for {min(labels.wikis)}, where {run.source} has no page. "
            f"Give --wiki {min(wikis)}, or add a wiki column."
        )


def _simulated(runs: list[_Run]) -> list[str]:
    sources = dict.fromkeys(run.source for run in runs if run.detection.manifest.simulated)
    return [f"Simulated data: {', '.join(sources)}."] if sources else []
