"""Reading back a folder that `extract` or `fetch` wrote."""

import io
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from wikiquake._support.locations import Location, accessing
from wikiquake.errors import InputError
from wikiquake.model.edits import FACT_COLUMNS
from wikiquake.model.events import EPOCH
from wikiquake.model.history import History
from wikiquake.model.period import Period
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.tables.folder_manifest import (
    EDIT_ORDER,
    SCHEMAS,
    FolderManifest,
    TableFile,
    read_manifest,
)

BATCH_ROWS = 500_000


def extracted_files(folder: Location) -> list[Location]:
    return [folder / file.name for file in _finished_manifest(folder).files]


def read_extracted(folder: Location, options: ReadOptions) -> History:
    """What the dumps themselves would give with these options, as far as it was extracted."""
    manifest = _finished_manifest(folder)
    edits = _scan(folder, manifest, "edits", manifest.files_of("edits", options.period))
    period = options.period.in_whole_days()
    has_days = options.links and (options.namespaces is None or 0 in options.namespaces)
    days = _scan(folder, manifest, "page_days", manifest.files_of("page_days", period) if has_days else [])
    if period.start:
        days = days.filter(pl.col("day") >= period.start.date())
    if period.end:
        days = days.filter(pl.col("day") < period.end.date())
    edits, days = wanted_edits(edits, options), _wanted_lists(days, options)
    return History(_collect(edits), _collect(days), read_redirects(folder))


def edit_batches(folder: Location, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """The edits of `read_extracted` in EDIT_ORDER, from the period's files alone. No batch is empty.

    Edits of one second, and so copies of one edit, may be divided between two batches.
    """
    manifest = _finished_manifest(folder)
    for files in _overlapping(manifest.files_of("edits", options.period)):
        edits = wanted_edits(_scan(folder, manifest, "edits", files), options)
        rows = _collect(edits if len(files) == 1 else edits.sort(EDIT_ORDER, maintain_order=True))
        yield from rows.iter_slices(BATCH_ROWS)


def read_redirects(folder: Location) -> pl.DataFrame:
    """As in `read_extracted`: a page that is in several dumps has a row from each."""
    manifest = _finished_manifest(folder)
    return _collect(_scan(folder, manifest, "redirects", manifest.files_of("redirects", Period())))


def extracted_span(folder: Location) -> Period:
    """From the first edit to just after the last. With no edits, it ends where it starts."""
    files = _finished_manifest(folder).files_of("edits", Period())
    times = [time for file in files for time in (file.first, file.last) if time]
    return Period(min(times), max(times) + timedelta.resolution) if times else Period(EPOCH, EPOCH)


def covered_period(folder: Location) -> Period:
    """The period that was extracted. Where that was left open, it reaches as far as the days with edits."""
    settings, days = _finished_manifest(folder).settings, extracted_span(folder).in_whole_days()
    return Period(settings.start or days.start, settings.end or days.end)


def scan_files(files: Sequence[Location], table: str) -> pl.LazyFrame:
    """URLs are read through fsspec, since Polars would look for credentials in its own way."""
    sources: Any = []
    for file in files:
        with accessing(file):
            sources.append(file if isinstance(file, Path) else io.BytesIO(file.read_bytes()))
    # Files of format 2 lack the last columns.
    return pl.scan_parquet(
        sources, glob=False, hive_partitioning=False, schema=SCHEMAS[table], missing_columns="insert"
    )


def _finished_manifest(folder: Location) -> FolderManifest:
    manifest = read_manifest(folder)
    if not manifest.finished:
        work = "fetching" if manifest.fetched else "extraction"
        raise InputError(
            f"the {work} into this folder did not finish. Run the same `wikiquake {manifest.command}` again."
        )
    return manifest


def _scan(folder: Location, manifest: FolderManifest, table: str, files: Sequence[TableFile]) -> pl.LazyFrame:
    with accessing(folder):
        if missing := next((file.name for file in files if not (folder / file.name).is_file()), None):
            raise InputError(f"{missing} is missing. Run the same `wikiquake {manifest.command}` again.")
    return scan_files([folder / file.name for file in files], table) if files else pl.LazyFrame(schema=SCHEMAS[table])


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    try:
        return rows.collect()
    except pl.exceptions.PolarsError as error:
        raise InputError("one of its Parquet files is damaged. Delete the folder and extract again.") from error


def wanted_edits(edits: pl.LazyFrame, options: ReadOptions) -> pl.LazyFrame:
    if start := options.period.start:
        edits = edits.filter(pl.col("timestamp") >= start)
    if end := options.period.end:
        edits = edits.filter(pl.col("timestamp") < end)
    if options.namespaces is not None:
        edits = edits.filter(pl.col("namespace").is_in(list(options.namespaces)))
    if not (options.links and options.claims):
        unread = "claims", "withdrawn", *FACT_COLUMNS
        edits = edits.with_columns(pl.lit(None, SCHEMAS["edits"][name]).alias(name) for name in unread)
    return _wanted_lists(edits, options)


def _wanted_lists(rows: pl.LazyFrame, options: ReadOptions) -> pl.LazyFrame:
    unwanted = ("links", "links_touched", "words") if not options.links else () if options.words else ("words",)
    return rows.with_columns(pl.lit(None, pl.List(pl.String)).alias(name) for name in unwanted)


def _overlapping(files: Sequence[TableFile]) -> Iterator[list[TableFile]]:
    """Files that have to be sorted together: those of one overfull moment."""
    return (list(group) for _, group in groupby(files, lambda file: file.first))
